/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_TOTALS_H
#define GERYON_ACCT_TOTALS_H

#include <linux/atomic.h>
#include <linux/jiffies.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>

#include "acct/usage.h"
#include "base/pool.h"

#define CGROUP_NAME_BYTES (NAME_MAX + 2) /* with a slash before it */
#define NR_GROUPINGS (GERYON_GROUPING_CGROUP + 1)
/* An id's low bits are its row's index, and the rest are never reused. */
#define TOTAL_INDEX_BITS 16
#define OTHER_TOTAL_ID 1

/* One cgroup's place in the hash table that leads to its path's row. */
struct cgroup_link {
	struct hlist_node hashed;
	u64 cgroup_id;
	u64 total_id;
	bool is_ancestors; /* the cgroup could have no row of its own */
};

/* What all the tasks of one name, user or cgroup path have used, exited ones included. */
struct total {
	struct hlist_node hashed;
	u64 key; /* a user's uid, or else a hash */
	u64 id;
	struct total_table *table;
	uid_t maker;
	unsigned long used_at; /* jiffies; zero until then */
	struct rcu_head rcu;

	/* Names only. */
	u64 program;
	atomic_long_t runs;

	/* Cgroups only. The last three change under the table's lock. */
	struct total *parent;
	unsigned int path_length;
	unsigned int children;
	struct cgroup_link latest;
	bool removed;

	struct group_usage group; /* gy_ledger_lock */
	char name[];
};

/* Boyer and Moore's vote: if one maker has the majority, it is this one. */
struct vote {
	uid_t maker;
	unsigned int lead;
};

struct total_table {
	raw_spinlock_t lock; /* to add or remove; RCU or gy_ledger_lock to look */
	unsigned int limit;
	unsigned int count;
	unsigned int bucket_bits;
	u64 additions;
	struct vote keenest; /* of the latest additions */
	struct hlist_head *buckets;
	struct total **rows; /* by index, for dumps to resume in */
	unsigned long *taken;
	struct total *other;
	struct pool pool;
};

extern struct total_table gy_total_tables[NR_GROUPINGS];

int gy_totals_init(void);
void gy_totals_exit(void);

/* Under RCU. Who answers for the rows that a task causes: in a user namespace, its owner. */
uid_t gy_maker_of(const struct task_struct *task);
/*
 * A name's row or a cgroup's. Under RCU or gy_ledger_lock, in any context but the scheduler's.
 * Returns NULL if there is no room for @maker, or no memory.
 */
struct total *gy_total_find_or_add(struct total_table *table, struct total *parent,
				   const char *name, uid_t maker);
/* Refuses a row that has children, or has been used since @used_at. */
bool gy_total_remove(struct total *total, unsigned long used_at);
/* Gives the "other" row if it must. */
struct total *gy_total_of_user(uid_t uid, uid_t maker);

/* Under RCU or gy_ledger_lock. NULL once the row is gone. */
static inline struct total *total_by_id(const struct total_table *table, u64 id)
{
	/* Pairs with the release in insert(). */
	struct total *total = smp_load_acquire(&table->rows[id % BIT(TOTAL_INDEX_BITS)]);

	return total && total->id == id ? total : NULL;
}

static inline void total_charge(struct total *total, const struct group_usage *group)
{
	gy_group_usage_add(&total->group, group);
	WRITE_ONCE(total->used_at, jiffies);
}

static inline void vote_for(struct vote *vote, uid_t maker, unsigned int most)
{
	if (!vote->lead)
		WRITE_ONCE(vote->maker, maker);
	vote->lead = vote->maker == maker ? min(vote->lead + 1, most) : vote->lead - 1;
}

#endif
