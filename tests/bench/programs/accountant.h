/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ACCOUNTANT_H
#define ACCOUNTANT_H

#include <linux/types.h>

#define NR_COUNTERS 3

struct usage {
	__u64 cpu_ns;
	__u64 counts[NR_COUNTERS];
};

#endif
