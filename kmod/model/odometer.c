// SPDX-License-Identifier: GPL-2.0
#include "odometer.h"
#include "wide.h"

/* A register lags by one update: 1 ms, or several under microcode filtering. */
#define UPDATE_LAG_NS (10 * NSEC_PER_MSEC)

bool odometer_advance(struct odometer *odometer, u32 count, u64 now_ns, u64 *energy_uj)
{
	u64 elapsed_ns = surplus(now_ns, odometer->read_ns) + UPDATE_LAG_NS;
	u64 limit_uj = energy_uj_of(odometer->limit_w * 1000000ULL, elapsed_ns);
	bool had_baseline = odometer->has_baseline;
	bool was_stuck = odometer_is_stuck(odometer);
	u32 counts = count - odometer->last_count;
	wide_t step = (wide_t)counts * odometer->unit + odometer->fraction;

	odometer->has_baseline = true;
	odometer->last_count = count;
	odometer->read_ns = now_ns;
	if (counts || !had_baseline)
		odometer->moved_ns = now_ns;
	if (!counts || !had_baseline)
		return true;

	/* What a stuck register catches up on was not drawn by the tasks of this window. */
	if (was_stuck || (u64)(step >> 32) > limit_uj)
		return false;
	odometer->fraction = (u32)step;
	*energy_uj += (u64)(step >> 32);
	return true;
}
