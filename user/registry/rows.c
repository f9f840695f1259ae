// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "quantity.h"
#include "rows.h"

#define KEY_BYTES 64
#define KEY_OF_KIND "kind %d"
/* More than the module allows. It ends a loop in a damaged state. */
#define MAX_CGROUP_DEPTH 256

GHashTable *counted_rows_new(GDestroyNotify free_row)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_row);
}

void counted_row_free(void *row)
{
	g_free(((struct counted_row *)row)->key);
	g_free(row);
}

struct counted_row *counted_row_get(GHashTable *rows, const char *key)
{
	struct counted_row *row = g_hash_table_lookup(rows, key);

	if (!row) {
		row = g_new0(struct counted_row, 1);
		row->key = g_strdup(key);
		row->parent_id = GERYON_UNKNOWN;
		g_hash_table_insert(rows, row->key, row);
	}
	return row;
}

static const char *key_of_id(char *room, uint64_t id)
{
	g_snprintf(room, KEY_BYTES, "%" PRIx64, id);
	return room;
}

/* A module that gives names and users no ids never folds them either. */
static const char *key_without_id(char *room, const struct geryon_total *total)
{
	if (!total->name)
		return key_of_id(room, total->uid);
	g_snprintf(room, KEY_BYTES, "name %s", total->name);
	return room;
}

static const char *key_of_total(char *room, const struct geryon_total *total)
{
	if (total->kind != GERYON_ROW_KIND_ORDINARY)
		g_snprintf(room, KEY_BYTES, KEY_OF_KIND, total->kind);
	else if (total->cgroup)
		key_of_id(room, total->id);
	else if (total->id != GERYON_UNKNOWN)
		g_snprintf(room, KEY_BYTES, "id %" PRIx64, total->id);
	else
		key_without_id(room, total);
	return room;
}

static struct counted_row *row_of_total(GHashTable *rows, const struct geryon_total *total)
{
	char key[KEY_BYTES];
	struct counted_row *row = g_hash_table_lookup(rows, key_of_total(key, total)), *twin;

	if (row)
		return row;
	row = counted_row_get(rows, key);
	if (total->cgroup || total->kind != GERYON_ROW_KIND_ORDINARY)
		return row;
	/* The state may be from an exporter that took no notice of the id. */
	twin = g_hash_table_lookup(rows, key_without_id(key, total));
	if (twin && twin != row) {
		memcpy(row->figures, twin->figures, sizeof(row->figures));
		g_hash_table_remove(rows, key);
	}
	return row;
}

struct counted_row *counted_row_of_id(GHashTable *rows, uint64_t id)
{
	char key[KEY_BYTES];

	return counted_row_get(rows, key_of_id(key, id));
}

void read_row_figures(uint64_t *figures, const struct geryon_task *task)
{
	const unsigned int domains = GERYON_DEFAULT_DOMAINS;

	figures[BILL_DYNAMIC] = geryon_task_energy_uj(task, domains, GERYON_ESTIMATOR_ENERGY);
	figures[BILL_STATIC] = geryon_task_static_uj(task, domains);
	figures[BILL_EXTERNAL] = geryon_task_energy_uj(task, domains, GERYON_ESTIMATOR_EXTERNAL);
	figures[ROW_CPU_US] =
		(uint64_t)(((unsigned __int128)task->cpu_ns_high << 64 | task->cpu_ns) / NS_PER_US);
}

void counted_row_advance(struct counted_row *row, uint64_t *figures)
{
	for (size_t part = 0; part < NR_ROW_FIGURES; part++) {
		if (figures[part] == GERYON_UNKNOWN)
			continue;
		figures[part] -= MIN(figures[part], row->figures[part]);
		row->figures[part] += figures[part];
	}
}

static void count_absence(void *key G_GNUC_UNUSED, void *row, void *unused G_GNUC_UNUSED)
{
	((struct counted_row *)row)->absences++;
}

static gboolean is_gone(void *key G_GNUC_UNUSED, void *row, void *absences)
{
	return ((struct counted_row *)row)->absences >= GPOINTER_TO_UINT(absences);
}

/* A cgroup's nearest ancestor that is still in the table; for a name or a user, "other". */
static struct counted_row *heir_of(struct counted_row *row, GHashTable *rows)
{
	char key[KEY_BYTES];

	for (int level = 0; row && row->absences && level < MAX_CGROUP_DEPTH; level++) {
		if (row->parent_id == GERYON_UNKNOWN)
			g_snprintf(key, KEY_BYTES, KEY_OF_KIND, GERYON_ROW_KIND_OTHER);
		else
			key_of_id(key, row->parent_id);
		row = g_hash_table_lookup(rows, key);
	}
	return row && !row->absences ? row : NULL;
}

/* A row that has left the table is now in its heir's figure, but is no new energy. */
static void fold_if_gone(void *key G_GNUC_UNUSED, void *value, void *rows)
{
	struct counted_row *row = value, *heir = row->absences ? heir_of(row, rows) : NULL;

	for (size_t part = 0; heir && part < NR_ROW_FIGURES; part++)
		heir->figures[part] += row->figures[part];
}

void counted_rows_mark_absent(GHashTable *rows)
{
	g_hash_table_foreach(rows, count_absence, NULL);
}

void counted_rows_drop_absent(GHashTable *rows, unsigned int absences)
{
	g_hash_table_foreach_remove(rows, is_gone, GUINT_TO_POINTER(absences));
}

GPtrArray *counted_rows_follow(GHashTable *rows, struct geryon_total *const *totals)
{
	GPtrArray *followed = g_ptr_array_new();

	counted_rows_mark_absent(rows);
	for (; *totals; totals++) {
		struct counted_row *row = row_of_total(rows, *totals);

		row->absences = 0;
		row->parent_id = (*totals)->parent_id;
		g_ptr_array_add(followed, row);
	}
	g_hash_table_foreach(rows, fold_if_gone, rows);
	counted_rows_drop_absent(rows, 1);
	return followed;
}
