// SPDX-License-Identifier: GPL-2.0
/*
 * A server's thousands of tasks belong to few services. So each task is billed to one
 * batch, and it is the batches that are added to the totals by name, user and cgroup.
 */
#include <linux/hash.h>
#include <linux/slab.h>

#include "acct/cgroups.h"
#include "acct/measurements.h"
#include "acct/threads.h"
#include "base/ledger.h"
#include "model/attribution.h"
#include "model/share.h"
#include "settle/batches.h"

static struct batch *batches;
static unsigned int nr_batches;
/* A hash table of positions in batches[]. One that does not point back is empty. */
static unsigned int *positions;
static unsigned int bucket_bits;
static u64 static_shared_uj[GERYON_NR_DOMAINS];

int gy_batches_reserve(unsigned int capacity)
{
	unsigned int bits = order_base_2(2 * capacity);
	struct batch *more = kvmalloc_array(capacity, sizeof(*more), SPARE_GFP);
	unsigned int *more_positions = kvcalloc(BIT(bits), sizeof(*more_positions), SPARE_GFP);

	if (!more || !more_positions) {
		kvfree(more);
		kvfree(more_positions);
		return -ENOMEM;
	}
	gy_batches_free();
	batches = more;
	positions = more_positions;
	bucket_bits = bits;
	return 0;
}

void gy_batches_free(void)
{
	kvfree(batches);
	kvfree(positions);
}

/* Fills in the maker, mends the name's id if its row is gone, and gives that row. */
static const struct total *complete_owner(struct owner *owner, struct process *process)
{
	const struct total *name = name_total(&process->name, owner->name_id);

	owner->name_id = name->id;
	owner->maker = READ_ONCE(process->name.maker);
	return name;
}

struct batch *gy_batch_for(struct owner *owner, struct process *process)
{
	const struct total *name = complete_owner(owner, process);
	const struct measured *measured = process->measured;
	u64 key = (owner->name_id + owner->uid) * GOLDEN_RATIO_64 + owner->cgroup_id +
		  (uintptr_t)measured;
	unsigned int bucket = hash_64(key, bucket_bits);
	struct batch *batch;

	lockdep_assert_held(&gy_ledger_lock);
	for (;; bucket = (bucket + 1) & (BIT(bucket_bits) - 1)) {
		batch = &batches[positions[bucket]];
		if (positions[bucket] >= nr_batches || batch->bucket != bucket)
			break;
		if (batch_is_for(batch, owner, measured))
			return batch;
	}
	positions[bucket] = nr_batches;
	batch = &batches[nr_batches++];
	*batch = (struct batch){
		.owner = *owner,
		.measured = measured,
		.program = name->program,
		.cgroup = gy_total_of_cgroup(owner->cgroup_id, owner->maker)->id,
		.bucket = bucket,
	};
	return batch;
}

static void charge_totals(const struct owner *owner, const struct measured *measured,
			  const struct group_usage *group)
{
	lockdep_assert_held(&gy_ledger_lock);
	total_charge(total_of_name(owner->name_id), group);
	total_charge(gy_total_of_user(owner->uid, owner->maker), group);
	total_charge(gy_total_of_cgroup(owner->cgroup_id, owner->maker), group);
	if (measured)
		gy_measurements_add(measured, group);
}

/* Rounded down, so that the idle row never falls. */
static void share_static(struct group_usage *group, const struct window_energy *energies,
			 u64 fraction)
{
	unsigned int i;

	for (i = 0; i < gy_nr_domains; i++) {
		group->static_uj[i] = share_roughly(energies[i].static_share_uj, fraction, 0);
		static_shared_uj[i] += group->static_uj[i];
	}
}

void gy_batches_post(const struct window_energy *energies, u64 all_cpu_ns, struct usage *activity)
{
	struct batch *batch, *end = batches + nr_batches;

	for (batch = batches; batch != end; batch++) {
		struct group_usage *group = &batch->group;

		if (all_cpu_ns)
			share_static(group, energies, group->usage.cpu_ns * (U64_MAX / all_cpu_ns));
		gy_usage_add_activity(activity, &group->usage);
		charge_totals(&batch->owner, batch->measured, group);
		cond_resched();
	}
	nr_batches = 0;
}

void gy_batches_post_apart(struct owner *owner, struct process *process,
			   const struct group_usage *group)
{
	complete_owner(owner, process);
	charge_totals(owner, process->measured, group);
}

u64 gy_batches_static_uj(unsigned int domain_index)
{
	lockdep_assert_held(&gy_ledger_lock);
	return static_shared_uj[domain_index];
}
