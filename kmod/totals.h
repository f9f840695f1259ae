/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_TOTALS_H
#define GERYON_TOTALS_H

#include <linux/atomic.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/spinlock.h>

#include "compat/stock.h"
#include "tally.h"

#define CGROUP_NAME_BYTES (NAME_MAX + 2) /* with a slash before it */

/* What all the tasks of one name, user or cgroup have used, exited ones included. */
struct total {
	struct hlist_node hashed;
	u64 key;
	unsigned int index;
	atomic_long_t runs; /* names only */

	/* Cgroups only. */
	struct total *parent;
	unsigned int children; /* the table's lock */
	unsigned int path_length;
	u64 removed_ns; /* the table's lock to set */
	struct list_head removed;
	struct rcu_head rcu;

	struct bill bill; /* ledger_lock */
	char name[];
};

struct total_table {
	raw_spinlock_t lock; /* to add or remove; RCU or ledger_lock to look */
	unsigned int limit;
	unsigned int count;
	unsigned int bucket_bits;
	bool keyed_by_name;
	struct hlist_head *buckets;
	struct total **rows; /* by index, for dumps to resume in */
	unsigned long *taken;
	struct total *other;
	struct stock stock;
};

extern struct total_table total_tables[GERYON_GROUPING_CGROUP + 1];

int totals_init(void);
void totals_exit(void);

struct total *total_find(struct total_table *table, u64 key, const char *name);
/* Counts a row as turned away if they are. */
bool totals_are_full(const struct total_table *table);
/* Any context but the scheduler's. Returns NULL if the table is full or memory short. */
struct total *total_find_or_add(struct total_table *table, u64 key, const char *name,
				struct total *parent);
/* Needs ledger_lock. */
void total_remove_cgroup(struct total *total);

/* These give the table's "other" row if they must. */
struct total *total_of_name(const char *name);
struct total *total_of_user(uid_t uid);

#endif
