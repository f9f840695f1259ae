// SPDX-License-Identifier: GPL-2.0
/*
 * A row for each cgroup of the v2 hierarchy, by its id, with a copy of its name: a
 * reference would pin a dying cgroup. A row is made at mkdir, or for an older cgroup
 * when one of its tasks is first settled, or at rmdir if that comes sooner.
 *
 * A row holds its own tasks' figures. Once removed it stays readable for a while,
 * and is then folded into its parent's, so no subtree's sum ever falls.
 */
#include <linux/timekeeping.h>

#include "cgroups.h"
#include "health.h"
#include "slice.h"
#include "totals.h"

#define MAX_DEPTH 32
#define KEEP_REMOVED_NS (300 * NSEC_PER_SEC)
/* Even when room is short: its last tasks may have yet to be settled. */
#define MIN_KEEP_REMOVED_NS (4 * NSEC_PER_SEC)
/* Folding spoils a dump that is under way, so it comes in batches. */
#define FOLDING_PERIOD_NS NSEC_PER_SEC
/* In a folding period. A cgroup that can have no row is looked for again in every window. */
#define MAX_VAIN_SEARCHES 256

static struct total_table *const table = &total_tables[GERYON_GROUPING_CGROUP];
static LIST_HEAD(removed_rows); /* the table's lock; oldest first */
static unsigned int generation;
static u64 folded_ns;
static unsigned int vain_searches; /* ledger_lock */

static void mark_removed(struct total *total)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&table->lock, flags);
	if (!total->removed_ns && total->parent) {
		WRITE_ONCE(total->removed_ns, ktime_get_ns());
		list_add_tail(&total->removed, &removed_rows);
	}
	raw_spin_unlock_irqrestore(&table->lock, flags);
}

static struct total *add_row(struct cgroup *cgroup, struct total *parent)
{
	char name[CGROUP_NAME_BYTES] = "";
	struct total *total;

	if (parent) {
		/* A v2 cgroup is never renamed, so kernfs's lock, which may sleep, is not needed. */
		unsigned int length =
			snprintf(name, sizeof(name), "/%s", rcu_dereference_raw(cgroup->kn->name));

		if (length >= sizeof(name) || cgroup->level > MAX_DEPTH ||
		    parent->path_length + length >= CGROUP_PATH_BYTES) {
			health_count(HEALTH_TOTALS_FULL);
			return NULL;
		}
	}
	total = total_find_or_add(table, cgroup_id(cgroup), name, parent);
	if (total && !(cgroup->self.flags & CSS_ONLINE))
		mark_removed(total);
	return total;
}

/* Under RCU. Ancestors come first, so that every row has its parent. */
static struct total *row_of(struct cgroup *cgroup)
{
	struct total *total = total_find(table, cgroup_id(cgroup), NULL);
	int level;

	if (total)
		return total;
	for (level = 0; level <= cgroup->level; level++) {
		struct cgroup *ancestor = cgroup_ancestor(cgroup, level);

		total = total_find(table, cgroup_id(ancestor), NULL) ?: add_row(ancestor, total);
		if (!total)
			break;
	}
	return total;
}

void cgroups_on_mkdir(void *unused, struct cgroup *cgroup, const char *path)
{
	if (cgroup->root != &cgrp_dfl_root)
		return;
	rcu_read_lock();
	row_of(cgroup);
	rcu_read_unlock();
}

void cgroups_on_rmdir(void *unused, struct cgroup *cgroup, const char *path)
{
	struct total *total;

	if (cgroup->root != &cgrp_dfl_root)
		return;
	rcu_read_lock();
	total = row_of(cgroup);
	if (total)
		mark_removed(total);
	rcu_read_unlock();
}

/* This runs in the mover. Anyone else who moved is noticed at their next switch or window. */
void cgroups_on_attach(void *unused, struct cgroup *cgroup, const char *path,
		       struct task_struct *task, bool whole_group)
{
	if (same_thread_group(task, current))
		slice_split();
}

struct total *total_of_cgroup(u64 id)
{
	struct total *total = total_find(table, id, NULL);
	struct cgroup *cgroup;

	if (total)
		return total;
	if (totals_are_full(table))
		return table->other;
	if (FINDING_A_CGROUP_IS_SLOW && vain_searches >= MAX_VAIN_SEARCHES) {
		health_count(HEALTH_TOTALS_FULL);
		return table->other;
	}
	cgroup = cgroup_get_from_id(id);
	if (!IS_ERR_OR_NULL(cgroup)) {
		rcu_read_lock();
		total = row_of(cgroup);
		rcu_read_unlock();
		cgroup_put(cgroup);
	}
	vain_searches += !total;
	return total ?: table->other;
}

static struct total *take_expired(u64 now_ns, u64 billed_ns)
{
	bool short_of_room = READ_ONCE(table->count) > table->limit / 2;
	u64 keep_ns = short_of_room ? MIN_KEEP_REMOVED_NS : KEEP_REMOVED_NS;
	struct total *total;

	raw_spin_lock_irq(&table->lock);
	total = list_first_entry_or_null(&removed_rows, struct total, removed);
	if (total && total->removed_ns + keep_ns > billed_ns)
		total = NULL;
	if (total && total->children) {
		/* A child whose row was made late is behind it in the list. */
		WRITE_ONCE(total->removed_ns, now_ns);
		list_move_tail(&total->removed, &removed_rows);
		total = NULL;
	} else if (total) {
		list_del(&total->removed);
	}
	raw_spin_unlock_irq(&table->lock);
	return total;
}

void cgroups_fold_removed(u64 billed_ns)
{
	u64 now_ns = ktime_get_ns();
	struct total *total;

	if (now_ns < folded_ns + FOLDING_PERIOD_NS)
		return;
	folded_ns = now_ns;
	vain_searches = 0;
	while ((total = take_expired(now_ns, billed_ns))) {
		bill_add(&total->parent->bill, &total->bill);
		total_remove_cgroup(total);
		generation++;
		cond_resched();
	}
}

unsigned int cgroups_generation(void)
{
	return generation << 1 | 1;
}

const char *cgroup_total_path(const struct total *total, char *buffer)
{
	if (!total->parent)
		return "/";
	buffer[total->path_length] = '\0';
	for (; total->parent; total = total->parent)
		memcpy(buffer + total->parent->path_length, total->name,
		       total->path_length - total->parent->path_length);
	return buffer;
}
