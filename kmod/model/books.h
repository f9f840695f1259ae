/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_BOOKS_H
#define GERYON_MODEL_BOOKS_H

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

/* Learns the static level from a stretch, and books nothing. */
void books_observe_idle(struct books *books, const struct power_sample *sample,
			bool whole_machine_idle);
/* Books a stretch in which no task ran, in full. */
void books_enter_idle(struct books *books, const struct power_sample *sample,
		      bool whole_machine_idle);

/*
 * Books the static part of a stretch in which tasks ran, and returns the dynamic
 * rest, which is in no figure until books_enter_dynamic() says where it went.
 */
u64 books_enter_busy(struct books *books, const struct power_sample *sample);

struct payout {
	u64 tasks_uj;
	u64 interrupts_uj;
	u64 unattributed_uj;
};

/*
 * The total grows by what was measured and the parts by what was paid. No part
 * is a remainder, so a lost microjoule shows as books that do not balance.
 */
void books_enter_dynamic(struct books *books, u64 dynamic_uj, const struct payout *payout);

void books_enter_static(struct books *books, u64 energy_uj);
void books_enter_unattributed(struct books *books, u64 energy_uj);

#endif
