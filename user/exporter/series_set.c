// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each microjoule is added to exactly one listed series, and is never moved. So no series falls,
 * and the increases add up to what was used. A series that leaves takes its figure with it:
 * adding that to "other" would count it a second time.
 *
 * When the set is full, a newcomer takes the place of a series that has held still for minutes.
 * Failing that, it takes that of a much smaller one, which holds still until the scrapers have had
 * it. The newcomer keeps its energy meanwhile. Size fades with time, so of equals the oldest goes.
 */
#include <math.h>
#include <string.h>

#include "each.h"
#include "registry.h"

#define RECENT_S 900.0
/* So that near equals do not take turns. */
#define DISPLACING_FACTOR 2

static void series_free(void *pointer)
{
	struct series *series = pointer;

	g_free(series->labels);
	g_free(series);
}

void series_set_init(struct series_set *set, char *other_labels, unsigned int limit,
		     uint64_t linger_ns)
{
	*set = (struct series_set){
		.by_labels = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, series_free),
		.limit = limit,
		.linger_ns = linger_ns,
	};
	for (size_t part = 0; part < NR_BILL_PARTS; part++)
		set->known_ns[part] = GERYON_UNKNOWN;
	if (other_labels)
		set->other = series_set_get(set, other_labels, SERIES_PERMANENT);
}

void series_set_clear(struct series_set *set)
{
	g_hash_table_unref(set->by_labels);
}

struct series *series_set_get(struct series_set *set, char *labels, enum series_rank rank)
{
	struct series *series = g_hash_table_lookup(set->by_labels, labels);

	if (series) {
		g_free(labels);
	} else {
		series = g_new0(struct series, 1);
		series->labels = labels;
		g_hash_table_insert(set->by_labels, labels, series);
	}
	series->rank = rank;
	return series;
}

void series_set_add(struct series_set *set, struct series *series, const uint64_t *bill_uj,
		    bool lives)
{
	series->lives |= lives;
	for (size_t part = 0; part < NR_BILL_PARTS; part++) {
		if (bill_uj[part] == GERYON_UNKNOWN)
			continue;
		series->pending_uj[part] += bill_uj[part];
		set->is_known[part] = true;
	}
}

static uint64_t pending_uj(const struct series *series)
{
	return series->pending_uj[BILL_DYNAMIC] + series->pending_uj[BILL_STATIC] +
	       series->pending_uj[BILL_EXTERNAL];
}

bool series_is_holding(const struct series *series)
{
	return series->held_uj[BILL_DYNAMIC] || series->held_uj[BILL_STATIC] ||
	       series->held_uj[BILL_EXTERNAL];
}

struct commit {
	struct series_set *set;
	uint64_t now_ns;
	uint64_t had_ns;
	uint64_t listed_ns;
	GPtrArray *waiting;
	GPtrArray *shown; /* the ordinary series that are listed, and not leaving */
	unsigned int staying; /* of those */
	unsigned int leaving;
};

static void list_series(const struct commit *commit, struct series *series)
{
	series->state = SERIES_LISTED;
	series->listed_ns = commit->listed_ns;
	memcpy(series->opening_uj, series->counted_uj, sizeof(series->opening_uj));
}

static bool was_had(const struct commit *commit, const struct series *series)
{
	return series->grown_ns <= commit->had_ns;
}

/* increase() overshoots by up to a scrape interval's worth, so a series should not be brief. */
static bool has_said_farewell(const struct commit *commit, const struct series *series)
{
	return commit->now_ns - series->grown_ns >= MIN(FAREWELL_NS, commit->set->linger_ns) &&
	       !pending_uj(series) && was_had(commit, series);
}

static bool has_expired(const struct commit *commit, const struct series *series)
{
	if (series->rank == SERIES_PERMANENT || !was_had(commit, series))
		return false;
	return series->state == SERIES_LEAVING ||
	       commit->now_ns - series->lived_ns >= commit->set->linger_ns;
}

static void review(struct commit *commit, struct series *series, double fading)
{
	series->recent_uj = series->recent_uj * fading + (double)pending_uj(series);
	if (series->lives || pending_uj(series) || series_is_holding(series))
		series->lived_ns = commit->now_ns;
	if (series->state == SERIES_LEAVING && series->rank != SERIES_ORDINARY)
		series->state = SERIES_LISTED;
	if (has_expired(commit, series))
		series->state = SERIES_UNLISTED;

	if (series->state == SERIES_LEAVING) {
		commit->leaving++;
	} else if (series->state == SERIES_LISTED) {
		if (series->rank == SERIES_ORDINARY)
			g_ptr_array_add(commit->shown, series);
	} else if (series->rank == SERIES_PERMANENT || pending_uj(series) ||
		   series_is_holding(series)) {
		if (series->rank == SERIES_ORDINARY)
			g_ptr_array_add(commit->waiting, series);
		else
			list_series(commit, series);
	}
}

static int by_labels(const void *slot_a, const void *slot_b)
{
	return strcmp((*(struct series *const *)slot_a)->labels,
		      (*(struct series *const *)slot_b)->labels);
}

static int largest_first(const void *slot_a, const void *slot_b)
{
	const struct series *a = *(struct series *const *)slot_a;
	const struct series *b = *(struct series *const *)slot_b;

	if (a->recent_uj == b->recent_uj)
		return by_labels(slot_a, slot_b);
	return a->recent_uj < b->recent_uj ? 1 : -1;
}

static void evict(struct commit *commit, struct series *series)
{
	series->state = was_had(commit, series) ? SERIES_UNLISTED : SERIES_LEAVING;
	commit->leaving += series->state == SERIES_LEAVING;
	commit->staying--;
	commit->set->evictions++;
}

/* Places that are free, or will be. */
static unsigned int vacancies(const struct commit *commit)
{
	return commit->set->limit - MIN(commit->set->limit, commit->staying);
}

static bool lacks_room(const struct commit *commit)
{
	return commit->staying + commit->waiting->len > commit->set->limit;
}

static void evict_the_still(struct commit *commit)
{
	for (unsigned int i = commit->shown->len; i-- && lacks_room(commit);)
		if (has_said_farewell(commit, commit->shown->pdata[i]))
			evict(commit, commit->shown->pdata[i]);
}

/* A limit that was lowered needs places given up too. */
static void evict_the_smallest(struct commit *commit)
{
	for (unsigned int i = commit->shown->len; i-- && lacks_room(commit);) {
		struct series *smallest = commit->shown->pdata[i];

		if (smallest->state != SERIES_LISTED)
			continue;
		if (commit->staying <= commit->set->limit) {
			const struct series *rival = commit->waiting->pdata[vacancies(commit)];

			if (rival->recent_uj <= DISPLACING_FACTOR * smallest->recent_uj)
				return;
		}
		evict(commit, smallest);
	}
}

static void share_out_places(struct commit *commit)
{
	commit->staying = commit->shown->len;
	if (!commit->waiting->len && !lacks_room(commit))
		return;
	g_ptr_array_sort(commit->waiting, largest_first);
	g_ptr_array_sort(commit->shown, largest_first);
	evict_the_still(commit);
	evict_the_smallest(commit);
	for (unsigned int i = 0; i < MIN(commit->waiting->len, vacancies(commit)); i++) {
		struct series *series = commit->waiting->pdata[i];

		if (i + commit->leaving < vacancies(commit))
			list_series(commit, series);
		else
			series->is_promised = true;
	}
}

static void count_held(const struct commit *commit, struct series *series)
{
	struct series *counter = series->state == SERIES_LISTED ? series : commit->set->other;

	if (counter != series)
		commit->set->overflow_uj += series->held_uj[BILL_DYNAMIC];
	counter->grown_ns = commit->now_ns;
	for (size_t part = 0; part < NR_BILL_PARTS; part++)
		counter->counted_uj[part] += series->held_uj[part];
	memset(series->held_uj, 0, sizeof(series->held_uj));
}

/* Returns whether the series can be forgotten. */
static gboolean count_pending(void *labels G_GNUC_UNUSED, void *value, void *commit)
{
	struct series *series = value;

	for (size_t part = 0; part < NR_BILL_PARTS; part++)
		series->held_uj[part] += series->pending_uj[part];
	memset(series->pending_uj, 0, sizeof(series->pending_uj));
	if (series_is_holding(series) && !series->is_promised)
		count_held(commit, series);
	series->lives = false;
	series->is_promised = false;
	return series->state == SERIES_UNLISTED && !series->rows && !series_is_holding(series);
}

void series_set_commit(struct series_set *set, uint64_t now_ns, uint64_t had_ns, bool is_history)
{
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	struct commit commit = {
		set, now_ns, had_ns, is_history ? 0 : now_ns, waiting, shown, 0, 0
	};
	double fading = exp(-(double)(now_ns - set->committed_ns) / NS_PER_S / RECENT_S);
	struct series *series;

	for_each_value(each, set->by_labels, series)
		review(&commit, series, fading);
	share_out_places(&commit);
	g_hash_table_foreach_remove(set->by_labels, count_pending, &commit);
	for (size_t part = 0; part < NR_BILL_PARTS; part++)
		if (set->is_known[part] && set->known_ns[part] == GERYON_UNKNOWN)
			set->known_ns[part] = commit.listed_ns;
	set->committed_ns = now_ns;
}

GPtrArray *series_set_listed(const struct series_set *set)
{
	GPtrArray *listed = g_ptr_array_new();
	struct series *series;

	for_each_value(each, set->by_labels, series)
		if (series->state != SERIES_UNLISTED)
			g_ptr_array_add(listed, series);
	g_ptr_array_sort(listed, by_labels);
	return listed;
}

uint64_t series_shown_uj(const struct series_set *set, const struct series *series,
			 enum bill_part part, uint64_t seen_ns)
{
	if (set->known_ns[part] == GERYON_UNKNOWN)
		return GERYON_UNKNOWN;
	if (set->known_ns[part] > seen_ns)
		return 0;
	return series->listed_ns > seen_ns ? series->opening_uj[part] : series->counted_uj[part];
}
