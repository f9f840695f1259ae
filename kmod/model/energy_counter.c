// SPDX-License-Identifier: GPL-2.0
#include "energy_counter.h"
#include "wide.h"

/* A register lags by one update: 1 ms, or several under microcode filtering. */
#define UPDATE_LAG_NS (10 * NSEC_PER_MSEC)

bool gy_energy_counter_advance(struct energy_counter *energy_counter, u32 count, u64 now_ns,
			       u64 *energy_uj)
{
	u64 elapsed_ns = surplus(now_ns, energy_counter->read_ns) + UPDATE_LAG_NS;
	u64 limit_uj = energy_uj_of(energy_counter->limit_w * 1000000ULL, elapsed_ns);
	bool had_baseline = energy_counter->has_baseline;
	bool was_stuck = energy_counter_is_stuck(energy_counter);
	u32 counts = count - energy_counter->last_count;
	wide_t step = (wide_t)counts * energy_counter->unit + energy_counter->fraction;

	energy_counter->has_baseline = true;
	energy_counter->last_count = count;
	energy_counter->read_ns = now_ns;
	if (counts || !had_baseline)
		energy_counter->moved_ns = now_ns;
	if (!counts || !had_baseline)
		return true;

	/* What a stuck register catches up on was not drawn by the tasks of this window. */
	if (was_stuck || (u64)(step >> 32) > limit_uj)
		return false;
	energy_counter->fraction = (u32)step;
	*energy_uj += (u64)(step >> 32);
	return true;
}
