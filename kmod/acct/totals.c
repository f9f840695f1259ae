// SPDX-License-Identifier: GPL-2.0
/*
 * Bounded tables of totals. Rows are added from probes as well as by the worker, and
 * folding.c removes them, so whoever must find one again keeps its id and no pointer.
 */
#include <linux/bitmap.h>
#include <linux/cred.h>
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "acct/totals.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"

#define ROWS_PER_BUCKET 2
/* Whoever is filling a table must leave this part of it to the others. */
#define RESERVE_DIVISOR 32

struct total_table gy_total_tables[NR_GROUPINGS];
/* Users choose the names, and could otherwise choose to share a bucket. */
static siphash_key_t secret __read_mostly;

static struct hlist_head *bucket_of(struct total_table *table, u64 key)
{
	return &table->buckets[hash_64(key, table->bucket_bits)];
}

static struct total *find(struct total_table *table, u64 key, const struct total *parent,
			  const char *name)
{
	struct total *total;

	hlist_for_each_entry_rcu(total, bucket_of(table, key), hashed,
				 lockdep_is_held(&gy_ledger_lock)) {
		if (total->key == key && total->parent == parent && !strcmp(total->name, name))
			return total;
	}
	return NULL;
}

uid_t gy_maker_of(const struct task_struct *task)
{
	const struct cred *cred = __task_cred(task);
	const struct user_namespace *ns = cred->user_ns;

	while (ns->level > 1)
		ns = ns->parent;
	return __kuid_val(ns->level ? ns->owner : cred->uid);
}

static bool has_room_for(const struct total_table *table, uid_t maker)
{
	bool is_keenest = maker == READ_ONCE(table->keenest.maker);

	return READ_ONCE(table->count) + (is_keenest ? table->limit / RESERVE_DIVISOR : 0) <
	       table->limit;
}

static struct total *insert(struct total_table *table, struct total *fresh)
{
	struct total *total, *parent = fresh->parent;
	unsigned long flags, index;

	raw_spin_lock_irqsave(&table->lock, flags);
	total = find(table, fresh->key, parent, fresh->name);
	if (!total && table->count < table->limit && (!parent || total_by_id(table, parent->id))) {
		total = fresh;
		index = find_first_zero_bit(table->taken, table->limit);
		__set_bit(index, table->taken);
		total->id = ++table->additions << TOTAL_INDEX_BITS | index;
		WRITE_ONCE(table->count, table->count + 1);
		vote_for(&table->keenest, total->maker, table->limit / RESERVE_DIVISOR);
		if (parent)
			WRITE_ONCE(parent->children, parent->children + 1);
		/* Rows are read without the lock, and must be whole by then. */
		smp_store_release(&table->rows[index], total);
		hlist_add_head_rcu(&total->hashed, bucket_of(table, total->key));
	}
	raw_spin_unlock_irqrestore(&table->lock, flags);
	return total;
}

static struct total *find_or_add(struct total_table *table, u64 key, struct total *parent,
				 const char *name, uid_t maker)
{
	struct total *fresh, *total = find(table, key, parent, name);
	size_t length;

	if (total || !has_room_for(table, maker))
		return total;
	length = strlen(name);
	fresh = gy_pool_take(&table->pool);
	if (!fresh) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return NULL;
	}
	memset(fresh, 0, sizeof(*fresh));
	fresh->key = key;
	fresh->table = table;
	fresh->maker = maker;
	fresh->program = gy_program_id(name);
	fresh->parent = parent;
	fresh->path_length = parent ? parent->path_length + length : 0;
	memcpy(fresh->name, name, length + 1);

	total = insert(table, fresh);
	if (total == fresh)
		health_count(HEALTH_TOTALS);
	else
		gy_pool_return(&table->pool, fresh);
	return total;
}

struct total *gy_total_find_or_add(struct total_table *table, struct total *parent,
				   const char *name, uid_t maker)
{
	u64 key = siphash(name, strlen(name), &secret) + (parent ? parent->id : 0);

	return find_or_add(table, key, parent, name, maker);
}

static void free_total(struct rcu_head *rcu)
{
	struct total *total = container_of(rcu, struct total, rcu);

	gy_pool_return(&total->table->pool, total);
}

bool gy_total_remove(struct total *total, unsigned long used_at)
{
	unsigned int index = total->id % BIT(TOTAL_INDEX_BITS);
	struct total_table *table = total->table;
	struct total *parent = total->parent;
	bool may_go;

	lockdep_assert_held(&gy_ledger_lock);
	raw_spin_lock_irq(&table->lock);
	may_go = !total->children && total->used_at == used_at;
	if (may_go) {
		hlist_del_rcu(&total->hashed);
		hlist_del_init(&total->latest.hashed);
		WRITE_ONCE(table->rows[index], NULL);
		__clear_bit(index, table->taken);
		WRITE_ONCE(table->count, table->count - 1);
	}
	if (may_go && parent) {
		WRITE_ONCE(parent->children, parent->children - 1);
		WRITE_ONCE(parent->used_at, max(parent->used_at, used_at));
	}
	raw_spin_unlock_irq(&table->lock);
	if (may_go) {
		call_rcu(&total->rcu, free_total);
		health_add(HEALTH_TOTALS, -1);
	}
	return may_go;
}

struct total *gy_total_of_user(uid_t uid, uid_t maker)
{
	struct total_table *table = &gy_total_tables[GERYON_GROUPING_USER];
	struct total *total = find_or_add(table, uid, NULL, "", maker);

	lockdep_assert_held(&gy_ledger_lock);
	if (!total)
		health_count(HEALTH_TOTALS_FULL);
	return total ?: table->other;
}

static bool table_init(enum geryon_grouping grouping, const char *cache_name, unsigned int limit,
		       size_t name_bytes)
{
	struct total_table *table = &gy_total_tables[grouping];

	raw_spin_lock_init(&table->lock);
	table->bucket_bits = max(order_base_2(limit / ROWS_PER_BUCKET), 1);
	table->buckets = kvcalloc(BIT(table->bucket_bits), sizeof(*table->buckets), GFP_KERNEL);
	/* Any id may be looked up, that of "other" too. */
	table->rows = kvcalloc(limit + OTHER_TOTAL_ID, sizeof(*table->rows), GFP_KERNEL);
	table->taken = bitmap_zalloc(limit, GFP_KERNEL);
	table->other = kzalloc(struct_size(table->other, name, 1), GFP_KERNEL);
	if (table->other)
		table->other->id = OTHER_TOTAL_ID;
	table->limit = limit;
	health_add(HEALTH_TABLE_BYTES, (BIT(table->bucket_bits) + limit) * sizeof(void *));
	return table->buckets && table->rows && table->taken && table->other &&
	       !gy_pool_init(&table->pool, cache_name,
			     ALIGN(struct_size(table->other, name, name_bytes), sizeof(long)),
			     NULL);
}

int gy_totals_init(void)
{
	get_random_bytes(&secret, sizeof(secret));
	if (table_init(GERYON_GROUPING_NAME, "geryon_name", gy_params.max_names, TASK_COMM_LEN) &&
	    table_init(GERYON_GROUPING_USER, "geryon_user", gy_params.max_users, 1) &&
	    table_init(GERYON_GROUPING_CGROUP, "geryon_cgroup", gy_params.max_cgroups,
		       CGROUP_NAME_BYTES))
		return 0;
	gy_totals_exit();
	return -ENOMEM;
}

void gy_totals_exit(void)
{
	struct total_table *table;
	unsigned int i;

	rcu_barrier();
	for (table = gy_total_tables; table != gy_total_tables + NR_GROUPINGS; table++) {
		for (i = 0; table->rows && i < table->limit; i++) {
			if (table->rows[i])
				gy_pool_return(&table->pool, table->rows[i]);
		}
		gy_pool_exit(&table->pool);
		kvfree(table->buckets);
		kvfree(table->rows);
		bitmap_free(table->taken);
		kfree(table->other);
	}
}
