// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module's rows are not counters of anything that an operator names. A unit has many cgroups,
 * and a row that finds no room is folded into another. So each row is remembered, and only what it
 * has gained is passed on to the series that it belongs to.
 *
 * With nothing remembered, groups start from zero. Prometheus takes any fall for a restart from
 * zero and any rise for new energy, so no other figure is safe without knowing what it last got.
 */
#include <inttypes.h>
#include <string.h>

#include "registry.h"

#define KEY_BYTES 64
#define KEY_OF_KIND "kind %d"
/* More than the module allows. It ends a loop in a damaged state file. */
#define MAX_CGROUP_DEPTH 256
/* A process leaves the live list a moment before it has an exit record. */
#define PROCESS_ABSENCES 3

static const enum row_table table_of[NR_SERIES_SETS] = {
	[PER_CGROUP] = ROWS_OF_CGROUPS,	   [PER_UNIT] = ROWS_OF_CGROUPS,
	[PER_CONTAINER] = ROWS_OF_CGROUPS, [PER_POD] = ROWS_OF_CGROUPS,
	[PER_USER] = ROWS_OF_USERS,	   [PER_PROGRAM] = ROWS_OF_NAMES,
	[PER_PROCESS] = ROWS_OF_PROCESSES, [PER_MACHINE] = ROWS_OF_MACHINE,
};

static void bind_row(struct counted_row *row, unsigned int per, struct series *series)
{
	if (row->series[per])
		row->series[per]->rows--;
	row->series[per] = series;
	if (series)
		series->rows++;
}

static void unbind_row(struct counted_row *row)
{
	for (unsigned int per = 0; per < NR_SERIES_SETS; per++)
		bind_row(row, per, NULL);
}

static void row_free(void *pointer)
{
	struct counted_row *row = pointer;

	unbind_row(row);
	g_free(row->key);
	g_free(row);
}

void registry_init(struct registry *registry, const struct exporter_config *config)
{
	*registry = (struct registry){ config, .loaded_ns = GERYON_UNKNOWN };
	for (size_t table = 0; table < NR_ROW_TABLES; table++)
		registry->rows[table] =
			g_hash_table_new_full(g_str_hash, g_str_equal, NULL, row_free);
	for (unsigned int per = 0; per < NR_SERIES_SETS; per++)
		series_set_init(&registry->sets[per],
				per == PER_MACHINE ? NULL : labels_of_kind(per, "other"),
				config->max_series, config->linger_ns);
}

void registry_clear(struct registry *registry)
{
	for (size_t table = 0; table < NR_ROW_TABLES; table++)
		g_hash_table_unref(registry->rows[table]);
	for (unsigned int per = 0; per < NR_SERIES_SETS; per++)
		series_set_clear(&registry->sets[per]);
}

void registry_reset(struct registry *registry, uint64_t loaded_ns)
{
	registry_clear(registry);
	registry_init(registry, registry->config);
	registry->loaded_ns = loaded_ns;
	for (size_t table = 0; table < NR_ROW_TABLES; table++)
		registry->is_followed[table] = true;
}

bool registry_has_set(const struct registry *registry, unsigned int per)
{
	return per == PER_MACHINE || registry->config->breakdowns & 1U << per;
}

static bool feeds(const struct registry *registry, enum row_table table, unsigned int per)
{
	return table_of[per] == table && registry_has_set(registry, per);
}

bool registry_needs(const struct registry *registry, enum row_table table)
{
	for (unsigned int per = 0; per < NR_SERIES_SETS; per++)
		if (feeds(registry, table, per))
			return true;
	return false;
}

struct counted_row *registry_row(struct registry *registry, enum row_table table, const char *key)
{
	struct counted_row *row = g_hash_table_lookup(registry->rows[table], key);

	if (!row) {
		row = g_new0(struct counted_row, 1);
		row->key = g_strdup(key);
		row->parent_id = GERYON_UNKNOWN;
		g_hash_table_insert(registry->rows[table], row->key, row);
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

static struct counted_row *row_of_total(struct registry *registry, enum row_table table,
					const struct geryon_total *total)
{
	GHashTable *rows = registry->rows[table];
	char key[KEY_BYTES];
	struct counted_row *row = g_hash_table_lookup(rows, key_of_total(key, total)), *twin;

	if (row)
		return row;
	row = registry_row(registry, table, key);
	if (total->cgroup || total->kind != GERYON_ROW_KIND_ORDINARY)
		return row;
	/* The state may be from an exporter that took no notice of the id. */
	twin = g_hash_table_lookup(rows, key_without_id(key, total));
	if (twin && twin != row) {
		memcpy(row->bill_uj, twin->bill_uj, sizeof(row->bill_uj));
		g_hash_table_remove(rows, key);
	}
	return row;
}

/* Turns @bill_uj into what the row has gained. */
static void advance(struct counted_row *row, uint64_t *bill_uj)
{
	for (size_t part = 0; part < NR_BILL_PARTS; part++) {
		if (bill_uj[part] == GERYON_UNKNOWN)
			continue;
		bill_uj[part] -= MIN(bill_uj[part], row->bill_uj[part]);
		row->bill_uj[part] += bill_uj[part];
	}
}

/* Leaves in @bill_uj what a group's series is to count, and returns whether that is anything. */
static bool take_gain(const struct registry *registry, enum row_table table,
		      struct counted_row *row, uint64_t *bill_uj)
{
	bool has_gained = false;

	advance(row, bill_uj);
	for (size_t part = 0; part < NR_BILL_PARTS; part++) {
		if (bill_uj[part] == GERYON_UNKNOWN)
			continue;
		if (!registry->is_followed[table] && !registry->counts_history)
			bill_uj[part] = 0;
		has_gained |= bill_uj[part] != 0;
	}
	return has_gained;
}

static void read_bill(uint64_t *bill_uj, const struct geryon_task *figures)
{
	const unsigned int domains = GERYON_DEFAULT_DOMAINS;

	bill_uj[BILL_DYNAMIC] = geryon_task_energy_uj(figures, domains, GERYON_ESTIMATOR_ENERGY);
	bill_uj[BILL_STATIC] = geryon_task_static_uj(figures, domains);
	bill_uj[BILL_EXTERNAL] = geryon_task_energy_uj(figures, domains, GERYON_ESTIMATOR_EXTERNAL);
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

	for (size_t part = 0; heir && part < NR_BILL_PARTS; part++)
		heir->bill_uj[part] += row->bill_uj[part];
}

static void take_total(struct registry *registry, enum row_table table, struct counted_row *row,
		       const struct geryon_total *total)
{
	/* A name or a user ends by using nothing. */
	bool lives = total->kind != GERYON_ROW_KIND_ORDINARY || (total->cgroup && !total->removed);
	uint64_t bill_uj[NR_BILL_PARTS];

	read_bill(bill_uj, total->own);
	/* The module keeps thousands of ended rows, which must cost no labels and no series. */
	if (!take_gain(registry, table, row, bill_uj) && !lives) {
		unbind_row(row);
		return;
	}
	for (unsigned int per = 0; per < NR_BREAKDOWNS; per++) {
		struct series_set *set = &registry->sets[per];

		if (!feeds(registry, table, per))
			continue;
		if (!row->series[per]) {
			enum series_rank rank;
			char *labels =
				labels_of_total(per, total, registry->config->keep_units, &rank);

			bind_row(row, per, series_set_get(set, labels, rank));
		}
		series_set_add(set, row->series[per], bill_uj, lives);
	}
}

void registry_take_totals(struct registry *registry, enum row_table table,
			  struct geryon_total *const *totals)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	g_hash_table_foreach(registry->rows[table], count_absence, NULL);
	for (size_t i = 0; totals[i]; i++) {
		struct counted_row *row = row_of_total(registry, table, totals[i]);

		row->absences = 0;
		row->parent_id = totals[i]->parent_id;
		g_ptr_array_add(rows, row);
	}
	g_hash_table_foreach(registry->rows[table], fold_if_gone, registry->rows[table]);
	g_hash_table_foreach_remove(registry->rows[table], is_gone, GUINT_TO_POINTER(1));
	for (size_t i = 0; totals[i]; i++)
		take_total(registry, table, rows->pdata[i], totals[i]);
}

static void take_process(struct registry *registry, const struct geryon_task *process)
{
	struct series_set *set = &registry->sets[PER_PROCESS];
	char key[KEY_BYTES];
	struct counted_row *row =
		registry_row(registry, ROWS_OF_PROCESSES, key_of_id(key, process->id));
	uint64_t bill_uj[NR_BILL_PARTS];

	row->absences = 0;
	read_bill(bill_uj, process);
	take_gain(registry, ROWS_OF_PROCESSES, row, bill_uj);
	/* Its name may have changed. */
	bind_row(row, PER_PROCESS,
		 series_set_get(set, labels_of_process(process), SERIES_ORDINARY));
	series_set_add(set, row->series[PER_PROCESS], bill_uj, !process->exited);
}

void registry_take_processes(struct registry *registry, struct geryon_task *const *live,
			     struct geryon_task *const *exits)
{
	GHashTable *rows = registry->rows[ROWS_OF_PROCESSES];

	g_hash_table_foreach(rows, count_absence, NULL);
	for (; *live; live++)
		take_process(registry, *live);
	for (; *exits; exits++)
		take_process(registry, *exits);
	g_hash_table_foreach_remove(rows, is_gone, GUINT_TO_POINTER(PROCESS_ABSENCES));
}

void registry_add_to_figure(struct registry *registry, const char *name, const char *labels,
			    uint64_t gain)
{
	struct series_set *set = &registry->sets[PER_MACHINE];
	char *key = g_strconcat(name, "{", labels, NULL);
	const uint64_t bill_uj[NR_BILL_PARTS] = { gain };

	series_set_add(set, series_set_get(set, key, SERIES_PERMANENT), bill_uj, true);
}

void registry_take_figure(struct registry *registry, const char *name, const char *labels,
			  uint64_t value)
{
	g_autofree char *key = g_strconcat(name, "{", labels, NULL);
	uint64_t bill_uj[NR_BILL_PARTS] = { value };

	if (value == GERYON_UNKNOWN)
		return;
	advance(registry_row(registry, ROWS_OF_MACHINE, key), bill_uj);
	registry_add_to_figure(registry, name, labels, bill_uj[0]);
}

/* The machine's figures are the module's own, so they go on whether or not they were followed. */
void registry_commit(struct registry *registry, uint64_t now_ns, uint64_t had_ns)
{
	for (unsigned int per = 0; per < NR_SERIES_SETS; per++)
		if (registry_has_set(registry, per))
			series_set_commit(&registry->sets[per], now_ns, had_ns,
					  per == PER_MACHINE &&
						  !registry->is_followed[ROWS_OF_MACHINE]);
	for (size_t table = 0; table < NR_ROW_TABLES; table++)
		registry->is_followed[table] = registry_needs(registry, table);
}
