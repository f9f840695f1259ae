// SPDX-License-Identifier: GPL-2.0
/*
 * A server's thousands of tasks belong to few services. So each task is billed to one
 * account, and it is the accounts that are added to the totals by name, user and cgroup.
 */
#include <linux/hash.h>
#include <linux/slab.h>

#include "accounts.h"
#include "model/share.h"
#include "cgroups.h"
#include "measurements.h"
#include "thread.h"

static struct account *accounts;
static unsigned int nr_accounts;
/* A hash table of positions in accounts[]. One that does not point back is empty. */
static unsigned int *positions;
static unsigned int bucket_bits;
static u64 static_shared_uj[GERYON_NR_DOMAINS];

int accounts_reserve(unsigned int capacity)
{
	gfp_t flags = GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN;
	unsigned int bits = order_base_2(2 * capacity);
	struct account *more = kvmalloc_array(capacity, sizeof(*more), flags);
	unsigned int *more_positions = kvcalloc(BIT(bits), sizeof(*more_positions), flags);

	if (!more || !more_positions) {
		kvfree(more);
		kvfree(more_positions);
		return -ENOMEM;
	}
	accounts_free();
	accounts = more;
	positions = more_positions;
	bucket_bits = bits;
	return 0;
}

void accounts_free(void)
{
	kvfree(accounts);
	kvfree(positions);
}

const struct total *owner_complete(struct owner *owner, struct process *process)
{
	const struct total *name = name_total(&process->name, owner->name_id);

	owner->name_id = name->id;
	owner->maker = READ_ONCE(process->name.maker);
	return name;
}

struct account *account_for(const struct owner *owner, const struct measured *measured)
{
	u64 key = (owner->name_id + owner->uid) * GOLDEN_RATIO_64 + owner->cgroup_id +
		  (uintptr_t)measured;
	unsigned int bucket = hash_64(key, bucket_bits);
	struct account *account;

	for (;; bucket = (bucket + 1) & (BIT(bucket_bits) - 1)) {
		account = &accounts[positions[bucket]];
		if (positions[bucket] >= nr_accounts || account->bucket != bucket)
			break;
		if (account_is_for(account, owner, measured))
			return account;
	}
	positions[bucket] = nr_accounts;
	account = &accounts[nr_accounts++];
	*account = (struct account){ .owner = *owner, .measured = measured, .bucket = bucket };
	return account;
}

/* What goes by CPU time alone need not be summed task by task. */
static void share_by_time(struct bill *bill, const struct pot *pots, u64 fraction, u64 dither)
{
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		bill->tally.lanes[lane].usage_uj =
			share_roughly(pots[lane].usage_uj, fraction, dither);
		bill->tally.lanes[lane].ratio_uj =
			share_roughly(pots[lane].ratio_uj, fraction, dither);
		/* Rounded down, so that the idle row never falls. */
		bill->static_uj[lane] = share_roughly(pots[lane].static_share_uj, fraction, 0);
		static_shared_uj[lane] += bill->static_uj[lane];
	}
}

void accounts_bill(const struct owner *owner, const struct measured *measured,
		   const struct bill *bill)
{
	total_charge(total_of_name(owner->name_id), bill);
	total_charge(total_of_user(owner->uid, owner->maker), bill);
	total_charge(total_of_cgroup(owner->cgroup_id, owner->maker), bill);
	if (measured)
		measurements_add(measured, bill);
}

void accounts_post(const struct pot *pots, u64 all_cpu_ns, u64 window_number,
		   struct tally *activity)
{
	struct account *account, *end = accounts + nr_accounts;

	for (account = accounts; account != end; account++) {
		struct bill *bill = &account->bill;

		if (all_cpu_ns)
			share_by_time(bill, pots, bill->tally.cpu_ns * (U64_MAX / all_cpu_ns),
				      share_dither(window_number));
		tally_add_activity(activity, &bill->tally);
		accounts_bill(&account->owner, account->measured, bill);
		cond_resched();
	}
	nr_accounts = 0;
}

u64 accounts_static_uj(unsigned int lane)
{
	return static_shared_uj[lane];
}
