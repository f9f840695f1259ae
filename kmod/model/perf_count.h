/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_PERF_COUNT_H
#define GERYON_MODEL_PERF_COUNT_H

#include "base.h"

/* Follows an event of perf's power PMU, which counts in 2^-32 J. */
struct perf_count {
	u64 last;
	u64 total;
	u64 scale; /* the greatest common divisor of the steps so far */
};

/* As a 32-bit register of 2^-14 J would show the total. */
#define PERF_COUNT_UNIT (1000000ULL << (32 - 14))

u32 gy_perf_count_advance(struct perf_count *count, u64 value);

#endif
