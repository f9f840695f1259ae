// SPDX-License-Identifier: GPL-2.0
/*
 * Makes room in the tables of totals. A cgroup's row is folded into its parent's, and a
 * name's or a user's into "other", so no sum over a table or a subtree ever falls.
 *
 * Rows are ranked by size, which halves for each week of disuse, and only the lower half
 * is ever chosen from. If one user made most of the table, that user's are tried first.
 *
 *   7/8 full    rows that every reader has had go, down to 13/16
 *   15/16 full  so do unread rows and those of live cgroups, down to 7/8;
 *               and if that is not enough, even rows in use
 */
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/timekeeping.h>

#include "acct/folding.h"
#include "acct/readers.h"
#include "acct/totals.h"
#include "base/health.h"
#include "base/ledger.h"

#define PERIOD HZ
#define HALF_LIFE (7 * 24 * 3600UL * HZ)
/* A cgroup's last tasks run on for a moment after it is removed. */
#define IN_USE_FOR HZ
/* With no reader, one may be restarting. */
#define READER_AWAY_FOR (300 * HZ)
#define MAX_WAIT_FOR_DUMPS (10 * HZ)

enum need {
	TAKE_READ,
	TAKE_IDLE,
	TAKE_ANY
};

struct candidate {
	u64 id; /* a row can be folded as another's parent before its own turn comes */
	unsigned long used_at;
	unsigned long magnitude;
};

/* One table's turn. */
struct round {
	enum geryon_grouping grouping;
	struct total_table *table;
	struct candidate *candidates;
	unsigned int count;
	unsigned long largest; /* magnitude among them */
	unsigned long in_use_since;
	unsigned long read_at;
	bool has_readers;
};

/* gy_ledger_lock */
static struct state {
	unsigned int generation;
	unsigned long due_at;
	unsigned long dump_goes_on_until;
	unsigned long waits_until;
} states[NR_GROUPINGS];

static bool is_fuller_than(const struct total_table *table, unsigned int sixteenths)
{
	return READ_ONCE(table->count) * 16 > table->limit * sixteenths;
}

/* With no energy source, CPU time alone decides: it counts as a watt. */
static u64 size_uj(const struct total *total)
{
	const struct usage *usage = &total->group.usage;

	return usage->domains[0].energy_uj + usage->external_uj + DIV_ROUND_UP(usage->cpu_ns, 1000);
}

static struct total *next_row(const struct total_table *table, unsigned int *index)
{
	struct total *total = NULL;

	while (!total && *index < table->limit) {
		/* Pairs with the release in totals.c's insert(). */
		total = smp_load_acquire(&table->rows[(*index)++]);
	}
	return total;
}

static bool find_hog(const struct total_table *table, uid_t *hog)
{
	unsigned int index, rows = 0;
	struct vote vote = { 0 };
	const struct total *total;

	for (index = 0; (total = next_row(table, &index));)
		vote_for(&vote, total->maker, UINT_MAX);
	for (index = 0; (total = next_row(table, &index));)
		rows += total->maker == vote.maker;
	*hog = vote.maker;
	return rows > table->limit / 2;
}

static int smallest_and_oldest_first(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->magnitude != b->magnitude)
		return a->magnitude < b->magnitude ? -1 : 1;
	return (a->used_at > b->used_at) - (a->used_at < b->used_at);
}

static struct candidate candidate_of(struct total *total)
{
	unsigned long used_at = READ_ONCE(total->used_at);
	u64 size = size_uj(total);

	return (struct candidate){ total->id, used_at,
				   size ? fls64(size) + used_at / HALF_LIFE : 0 };
}

static bool is_leaf(const struct round *round, const struct total *total)
{
	return round->grouping != GERYON_GROUPING_CGROUP ||
	       (total->parent && !READ_ONCE(total->children));
}

static void rank(struct round *round, const uid_t *maker)
{
	unsigned int index = 0, count = 0;
	struct total *total;

	while ((total = next_row(round->table, &index))) {
		if (is_leaf(round, total) && (!maker || total->maker == *maker))
			round->candidates[count++] = candidate_of(total);
	}
	cond_resched();
	sort(round->candidates, count, sizeof(*round->candidates), smallest_and_oldest_first, NULL);
	round->count = DIV_ROUND_UP(count, 2);
	round->largest = count ? round->candidates[round->count - 1].magnitude : 0;
}

static bool may_take(const struct round *round, const struct total *total,
		     const struct candidate *candidate, enum need need)
{
	bool is_removed = READ_ONCE(total->removed);
	bool is_live = total->parent && !is_removed;

	/* All others find a row again, but a removed cgroup's last bills could not. */
	if (candidate->used_at >= round->in_use_since)
		return need == TAKE_ANY && !is_removed;
	return need != TAKE_READ || !candidate->magnitude ||
	       (candidate->used_at < round->read_at && !is_live);
}

static bool fold(const struct round *round, struct total *total, const struct candidate *candidate,
		 enum need need)
{
	struct total *heir = total->parent ?: round->table->other;
	bool is_unread = round->has_readers && candidate->used_at >= round->read_at;
	bool removed;

	if (!may_take(round, total, candidate, need))
		return false;
	rcu_read_lock();
	removed = gy_total_remove(total, candidate->used_at);
	if (removed) {
		gy_group_usage_add(&heir->group, &total->group);
		atomic_long_add(atomic_long_read(&total->runs), &heir->runs);
		health_add(HEALTH_TOTALS_FOLDED, candidate->magnitude > 0);
		health_add(HEALTH_TOTALS_UNREAD, candidate->magnitude > 0 && is_unread);
		states[round->grouping].generation++;
	}
	rcu_read_unlock();
	return removed;
}

/* A parent that is left childless takes its child's place, if it is as small as the others. */
static void fold_branch(struct round *round, struct candidate *candidate, enum need need)
{
	struct total *total, *parent;

	while ((total = total_by_id(round->table, candidate->id))) {
		parent = total->parent;
		if (!fold(round, total, candidate, need))
			return;
		if (parent && is_leaf(round, parent) &&
		    candidate_of(parent).magnitude <= round->largest)
			*candidate = candidate_of(parent);
	}
}

static void fold_down_to(struct round *round, unsigned int sixteenths, enum need need)
{
	struct candidate *candidate = round->candidates, *end = candidate + round->count;

	for (; candidate != end && is_fuller_than(round->table, sixteenths); candidate++) {
		fold_branch(round, candidate, need);
		cond_resched();
	}
}

static void fold_smallest(struct round *round, const uid_t *maker)
{
	enum need need;

	rank(round, maker);
	fold_down_to(round, 13, TAKE_READ);
	for (need = TAKE_IDLE; need <= TAKE_ANY && is_fuller_than(round->table, 15); need++)
		fold_down_to(round, 14, need);
}

static bool is_due(enum geryon_grouping grouping)
{
	struct state *state = &states[grouping];

	if (!is_fuller_than(&gy_total_tables[grouping], 14) || time_is_after_jiffies(state->due_at))
		return false;
	if (time_is_after_jiffies(state->dump_goes_on_until)) {
		state->waits_until = state->waits_until ?: jiffies + MAX_WAIT_FOR_DUMPS;
		if (time_is_after_jiffies(state->waits_until))
			return false;
	}
	state->waits_until = 0;
	state->due_at = jiffies + PERIOD;
	return true;
}

static void make_room(enum geryon_grouping grouping, u64 billed_ns)
{
	struct total_table *table = &gy_total_tables[grouping];
	struct round round = {
		.grouping = grouping,
		.table = table,
		.candidates = kvmalloc_array(table->limit, sizeof(*round.candidates), SPARE_GFP),
		.in_use_since =
			jiffies - IN_USE_FOR - nsecs_to_jiffies(surplus(ktime_get_ns(), billed_ns)),
		.read_at = jiffies - READER_AWAY_FOR,
	};
	bool has_hog;
	uid_t hog;

	if (!round.candidates) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return;
	}
	round.has_readers = gy_readers_slowest(grouping, &round.read_at);
	has_hog = find_hog(table, &hog);
	if (has_hog)
		fold_smallest(&round, &hog);
	if (!has_hog || is_fuller_than(table, 15))
		fold_smallest(&round, NULL);
	kvfree(round.candidates);
}

void gy_folding_make_room(u64 billed_ns)
{
	enum geryon_grouping grouping;

	lockdep_assert_held(&gy_ledger_lock);
	for (grouping = 0; grouping < NR_GROUPINGS; grouping++) {
		if (is_due(grouping))
			make_room(grouping, billed_ns);
	}
}

unsigned int gy_folding_generation(enum geryon_grouping grouping)
{
	lockdep_assert_held(&gy_ledger_lock);
	return states[grouping].generation << 1 | 1;
}

void gy_folding_note_dump(enum geryon_grouping grouping, bool goes_on)
{
	lockdep_assert_held(&gy_ledger_lock);
	states[grouping].dump_goes_on_until = goes_on ? jiffies + PERIOD : 0;
}
