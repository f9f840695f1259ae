/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_BOOKS_H
#define GERYON_MODEL_BOOKS_H

#include "activity.h"
#include "static_power.h"

/* One package's account of one domain. Every figure only grows. */
struct books {
	u64 total_uj;
	u64 static_uj;
	u64 tasks_uj;
	u64 interrupts_uj;
	u64 unattributed_uj;
	u64 static_excess_uj;
	u64 idle_ns; /* with idle_uj, all the idle time that could be learned from */
	u64 idle_uj;

	struct static_power static_power;
	u64 idle_debt_uj;
	u64 busy_debt_uj;
	u64 in_debt_ns; /* of busy time, without a break */
	u64 resolution_uj; /* one count of the sensor */
	bool may_rest; /* a reading of zero is real, not a stuck sensor */
};

/* All that one window adds to the books. */
struct books_entry {
	u64 static_uj;
	u64 unattributed_uj;
	u64 dynamic_uj; /* to be shared out */
	u64 paid_uj[NR_ACTIVITY_KINDS]; /* where that went */
};

/* Learns the static level from an interval. */
void gy_books_observe_idle(struct books *books, const struct power_sample *sample,
			   bool whole_machine_idle);
/* These learn too, and add the energy of an interval with no task, or with some, to @entry. */
void gy_books_divide_idle(struct books *books, struct books_entry *entry,
			  const struct power_sample *sample, bool whole_machine_idle);
void gy_books_divide_busy(struct books *books, struct books_entry *entry,
			  const struct power_sample *sample);
/* The one way into the books. */
void gy_books_enter(struct books *books, const struct books_entry *entry);

static inline u64 books_entry_total_uj(const struct books_entry *entry)
{
	return entry->static_uj + entry->unattributed_uj + entry->dynamic_uj;
}

#endif
