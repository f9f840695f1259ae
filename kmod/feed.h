/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_FEED_H
#define GERYON_FEED_H

#include <linux/types.h>

/* Under the package's lock. */
struct feed {
	u64 paid_to_ns; /* how long the readings so far would have taken at the limit */
	u64 due_ns; /* the next reading has been promised by then */
	bool covers_window; /* a reading has come since the window opened */
};

static inline bool feed_is_live(const struct feed *feed, u64 now_ns)
{
	return now_ns < feed->due_ns;
}

/* @energy_uj is NULL to mark a gap. Returns -ERANGE for more than any machine draws. */
int feed_enter(const u64 *energy_uj, u32 timeout_ms);

#endif
