/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_ODOMETER_H
#define GERYON_MODEL_ODOMETER_H

#include "base.h"

#define ODOMETER_STUCK_NS (5 * NSEC_PER_SEC)

/* Turns readings of a wrapping 32-bit energy register into microjoules. */
struct odometer {
	u64 unit; /* microjoules per count, with 32 binary places */
	u32 limit_w; /* a step that implies more is a reset, not a wrap */
	bool may_rest; /* standing still is normal, as for a GPU that is off */

	bool has_baseline;
	u32 last_count;
	u32 fraction;
	u64 read_ns;
	u64 moved_ns;
};

/*
 * Adds the energy since the last reading to *energy_uj. Returns false, and adds
 * nothing, if the step cannot be believed; the next one starts from here.
 */
bool odometer_advance(struct odometer *odometer, u32 count, u64 now_ns, u64 *energy_uj);

static inline bool odometer_is_stuck(const struct odometer *odometer)
{
	return odometer->has_baseline && !odometer->may_rest &&
	       surplus(odometer->read_ns, odometer->moved_ns) > ODOMETER_STUCK_NS;
}

static inline void odometer_forget(struct odometer *odometer)
{
	odometer->has_baseline = false;
}

#endif
