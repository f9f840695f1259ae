// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A line with the version, the MD5 of the rest, and then a GVariant. Version 1 has no digest, and
 * fewer members. It is for one machine, until that restarts.
 */
#include <math.h>
#include <string.h>

#include "each.h"
#include "state.h"

#define FORMAT_NAME "geryon-exporter state "
#define HEADER FORMAT_NAME "2\n" /* 24 bytes, so that the rest is aligned */
#define DIGEST_BYTES 16

#define SCRAPER "(ttt)"
#define AUDIENCE "(tttttta" SCRAPER ")"
/* Rows are many, so a table is two flat arrays: the keys, each with its NUL, and the figures. */
#define ROW "(ttttt)"
#define TABLE "(ub@ay@a" ROW ")"
#define SERIES "(suuttttttdttt)"
#define SET "(utttta" SERIES ")"
#define HELD "(sttt)"
#define OVERFLOW "(utta" HELD ")"
#define TABLE_TYPE "(ubaya" ROW ")"
#define STATE "(tt" AUDIENCE "a" TABLE_TYPE "a" SET "a" OVERFLOW ")"

#define HEADER_1 FORMAT_NAME "1\n"
#define ROW_1 "(aytuttt)"
#define STATE_1 "(ttta(tt)a(uba" ROW_1 ")a" SET ")"

G_STATIC_ASSERT(NR_BILL_PARTS == 3);
#define PARTS(array) (array)[0], (array)[1], (array)[2]
#define INTO_PARTS(array) &(array)[0], &(array)[1], &(array)[2]

struct saved_row {
	uint64_t parent_id;
	uint64_t absences;
	uint64_t bill_uj[NR_BILL_PARTS];
};

static GVariant *pack_table(const struct registry *registry, enum row_table table)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct saved_row));
	g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, 1);
	struct counted_row *row;

	for_each_value(each, registry->rows[table], row) {
		struct saved_row saved = { row->parent_id, row->absences, { PARTS(row->figures) } };

		g_array_append_vals(keys, row->key, strlen(row->key) + 1);
		g_array_append_val(rows, saved);
	}
	return g_variant_new(
		TABLE, table, registry->is_followed[table],
		g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, keys->data, keys->len, 1),
		g_variant_new_fixed_array(G_VARIANT_TYPE(ROW), rows->data, rows->len,
					  sizeof(struct saved_row)));
}

/* Returns whether the table is wanted. */
static bool restore_table(struct registry *registry, unsigned int table, bool is_followed)
{
	if (table >= NR_ROW_TABLES || !registry_needs(registry, table))
		return false;
	registry->is_followed[table] = is_followed;
	return true;
}

static void restore_row(struct registry *registry, enum row_table table, const char *key,
			const struct saved_row *saved)
{
	struct counted_row *row = counted_row_get(registry->rows[table], key);

	row->parent_id = saved->parent_id;
	row->absences = saved->absences;
	memcpy(row->figures, saved->bill_uj, sizeof(saved->bill_uj));
}

static bool unpack_table(struct registry *registry, GVariant *packed)
{
	g_autoptr(GVariant) packed_keys = NULL;
	g_autoptr(GVariant) packed_rows = NULL;
	const struct saved_row *rows;
	size_t key_bytes, count;
	gboolean is_followed;
	unsigned int table;
	const char *keys;

	g_variant_get(packed, TABLE, &table, &is_followed, &packed_keys, &packed_rows);
	if (!restore_table(registry, table, is_followed))
		return true;
	keys = g_variant_get_fixed_array(packed_keys, &key_bytes, 1);
	rows = g_variant_get_fixed_array(packed_rows, &count, sizeof(*rows));
	for (size_t i = 0, at = 0; i < count; i++, at += strlen(keys + at) + 1) {
		if (at == key_bytes || keys[key_bytes - 1])
			return false;
		restore_row(registry, table, keys + at, &rows[i]);
	}
	return true;
}

static void unpack_table_1(struct registry *registry, GVariant *packed)
{
	g_autoptr(GVariantIter) rows = NULL;
	unsigned int table, absences;
	struct saved_row saved;
	gboolean is_followed;
	const char *key;

	g_variant_get(packed, "(uba" ROW_1 ")", &table, &is_followed, &rows);
	if (!restore_table(registry, table, is_followed))
		return;
	while (g_variant_iter_next(rows, "(^&aytuttt)", &key, &saved.parent_id, &absences,
				   INTO_PARTS(saved.bill_uj))) {
		saved.absences = absences;
		restore_row(registry, table, key, &saved);
	}
}

static void pad(GString *container, size_t alignment)
{
	while (container->len % alignment)
		g_string_append_c(container, '\0');
}

/* Ends the container that began at @start with its members' ends, in the least width that does. */
static void frame(GString *container, size_t start, const size_t *ends, size_t count)
{
	size_t width = 1;

	while ((container->len - start + count * width) >> 8 * width)
		width *= 2;
	for (size_t i = 0; i < count; i++)
		for (size_t byte = 0; byte < width; byte++)
			g_string_append_c(container, (char)(ends[i] >> 8 * byte));
}

/* A SERIES, laid out as GVariant's specification says. Its builder took most of a scrape. */
static void append_series(GString *array, const struct series *series)
{
	const uint32_t kinds[] = { series->rank, series->state };
	const struct {
		uint64_t counted_uj[NR_BILL_PARTS], opening_uj[NR_BILL_PARTS];
		double recent_uj;
		uint64_t listed_ns, grown_ns, lived_ns;
	} figures = { { PARTS(series->counted_uj) },
		      { PARTS(series->opening_uj) },
		      series->recent_uj,
		      series->listed_ns,
		      series->grown_ns,
		      series->lived_ns };
	size_t start = array->len, labels_end = strlen(series->labels) + 1;

	g_string_append_len(array, series->labels, (gssize)labels_end);
	pad(array, sizeof(uint32_t));
	g_string_append_len(array, (const char *)kinds, sizeof(kinds));
	pad(array, sizeof(uint64_t));
	g_string_append_len(array, (const char *)&figures, sizeof(figures));
	frame(array, start, &labels_end, 1);
}

static GVariant *pack_set(const struct series_set *set, unsigned int per)
{
	size_t *ends = g_new(size_t, g_hash_table_size(set->by_labels));
	GString *array = g_string_new(NULL);
	g_autoptr(GBytes) bytes = NULL;
	struct series *series;
	size_t count = 0;

	for_each_value(each, set->by_labels, series) {
		if (series->state == SERIES_UNLISTED && !series->recent_uj &&
		    !series_is_holding(series))
			continue;
		pad(array, sizeof(uint64_t));
		append_series(array, series);
		ends[count++] = array->len;
	}
	frame(array, 0, ends, count);
	g_free(ends);
	bytes = g_string_free_to_bytes(array);
	return g_variant_new("(utttt@*)", per, set->committed_ns, PARTS(set->known_ns),
			     g_variant_new_from_bytes(G_VARIANT_TYPE("a" SERIES), bytes, TRUE));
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

static GVariant *pack_overflow(const struct series_set *set, unsigned int per)
{
	GVariantBuilder held = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" HELD));
	struct series *series;

	for_each_value(each, set->by_labels, series)
		if (series_is_holding(series))
			g_variant_builder_add(&held, HELD, series->labels, PARTS(series->held_uj));
	return g_variant_new(OVERFLOW, per, set->evictions, set->overflow_uj, &held);
}

static bool unpack_overflow(struct registry *registry, GVariant *packed)
{
	g_autoptr(GVariantIter) held = NULL;
	uint64_t held_uj[NR_BILL_PARTS];
	struct series_set *set;
	const char *labels;
	unsigned int per;

	g_variant_get_child(packed, 0, "u", &per);
	if (per >= NR_SERIES_SETS || per == PER_MACHINE || !registry_has_set(registry, per))
		return true;
	set = &registry->sets[per];
	g_variant_get(packed, OVERFLOW, NULL, &set->evictions, &set->overflow_uj, &held);
	while (g_variant_iter_next(held, "(&sttt)", &labels, INTO_PARTS(held_uj))) {
		struct series *series = g_hash_table_lookup(set->by_labels, labels);

		if (!series)
			return false;
		memcpy(series->held_uj, held_uj, sizeof(held_uj));
	}
	return true;
}

static GVariant *pack_audience(const struct audience *audience)
{
	GVariantBuilder scrapers = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SCRAPER));

	for (size_t i = 0; i < MAX_SCRAPERS; i++) {
		const struct scraper *each = &audience->scrapers[i];

		if (each->served_ns)
			g_variant_builder_add(&scrapers, SCRAPER, each->id, each->served_ns,
					      each->had_ns);
	}
	return g_variant_new(AUDIENCE, audience->lineage, audience->reviewed_ns, audience->seen_ns,
			     audience->textfile_seen_ns, audience->had_ns, audience->plain_ns,
			     &scrapers);
}

static void unpack_audience(struct audience *audience, GVariant *packed)
{
	g_autoptr(GVariantIter) scrapers = NULL;
	struct scraper each;

	g_variant_get(packed, AUDIENCE, &audience->lineage, &audience->reviewed_ns,
		      &audience->seen_ns, &audience->textfile_seen_ns, &audience->had_ns,
		      &audience->plain_ns, &scrapers);
	while (g_variant_iter_next(scrapers, SCRAPER, &each.id, &each.served_ns, &each.had_ns))
		audience_note(audience, each);
}

static void digest_of(const void *body, size_t bytes, void *digest)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
	size_t digest_bytes = DIGEST_BYTES;

	g_checksum_update(checksum, body, (gssize)bytes);
	g_checksum_get_digest(checksum, digest, &digest_bytes);
}

GBytes *state_pack(const struct registry *registry, const struct audience *audience)
{
	GVariantBuilder tables = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" TABLE_TYPE));
	GVariantBuilder sets = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SET));
	GVariantBuilder overflows = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" OVERFLOW));
	g_autoptr(GVariant) state = NULL;
	char *file, *digest;
	size_t bytes;

	for (enum row_table table = 0; table < NR_ROW_TABLES; table++)
		g_variant_builder_add_value(&tables, pack_table(registry, table));
	for (unsigned int per = 0; per < NR_SERIES_SETS; per++) {
		if (!registry_has_set(registry, per))
			continue;
		g_variant_builder_add_value(&sets, pack_set(&registry->sets[per], per));
		g_variant_builder_add_value(&overflows, pack_overflow(&registry->sets[per], per));
	}
	state = g_variant_ref_sink(g_variant_new("(tt@ra*a*a*)", registry->loaded_ns,
						 registry->next_exit, pack_audience(audience),
						 &tables, &sets, &overflows));
	bytes = strlen(HEADER) + DIGEST_BYTES + g_variant_get_size(state);
	file = g_malloc(bytes);
	digest = stpcpy(file, HEADER);
	g_variant_store(state, digest + DIGEST_BYTES);
	digest_of(digest + DIGEST_BYTES, g_variant_get_size(state), digest);
	return g_bytes_new_take(file, bytes);
}

static bool begins_with(GBytes *bytes, const char *text)
{
	return g_bytes_get_size(bytes) >= strlen(text) &&
	       !memcmp(g_bytes_get_data(bytes, NULL), text, strlen(text));
}

/* What follows @offset, or NULL if that is not of @type. */
static GVariant *body_of(GBytes *bytes, size_t offset, const char *type)
{
	g_autoptr(GBytes) body =
		g_bytes_new_from_bytes(bytes, offset, g_bytes_get_size(bytes) - offset);
	g_autoptr(GVariant) state =
		g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), body, FALSE));

	return g_variant_is_normal_form(state) ? g_steal_pointer(&state) : NULL;
}

static bool has_its_digest(GBytes *bytes)
{
	size_t length, offset = strlen(HEADER) + DIGEST_BYTES;
	const char *file = g_bytes_get_data(bytes, &length);
	char digest[DIGEST_BYTES];

	if (length < offset)
		return false;
	digest_of(file + offset, length - offset, digest);
	return !memcmp(digest, file + strlen(HEADER), DIGEST_BYTES);
}

static bool unpack_version_2(struct registry *registry, struct audience *audience, GBytes *bytes)
{
	g_autoptr(GVariant) state =
		has_its_digest(bytes) ? body_of(bytes, strlen(HEADER) + DIGEST_BYTES, STATE) : NULL;
	g_autoptr(GVariantIter) overflows = NULL;
	g_autoptr(GVariantIter) tables = NULL;
	g_autoptr(GVariantIter) sets = NULL;
	g_autoptr(GVariant) times = NULL;
	bool is_whole = true;
	GVariant *packed;

	if (!state)
		return false;
	g_variant_get(state, "(tt@ra*a*a*)", &registry->loaded_ns, &registry->next_exit, &times,
		      &tables, &sets, &overflows);
	unpack_audience(audience, times);
	while (g_variant_iter_loop(tables, "*", &packed))
		is_whole &= unpack_table(registry, packed);
	while (g_variant_iter_loop(sets, "*", &packed))
		is_whole &= unpack_set(registry, packed);
	while (g_variant_iter_loop(overflows, "*", &packed))
		is_whole &= unpack_overflow(registry, packed);
	return is_whole;
}

static bool unpack_version_1(struct registry *registry, struct audience *audience, GBytes *bytes)
{
	g_autoptr(GVariant) state = body_of(bytes, strlen(HEADER_1), STATE_1);
	g_autoptr(GVariantIter) scrapers = NULL;
	g_autoptr(GVariantIter) tables = NULL;
	g_autoptr(GVariantIter) sets = NULL;
	struct scraper scraper = { 0 };
	bool is_whole = true;
	GVariant *packed;

	if (!state)
		return false;
	g_variant_get(state, STATE_1, &registry->loaded_ns, &registry->next_exit,
		      &audience->seen_ns, &scrapers, &tables, &sets);
	while (g_variant_iter_next(scrapers, "(tt)", &scraper.id, &scraper.served_ns))
		audience_note(audience, scraper);
	while (g_variant_iter_loop(tables, "*", &packed))
		unpack_table_1(registry, packed);
	while (g_variant_iter_loop(sets, "*", &packed))
		is_whole &= unpack_set(registry, packed);
	return is_whole;
}

void state_forget(struct registry *registry, struct audience *audience)
{
	registry_clear(registry);
	registry_init(registry, registry->config);
	*audience = (struct audience){ 0 };
}

const char *state_unpack(struct registry *registry, struct audience *audience, GBytes *bytes,
			 uint64_t now_ns)
{
	bool is_whole;

	if (begins_with(bytes, HEADER))
		is_whole = unpack_version_2(registry, audience, bytes);
	else if (begins_with(bytes, HEADER_1))
		is_whole = unpack_version_1(registry, audience, bytes);
	else
		return begins_with(bytes, FORMAT_NAME) ? "it is from a newer version" :
							 "it is not the exporter's state";
	/* If the clock has started again, the machine has. */
	if (!is_whole || registry->sets[PER_MACHINE].committed_ns > now_ns ||
	    MAX(audience->reviewed_ns, audience->seen_ns) > now_ns)
		state_forget(registry, audience);
	return is_whole ? NULL : "it is damaged";
}
