// SPDX-License-Identifier: GPL-2.0
/*
 * Before Linux 7.3, the powercap driver behind the power PMU subtracts one 32-bit reading
 * from the next without wrapping, so at each wrap the event steps back by nearly 2^32 of
 * the register's counts. What a count is worth is private to the driver, and not quite
 * a power of two. But every step is a multiple of it.
 */
#include "perf_count.h"

static u64 common_divisor(u64 a, u64 b)
{
	while (b) {
		u64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

u32 gy_perf_count_advance(struct perf_count *count, u64 value)
{
	u64 step = value - count->last;
	bool went_back = (s64)step < 0;

	count->scale = common_divisor(went_back ? -step : step, count->scale);
	count->last = value;
	/* If that was a reset and no wrap, the energy counter will not believe the result. */
	count->total += went_back ? step + (count->scale << 32) : step;
	return (u32)(count->total >> (32 - 14));
}
