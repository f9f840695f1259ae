// SPDX-License-Identifier: GPL-2.0
/*
 * Energy from user space. A reading says what was drawn since the last one, so while a feed
 * is live each window waits for one and ends with it. Once a reading is overdue, windows
 * end by the clock again and carry no energy: nothing is extrapolated.
 */
#include "base/ledger.h"
#include "window/feed.h"
#include "window/package.h"
#include "window/window.h"

#define NS_PER_MJ_AT_LIMIT 10 /* 100 kW */

int gy_feed_enter(const u64 *energy_uj, u32 timeout_ms)
{
	struct package *package = list_first_entry(&gy_packages, struct package, list);
	struct interval *interval = &package->clock.open.busy;
	struct feed *feed = &package->feed;
	u64 now_ns, allowed_ns;
	bool in_time;

	raw_spin_lock_irq(&package->lock);
	now_ns = ktime_get_ns();
	/* A reading may run a second ahead of the limit, but many together may not. */
	allowed_ns = now_ns + NSEC_PER_SEC - max(feed->paid_to_ns, gy_books_opened_ns);
	if (energy_uj && *energy_uj > allowed_ns / NS_PER_MJ_AT_LIMIT * 1000) {
		raw_spin_unlock_irq(&package->lock);
		return -ERANGE;
	}
	in_time = energy_uj && feed_is_live(feed, now_ns);
	if (in_time)
		interval->energy_uj[0] += *energy_uj;
	else
		interval->partial_domains |= BIT(0);
	if (energy_uj && !in_time)
		package->clock.open.late_uj += *energy_uj;
	*feed = (struct feed){
		.paid_to_ns = max(now_ns,
				  feed->paid_to_ns +
					  (energy_uj ? *energy_uj / 1000 * NS_PER_MJ_AT_LIMIT : 0)),
		.due_ns = now_ns + (u64)timeout_ms * NSEC_PER_MSEC,
		.covers_window = true,
	};
	raw_spin_unlock_irq(&package->lock);
	gy_window_flush(package);
	return 0;
}
