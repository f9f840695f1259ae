// SPDX-License-Identifier: GPL-2.0-or-later
/* A line with the version, and then a GVariant. It is for one machine, until that restarts. */
#include <math.h>
#include <string.h>

#include "metric_labels.h"
#include "saved_state.h"

#define FORMAT_NAME "geryon-exporter state "
#define HEADER FORMAT_NAME "1\n" /* 24 bytes, so that the rest is aligned */

#define SCRAPER "(tt)"
#define ROW "(aytuttt)"
#define TABLE "(uba" ROW ")"
#define SERIES "(suuttttttdttt)"
#define SET "(utttta" SERIES ")"
#define STATE "(ttta" SCRAPER "a" TABLE "a" SET ")"

G_STATIC_ASSERT(NR_BILL_PARTS == 3);
#define PARTS(array) (array)[0], (array)[1], (array)[2]
#define INTO_PARTS(array) &(array)[0], &(array)[1], &(array)[2]

static GVariant *pack_table(const struct registry *registry, enum row_table table)
{
	GVariantBuilder rows = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" ROW));
	struct counted_row *row;
	GHashTableIter each;

	for (g_hash_table_iter_init(&each, registry->rows[table]);
	     g_hash_table_iter_next(&each, NULL, (void **)&row);)
		g_variant_builder_add(&rows, "(^aytuttt)", row->key, row->parent_id, row->absences,
				      PARTS(row->bill_uj));
	return g_variant_new(TABLE, table, registry->is_followed[table], &rows);
}

static void unpack_table(struct registry *registry, GVariant *packed)
{
	g_autoptr(GVariantIter) rows = NULL;
	struct counted_row saved = { 0 };
	gboolean is_followed;
	unsigned int table;

	g_variant_get(packed, TABLE, &table, &is_followed, &rows);
	if (table >= NR_ROW_TABLES || !registry_needs(registry, table))
		return;
	registry->is_followed[table] = is_followed;
	while (g_variant_iter_next(rows, "(^aytuttt)", &saved.key, &saved.parent_id,
				   &saved.absences, INTO_PARTS(saved.bill_uj))) {
		struct counted_row *row = registry_row(registry, table, saved.key);

		row->parent_id = saved.parent_id;
		row->absences = saved.absences;
		memcpy(row->bill_uj, saved.bill_uj, sizeof(row->bill_uj));
		g_free(saved.key);
	}
}

static GVariant *pack_set(const struct series_set *set, unsigned int per)
{
	GVariantBuilder all = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SERIES));
	struct series *series;
	GHashTableIter each;

	for (g_hash_table_iter_init(&each, set->by_labels);
	     g_hash_table_iter_next(&each, NULL, (void **)&series);)
		if (series->state != SERIES_UNLISTED || series->recent_uj)
			g_variant_builder_add(&all, SERIES, series->labels, series->rank,
					      series->state, PARTS(series->counted_uj),
					      PARTS(series->opening_uj), series->recent_uj,
					      series->listed_ns, series->grown_ns,
					      series->lived_ns);
	return g_variant_new(SET, per, set->committed_ns, PARTS(set->known_ns), &all);
}

/* One line that Prometheus cannot read loses the whole page, and "other" must never be freed. */
static bool is_sound(const struct series *saved, const struct series_set *set)
{
	const char *brace = strchr(saved->labels, '{');

	if (saved->rank > SERIES_PERMANENT || saved->state > SERIES_LEAVING ||
	    !isfinite(saved->recent_uj) || saved->recent_uj < 0)
		return false;
	if (!set->other)
		return saved->rank == SERIES_PERMANENT && brace && labels_are_valid(brace + 1);
	return labels_are_valid(saved->labels) &&
	       (saved->rank == SERIES_PERMANENT || strcmp(saved->labels, set->other->labels) != 0);
}

static bool unpack_set(struct registry *registry, GVariant *packed)
{
	g_autoptr(GVariantIter) all = NULL;
	struct series saved = { 0 };
	struct series_set *set;
	unsigned int per;

	g_variant_get_child(packed, 0, "u", &per);
	if (per >= NR_SERIES_SETS || !registry_has_set(registry, per))
		return true;
	set = &registry->sets[per];
	g_variant_get(packed, SET, NULL, &set->committed_ns, INTO_PARTS(set->known_ns), &all);
	while (g_variant_iter_next(all, SERIES, &saved.labels, &saved.rank, &saved.state,
				   INTO_PARTS(saved.counted_uj), INTO_PARTS(saved.opening_uj),
				   &saved.recent_uj, &saved.listed_ns, &saved.grown_ns,
				   &saved.lived_ns)) {
		struct series *series;

		if (!is_sound(&saved, set)) {
			g_free(saved.labels);
			return false;
		}
		series = series_set_get(set, saved.labels, saved.rank);
		saved.labels = series->labels;
		*series = saved;
	}
	return true;
}

GBytes *state_pack(const struct registry *registry, const struct audience *audience)
{
	GVariantBuilder scrapers = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SCRAPER));
	GVariantBuilder tables = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" TABLE));
	GVariantBuilder sets = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SET));
	g_autoptr(GVariant) state = NULL;
	size_t bytes;
	char *file;

	for (size_t i = 0; i < MAX_SCRAPERS; i++)
		if (audience->scrapers[i].served_ns)
			g_variant_builder_add(&scrapers, SCRAPER, audience->scrapers[i].id,
					      audience->scrapers[i].served_ns);
	for (enum row_table table = 0; table < NR_ROW_TABLES; table++)
		g_variant_builder_add_value(&tables, pack_table(registry, table));
	for (unsigned int per = 0; per < NR_SERIES_SETS; per++)
		if (registry_has_set(registry, per))
			g_variant_builder_add_value(&sets, pack_set(&registry->sets[per], per));
	state = g_variant_ref_sink(g_variant_new(STATE, registry->loaded_ns, registry->next_exit,
						 audience->seen_ns, &scrapers, &tables, &sets));
	bytes = strlen(HEADER) + g_variant_get_size(state);
	file = g_malloc(bytes);
	g_variant_store(state, stpcpy(file, HEADER));
	return g_bytes_new_take(file, bytes);
}

static bool begins_with(GBytes *bytes, const char *text)
{
	return g_bytes_get_size(bytes) >= strlen(text) &&
	       !memcmp(g_bytes_get_data(bytes, NULL), text, strlen(text));
}

const char *state_unpack(struct registry *registry, struct audience *audience, GBytes *bytes,
			 uint64_t now_ns)
{
	g_autoptr(GVariantIter) scrapers = NULL;
	g_autoptr(GVariantIter) tables = NULL;
	g_autoptr(GVariantIter) sets = NULL;
	g_autoptr(GVariant) state = NULL;
	g_autoptr(GBytes) body = NULL;
	struct scraper scraper;
	bool is_whole = true;
	GVariant *packed;

	if (!begins_with(bytes, HEADER))
		return begins_with(bytes, FORMAT_NAME) ? "it is from a newer version" :
							 "it is not the exporter's state";
	body = g_bytes_new_from_bytes(bytes, strlen(HEADER),
				      g_bytes_get_size(bytes) - strlen(HEADER));
	state = g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(STATE), body, FALSE));
	if (!g_variant_is_normal_form(state))
		return "it is damaged";
	g_variant_get(state, STATE, &registry->loaded_ns, &registry->next_exit, &audience->seen_ns,
		      &scrapers, &tables, &sets);
	while (g_variant_iter_next(scrapers, SCRAPER, &scraper.id, &scraper.served_ns))
		audience_note(audience, scraper.id, scraper.served_ns);
	while (g_variant_iter_loop(tables, "*", &packed))
		unpack_table(registry, packed);
	while (g_variant_iter_loop(sets, "*", &packed))
		is_whole &= unpack_set(registry, packed);
	if (!is_whole) {
		registry_clear(registry);
		registry_init(registry, registry->config);
		*audience = (struct audience){ 0 };
		return "it is damaged";
	}
	/* The clock has started again, so the machine has. */
	if (MAX(registry->sets[PER_MACHINE].committed_ns, audience->seen_ns) > now_ns) {
		registry_reset(registry, GERYON_UNKNOWN);
		*audience = (struct audience){ 0 };
	}
	return NULL;
}
