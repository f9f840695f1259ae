/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCOUNTS_H
#define GERYON_ACCOUNTS_H

#include "model/attribution.h"
#include "sheet.h"
#include "tally.h"

struct measured;
struct process;
struct total;

/* One window's bill for all the tasks that have the same owner and measurements. */
struct account {
	struct owner owner;
	const struct measured *measured;
	u64 program; /* zero if its name has no row */
	u64 cgroup; /* its path's row, which a restarted service comes back to */
	unsigned int bucket;
	struct bill bill;
};

/* All need ledger_lock. */
int accounts_reserve(unsigned int capacity);
void accounts_free(void);
/* Fills in the maker, mends the name's id if its row is gone, and gives that row. */
const struct total *owner_complete(struct owner *owner, struct process *process);
/* There is room for as many as were reserved. */
struct account *account_for(const struct owner *owner, const struct measured *measured);
/* Adds a bill to its owner's totals and measurements. */
void accounts_bill(const struct owner *owner, const struct measured *measured,
		   const struct bill *bill);
/* Does so for every account, adds its time and counts to @activity, and closes it. */
void accounts_post(const struct pot *pots, u64 all_cpu_ns, u64 window_number,
		   struct tally *activity);
/* All the static energy that totals have been given a share of. */
u64 accounts_static_uj(unsigned int lane);

static __always_inline bool account_is_for(const struct account *account, const struct owner *owner,
					   const struct measured *measured)
{
	return owners_match(&account->owner, owner) && account->measured == measured;
}

#endif
