/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_FREQUENCY_H
#define GERYON_HW_FREQUENCY_H

#include <linux/types.h>

/* What cpufreq says. Both are zero if it does not. */
u32 gy_frequency_top_khz(void);
u32 gy_frequency_now_khz(unsigned int cpu);

#endif
