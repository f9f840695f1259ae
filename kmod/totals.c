// SPDX-License-Identifier: GPL-2.0
/*
 * Bounded tables of totals. Names and users are never removed, so a pointer to one
 * is good until the module unloads. Rows are added from probes as well as by the worker.
 */
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "arith/seats.h"
#include "health.h"
#include "params.h"
#include "totals.h"

#define ROWS_PER_BUCKET 2

struct total_table total_tables[GERYON_GROUPING_CGROUP + 1];

static struct hlist_head *bucket_of(struct total_table *table, u64 key)
{
	return &table->buckets[hash_64(key, table->bucket_bits)];
}

struct total *total_find(struct total_table *table, u64 key, const char *name)
{
	struct total *total;

	hlist_for_each_entry_rcu(total, bucket_of(table, key), hashed, true) {
		if (total->key == key && (!table->keyed_by_name || !strcmp(total->name, name)))
			return total;
	}
	return NULL;
}

bool totals_are_full(const struct total_table *table)
{
	if (READ_ONCE(table->count) < table->limit)
		return false;
	health_count(HEALTH_TOTALS_FULL);
	return true;
}

static struct total *insert(struct total_table *table, struct total *fresh)
{
	struct total *total;
	unsigned long flags;

	raw_spin_lock_irqsave(&table->lock, flags);
	total = total_find(table, fresh->key, fresh->name);
	if (!total && table->count < table->limit) {
		total = fresh;
		total->index = find_first_zero_bit(table->taken, table->limit);
		__set_bit(total->index, table->taken);
		WRITE_ONCE(table->count, table->count + 1);
		if (total->parent)
			total->parent->children++;
		smp_store_release(&table->rows[total->index], total);
		hlist_add_head_rcu(&total->hashed, bucket_of(table, total->key));
	}
	raw_spin_unlock_irqrestore(&table->lock, flags);
	return total;
}

struct total *total_find_or_add(struct total_table *table, u64 key, const char *name,
				struct total *parent)
{
	struct total *fresh, *total = total_find(table, key, name);
	size_t length;

	if (total)
		return total;
	if (totals_are_full(table))
		return NULL;
	length = strlen(name);
	fresh = stock_take(&table->stock);
	if (!fresh) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return NULL;
	}
	memset(fresh, 0, sizeof(*fresh));
	fresh->key = key;
	fresh->parent = parent;
	fresh->path_length = parent ? parent->path_length + length : 0;
	memcpy(fresh->name, name, length + 1);

	total = insert(table, fresh);
	if (total == fresh)
		health_count(HEALTH_TOTALS);
	else
		stock_return(&table->stock, fresh);
	return total;
}

static void free_cgroup_total(struct rcu_head *rcu)
{
	stock_return(&total_tables[GERYON_GROUPING_CGROUP].stock,
		     container_of(rcu, struct total, rcu));
}

void total_remove_cgroup(struct total *total)
{
	struct total_table *table = &total_tables[GERYON_GROUPING_CGROUP];

	raw_spin_lock_irq(&table->lock);
	hlist_del_rcu(&total->hashed);
	WRITE_ONCE(table->rows[total->index], NULL);
	__clear_bit(total->index, table->taken);
	WRITE_ONCE(table->count, table->count - 1);
	total->parent->children--;
	raw_spin_unlock_irq(&table->lock);
	call_rcu(&total->rcu, free_cgroup_total);
	health_add(HEALTH_TOTALS, -1);
}

struct total *total_of_name(const char *name)
{
	struct total_table *table = &total_tables[GERYON_GROUPING_NAME];
	char kept[TASK_COMM_LEN];

	strscpy(kept, name, sizeof(kept));
	return total_find_or_add(table, program_id(kept), kept, NULL) ?: table->other;
}

struct total *total_of_user(uid_t uid)
{
	struct total_table *table = &total_tables[GERYON_GROUPING_USER];

	return total_find_or_add(table, uid, "", NULL) ?: table->other;
}

static bool table_init(enum geryon_grouping grouping, const char *cache_name, unsigned int limit,
		       size_t name_bytes)
{
	struct total_table *table = &total_tables[grouping];

	raw_spin_lock_init(&table->lock);
	table->bucket_bits = max(order_base_2(limit / ROWS_PER_BUCKET), 1);
	table->buckets = kvcalloc(BIT(table->bucket_bits), sizeof(*table->buckets), GFP_KERNEL);
	table->rows = kvcalloc(limit, sizeof(*table->rows), GFP_KERNEL);
	table->taken = bitmap_zalloc(limit, GFP_KERNEL);
	table->other = kzalloc(struct_size(table->other, name, 1), GFP_KERNEL);
	table->limit = limit;
	health_add(HEALTH_TABLE_BYTES, (BIT(table->bucket_bits) + limit) * sizeof(void *));
	return table->buckets && table->rows && table->taken && table->other &&
	       !stock_init(&table->stock, cache_name,
			   ALIGN(struct_size(table->other, name, name_bytes), sizeof(long)), NULL);
}

int totals_init(void)
{
	total_tables[GERYON_GROUPING_NAME].keyed_by_name = true;
	if (table_init(GERYON_GROUPING_NAME, "geryon_name", params.max_names, TASK_COMM_LEN) &&
	    table_init(GERYON_GROUPING_USER, "geryon_user", params.max_users, 1) &&
	    table_init(GERYON_GROUPING_CGROUP, "geryon_cgroup", params.max_cgroups,
		       CGROUP_NAME_BYTES))
		return 0;
	totals_exit();
	return -ENOMEM;
}

void totals_exit(void)
{
	struct total_table *table;
	unsigned int i;

	rcu_barrier();
	for (table = total_tables; table != total_tables + ARRAY_SIZE(total_tables); table++) {
		for (i = 0; table->rows && i < table->limit; i++) {
			if (table->rows[i])
				stock_return(&table->stock, table->rows[i]);
		}
		stock_exit(&table->stock);
		kvfree(table->buckets);
		kvfree(table->rows);
		bitmap_free(table->taken);
		kfree(table->other);
	}
}
