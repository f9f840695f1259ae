// SPDX-License-Identifier: GPL-2.0
/*
 * Energy from user space. A reading says what was drawn since the last one, so while a feed
 * is live each window waits for one and ends with it. Once a reading is overdue, windows
 * end by the clock again and carry no energy: nothing is extrapolated.
 */
#include "feed.h"
#include "package.h"

#define LIMIT_UW (100000 * 1000000ULL)

int feed_enter(const u64 *energy_uj, u32 timeout_ms)
{
	struct package *package = list_first_entry(&packages, struct package, list);
	struct stretch *stretch = &package->clock.open.busy;
	struct feed *feed = &package->feed;
	u64 now_ns, span_ns;
	bool in_time;

	raw_spin_lock_irq(&package->lock);
	now_ns = ktime_get_ns();
	span_ns = now_ns - max(feed->heard_ns, books_opened_ns);
	if (energy_uj && *energy_uj > energy_uj_of(LIMIT_UW, span_ns + NSEC_PER_SEC)) {
		raw_spin_unlock_irq(&package->lock);
		return -ERANGE;
	}
	in_time = energy_uj && feed_is_live(feed, now_ns);
	if (in_time)
		stretch->energy_uj[0] += *energy_uj;
	else
		stretch->partial_lanes |= BIT(0);
	*feed = (struct feed){
		.heard_ns = now_ns,
		.due_ns = now_ns + (u64)timeout_ms * NSEC_PER_MSEC,
		.covers_window = true,
	};
	raw_spin_unlock_irq(&package->lock);
	window_hasten(package);

	/* Those who drew it have been settled without it. */
	if (energy_uj && !in_time) {
		mutex_lock(&ledger_lock);
		books_enter_unattributed(&package->books[0], *energy_uj);
		mutex_unlock(&ledger_lock);
	}
	return 0;
}
