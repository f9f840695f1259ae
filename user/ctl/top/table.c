// SPDX-License-Identifier: GPL-2.0-or-later
#include "names.h"
#include "top.h"

#define DEFAULT_SORT "power"

static const struct layout {
	const char *role;
	int width;
	unsigned int groupings; /* a bit for each */
} layouts[] = {
#define ONLY(grouping) (1U << BY_##grouping)
	{ "pid", 7, ONLY(PROCESS) | ONLY(THREAD) },
	{ "tid", 7, ONLY(THREAD) },
	{ "user", 8, ONLY(PROCESS) | ONLY(THREAD) },
	{ "runs", 7, ONLY(NAME) },
	{ "kind", 10, ONLY(UNIT) | ONLY(CONTAINER) },
	{ "%cpu", 6, ~0U },
	{ "cpu", 9, ONLY(PROCESS) | ONLY(NAME) | ONLY(USER) },
	{ "power", 9, ~0U },
	{ "energy", 10, ~0U },
	{ "gpu", 9, ~ONLY(THREAD) },
	{ "static", 9, ~(ONLY(PROCESS) | ONLY(THREAD)) },
	{ "name", 0, ~0U },
};

void top_table_init(struct top_table *table, enum grouping grouping, unsigned int domains)
{
	*table = (struct top_table){
		.sort = DEFAULT_SORT,
		.filter = g_string_new(NULL),
		.grouping = grouping,
		.shown = g_ptr_array_new(),
	};
	task_view_init(&table->view, domains);
}

static void drop_rows(struct top_table *table)
{
	if (table->rows)
		g_ptr_array_unref(table->rows);
	snapshot_clear(&table->before);
}

void top_table_clear(struct top_table *table)
{
	drop_rows(table);
	top_gpus_clear(table);
	snapshot_clear(&table->now);
	g_ptr_array_unref(table->shown);
	g_string_free(table->filter, TRUE);
	task_view_clear(&table->view);
}

static union cell get_title(void *row, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .text = task_row_title(row) };
}

static void add_column(struct top_table *table, const struct layout *layout)
{
	bool is_energy = !strcmp(layout->role, "energy");
	struct top_column *added = &table->columns[table->nr_columns++];

	added->role = layout->role;
	added->width = layout->width;
	if (!strcmp(layout->role, "gpu")) {
		added->column = top_gpu_column;
		return;
	}
	added->column = *column_find(task_columns,
				     is_energy ? estimator_name(table->estimator) : layout->role);
	if (added->column.type == COLUMN_WATTS)
		added->column.which = table->estimator;
	if (!strcmp(layout->role, "name"))
		added->column.get = get_title;
}

static int index_of(const struct top_table *table, const char *role)
{
	for (unsigned int i = 0; i < table->nr_columns; i++)
		if (!strcmp(table->columns[i].role, role))
			return (int)i;
	return -1;
}

static void choose_columns(struct top_table *table)
{
	table->nr_columns = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (layouts[i].groupings & (1U << table->grouping) &&
		    (table->gpus || strcmp(layouts[i].role, "gpu") != 0))
			add_column(table, &layouts[i]);
	if (index_of(table, table->sort) < 0)
		table->sort = DEFAULT_SORT;
	table->sort_index = index_of(table, table->sort);
}

static GRegex *regex_of_filter(const char *bytes)
{
	g_autofree char *text = g_utf8_make_valid(bytes, -1);
	g_autofree char *pattern = g_regex_escape_string(text, -1);

	return g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
}

static bool row_matches(const struct top_table *table, void *row, const GRegex *wanted)
{
	/* A filter too long to compile is in no name. */
	if (!wanted)
		return false;
	for (unsigned int i = 0; i < table->nr_columns; i++) {
		const struct column *column = &table->columns[i].column;

		if (column->type == COLUMN_TEXT &&
		    text_matches(wanted, column_get(column, row).text))
			return true;
	}
	return row_name_matches(wanted, row);
}

static int compare_rows(const void *slot_a, const void *slot_b, void *data)
{
	struct task_row *a = *(struct task_row *const *)slot_a;
	struct task_row *b = *(struct task_row *const *)slot_b;
	const struct top_table *table = data;
	int order = column_compare(&table->columns[table->sort_index].column, a, b, table->reverse);

	/* Most rows tie on power, and without RAPL all do. */
	if (!order)
		order = column_compare(&table->columns[index_of(table, "%cpu")].column, a, b,
				       false);
	if (!order)
		order = column_compare(&table->columns[index_of(table, "energy")].column, a, b,
				       false);
	return order;
}

void top_table_arrange(struct top_table *table)
{
	g_autoptr(GRegex) wanted = regex_of_filter(table->filter->str);

	choose_columns(table);
	g_ptr_array_set_size(table->shown, 0);
	for (unsigned int i = 0; i < table->rows->len; i++)
		if (!table->filter->len || row_matches(table, table->rows->pdata[i], wanted))
			g_ptr_array_add(table->shown, table->rows->pdata[i]);
	g_ptr_array_sort_with_data(table->shown, compare_rows, table);
}

int top_table_update(struct top_table *table, struct geryon *geryon, enum grouping grouping)
{
	bool continues = table->rows && grouping == table->grouping;
	struct snapshot latest;
	int error = snapshot_take(&latest, geryon, grouping);

	if (error) {
		snapshot_clear(&latest);
		return error;
	}
	drop_rows(table);
	table->before = table->now;
	table->now = latest;
	table->grouping = grouping;
	table->view.interval_ns = 0;
	top_gpus_update(table);
	table->rows = snapshot_rows(&table->view, &table->now, continues ? &table->before : NULL);
	return 0;
}

void top_table_move_sort(struct top_table *table, int places)
{
	int count = (int)table->nr_columns;

	table->sort = table->columns[((int)table->sort_index + places + count) % count].role;
}
