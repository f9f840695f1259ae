/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_FREQUENCY_H
#define GERYON_FREQUENCY_H

#include <linux/cpumask.h>

/* What cpufreq says. Both are zero if it does not. */
u32 frequency_top_khz(void);
/* The mean over the CPUs' closed sheets, by busy time. */
u32 frequency_busy_khz(const struct cpumask *cpus);

#endif
