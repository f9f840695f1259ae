/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_BATCHES_H
#define GERYON_SETTLE_BATCHES_H

#include "acct/usage.h"

struct measured;
struct process;
struct window_energy;

/* One window's usage, of all the tasks that have the same owner and measurements. */
struct batch {
	struct owner owner;
	const struct measured *measured;
	u64 program; /* zero if its name has no row */
	u64 cgroup; /* its path's row, which a restarted service comes back to */
	unsigned int bucket;
	struct group_usage group;
};

/* Between windows. */
int gy_batches_reserve(unsigned int capacity);
void gy_batches_free(void);

/* Completes @owner. There is room for as many as were reserved. */
struct batch *gy_batch_for(struct owner *owner, struct process *process);
/* Adds each to its owner's totals, and its time and counts to @activity, and closes it. */
void gy_batches_post(const struct window_energy *energies, u64 all_cpu_ns, struct usage *activity);
/* The same for a usage that is in no batch. */
void gy_batches_post_apart(struct owner *owner, struct process *process,
			   const struct group_usage *group);
/* All the static energy that totals have been given a share of. */
u64 gy_batches_static_uj(unsigned int domain_index);

static __always_inline bool batch_is_for(const struct batch *batch, const struct owner *owner,
					 const struct measured *measured)
{
	return owners_match(&batch->owner, owner) && batch->measured == measured;
}

#endif
