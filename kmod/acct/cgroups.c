// SPDX-License-Identifier: GPL-2.0
/*
 * A row for each path of the v2 hierarchy, with a copy of its name: a reference would pin
 * a dying cgroup. The row outlives its cgroup, and the next cgroup of that path continues
 * it. It is made at mkdir, or else when a task of its is first settled, or at rmdir if
 * that comes sooner. It holds its own tasks' figures, and those of any descendant that
 * can have no row: a unit's bill does not depend on how deep it nests.
 *
 * Tasks are billed by their cgroup's id. A row is linked to its latest cgroup's, and a
 * ring links it to earlier ones, whose last bills and exit records may still be wanted.
 */
#include <linux/hash.h>
#include <linux/slab.h>

#include "acct/cgroups.h"
#include "acct/totals.h"
#include "base/health.h"
#include "base/ledger.h"

#define MAX_DEPTH 32
#define EARLIER_CGROUPS 4096
/* In a second. A cgroup that can have no row is looked for again in every window. */
#define MAX_VAIN_SEARCHES 256

static struct total_table *const table = &gy_total_tables[GERYON_GROUPING_CGROUP];

/* The table's lock */
static struct hlist_head *buckets;
static struct cgroup_link *earlier;
static unsigned int next_earlier;

/* gy_ledger_lock */
static unsigned int vain_searches;
static unsigned long searches_renewed_at;

static struct hlist_head *bucket_of(u64 id)
{
	return &buckets[hash_64(id, table->bucket_bits)];
}

static void set_link(struct cgroup_link *link, u64 id, const struct total *total, bool is_ancestors)
{
	lockdep_assert_held(&table->lock);
	hlist_del_init(&link->hashed);
	link->cgroup_id = id;
	link->total_id = total->id;
	link->is_ancestors = is_ancestors;
	hlist_add_head(&link->hashed, bucket_of(id));
}

static struct cgroup_link *oldest_earlier(void)
{
	return &earlier[next_earlier++ % EARLIER_CGROUPS];
}

static struct total *follow_link(u64 id, bool is_ancestors)
{
	const struct cgroup_link *link;
	struct total *total = NULL;
	unsigned long flags;

	raw_spin_lock_irqsave(&table->lock, flags);
	hlist_for_each_entry(link, bucket_of(id), hashed) {
		if (link->cgroup_id == id && link->is_ancestors == is_ancestors) {
			total = total_by_id(table, link->total_id);
			break;
		}
	}
	raw_spin_unlock_irqrestore(&table->lock, flags);
	return total;
}

struct total *gy_cgroup_find_total(u64 id)
{
	return follow_link(id, false);
}

/* Returns false if the row was folded meanwhile. A cgroup is offline before rmdir's probe runs. */
static bool link_to_row(struct cgroup *cgroup, struct total *total)
{
	u64 id = cgroup_id(cgroup), earlier_id;
	unsigned long flags;
	bool is_online;

	raw_spin_lock_irqsave(&table->lock, flags);
	if (!total_by_id(table, total->id)) {
		raw_spin_unlock_irqrestore(&table->lock, flags);
		return false;
	}
	is_online = !total->parent || READ_ONCE(cgroup->self.flags) & CSS_ONLINE;
	earlier_id = total->latest.cgroup_id;
	if (is_online || !earlier_id || earlier_id == id) {
		set_link(&total->latest, id, total, false);
		WRITE_ONCE(total->removed, !is_online);
	} else {
		earlier_id = id;
	}
	if (earlier_id && earlier_id != total->latest.cgroup_id)
		set_link(oldest_earlier(), earlier_id, total, false);
	/* Its last bills are still to come. */
	if (!is_online)
		WRITE_ONCE(total->used_at, jiffies);
	raw_spin_unlock_irqrestore(&table->lock, flags);
	return true;
}

static void link_to_ancestor(u64 id, const struct total *total)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&table->lock, flags);
	set_link(oldest_earlier(), id, total, true);
	raw_spin_unlock_irqrestore(&table->lock, flags);
}

static struct total *join_row(struct cgroup *cgroup, struct total *parent, uid_t maker)
{
	char name[CGROUP_NAME_BYTES] = "";
	struct total *total;

	if (parent) {
		/* A v2 cgroup is never renamed, so kernfs's lock, which may sleep, is not needed. */
		unsigned int length =
			snprintf(name, sizeof(name), "/%s", rcu_dereference_raw(cgroup->kn->name));

		if (length >= sizeof(name) || parent->path_length + length >= CGROUP_PATH_BYTES)
			return NULL;
	}
	total = gy_total_find_or_add(table, parent, name, maker);
	return total && link_to_row(cgroup, total) ? total : NULL;
}

/* Under RCU. Ancestors come first, so that every row has its parent. */
static struct total *nearest_row(struct cgroup *cgroup, uid_t maker)
{
	struct total *next, *total = NULL;
	int level;

	for (level = 0; level <= min(cgroup->level, MAX_DEPTH); level++) {
		struct cgroup *ancestor = cgroup_ancestor(cgroup, level);

		next = gy_cgroup_find_total(cgroup_id(ancestor)) ?:
								   join_row(ancestor, total, maker);
		if (!next)
			break;
		total = next;
	}
	return total;
}

void gy_cgroups_note_made(struct cgroup *cgroup)
{
	rcu_read_lock();
	nearest_row(cgroup, gy_maker_of(current));
	rcu_read_unlock();
}

void gy_cgroups_note_removed(struct cgroup *cgroup)
{
	struct total *total;

	rcu_read_lock();
	total = nearest_row(cgroup, gy_maker_of(current));
	if (total && total == gy_cgroup_find_total(cgroup_id(cgroup)))
		link_to_row(cgroup, total);
	else if (total)
		link_to_ancestor(cgroup_id(cgroup), total);
	rcu_read_unlock();
}

static struct total *search(u64 id, uid_t maker, unsigned int allowance)
{
	struct total *total = NULL;
	struct cgroup *cgroup;

	if (time_is_before_jiffies(searches_renewed_at + HZ)) {
		searches_renewed_at = jiffies;
		vain_searches = 0;
	}
	if (FINDING_A_CGROUP_IS_SLOW && vain_searches >= allowance)
		return NULL;
	cgroup = cgroup_get_from_id(id);
	if (!IS_ERR_OR_NULL(cgroup)) {
		rcu_read_lock();
		total = nearest_row(cgroup, maker);
		rcu_read_unlock();
		cgroup_put(cgroup);
	}
	return total;
}

struct total *gy_total_of_cgroup(u64 id, uid_t maker)
{
	struct total *ancestor, *nearest, *total = gy_cgroup_find_total(id);

	lockdep_assert_held(&gy_ledger_lock);
	if (total)
		return total;
	ancestor = follow_link(id, true);
	/* Those known to have no row must leave some searches to the rest. */
	nearest = search(id, maker, ancestor ? MAX_VAIN_SEARCHES / 2 : MAX_VAIN_SEARCHES);
	/* The search may have made its row, or rmdir's probe just now. */
	total = gy_cgroup_find_total(id);
	if (total)
		return total;
	if (nearest && !ancestor)
		link_to_ancestor(id, nearest);
	vain_searches += nearest || !ancestor;
	health_count(HEALTH_TOTALS_FULL);
	return nearest ?: follow_link(id, true) ?: table->other;
}

const char *gy_cgroup_total_path(const struct total *total, char *buffer)
{
	if (!total->parent)
		return "/";
	buffer[total->path_length] = '\0';
	for (; total->parent; total = total->parent)
		memcpy(buffer + total->parent->path_length, total->name,
		       total->path_length - total->parent->path_length);
	return buffer;
}

int gy_cgroups_init(void)
{
	buckets = kvcalloc(BIT(table->bucket_bits), sizeof(*buckets), GFP_KERNEL);
	earlier = kvcalloc(EARLIER_CGROUPS, sizeof(*earlier), GFP_KERNEL);
	health_add(HEALTH_TABLE_BYTES,
		   BIT(table->bucket_bits) * sizeof(*buckets) + EARLIER_CGROUPS * sizeof(*earlier));
	if (buckets && earlier)
		return 0;
	gy_cgroups_exit();
	return -ENOMEM;
}

void gy_cgroups_exit(void)
{
	kvfree(buckets);
	kvfree(earlier);
}
