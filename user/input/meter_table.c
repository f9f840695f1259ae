// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * No heading of a meter's file is known in advance, so the table is found from its data: the
 * separator is the one under which the most cells are times and numbers, the model row is one of
 * the commonest shape, and the header is the last row of words above it.
 */
#include <err.h>
#include <string.h>

#include <csv.h>

#include "meter_file.h"

#define SEPARATORS "\t;|, "
#define SURVEYED_LINES 1000
#define MAX_LINES_IN_ROW 16
/* Spaces also split dates and units, which looks like more good cells. */
#define SPACE_HANDICAP 0.75

struct shape {
	unsigned int filled;
	unsigned int figures; /* cells that are times or numbers */
	unsigned int pattern; /* a hash of which they are */
	bool has_time;
};

struct surveyed_row {
	GPtrArray *cells;
	size_t line;
	struct shape shape;
};

static GPtrArray *new_cells(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

static void on_cell(void *bytes, size_t length, void *data)
{
	struct meter_table *table = data;

	if (length || table->separator != ' ')
		g_ptr_array_add(table->cells, g_strstrip(g_strndup(length ? bytes : "", length)));
}

static bool feed_line(struct meter_table *table, struct csv_parser *parser)
{
	GString *line = table->text.line;

	if (table->separator == ' ')
		g_strdelimit(line->str, "\t", ' ');
	return csv_parse(parser, line->str, line->len, on_cell, NULL, table) == line->len;
}

static bool has_odd_quotes(const char *text)
{
	bool odd = false;

	for (; (text = strchr(text, '"')); text++)
		odd = !odd;
	return odd;
}

/* A quoted cell may go on in the next lines, but a stray quote must not swallow them. */
static unsigned int count_continuations(struct text_file *text)
{
	g_autofree char *line = g_strdup(text->line->str);
	size_t line_number = text->line_number;
	long position = ftell(text->stream);
	unsigned int count = 0;

	for (unsigned int i = 1; i < MAX_LINES_IN_ROW && text_file_next_line(text); i++) {
		if (!strchr(text->line->str, '"'))
			continue;
		count = has_odd_quotes(text->line->str) ? i : 0;
		break;
	}
	fseek(text->stream, position, SEEK_SET);
	text->line_number = line_number;
	g_string_assign(text->line, line);
	return count;
}

static bool opens_quoted_cell(const char *line, char separator)
{
	const char *quote = strrchr(line, '"');

	return has_odd_quotes(line) && (quote == line || quote[-1] == separator);
}

/* With spaces between cells, "19.46 W" and "10:00:01 PM" are still one. */
static void rejoin_suffixes(GPtrArray *cells)
{
	for (unsigned int i = 1; i < cells->len; i++) {
		char *first = cells->pdata[i - 1], *second = cells->pdata[i];
		g_autofree char *joined = g_strconcat(first, " ", second, NULL);
		struct timestamp stamp;
		struct number number;

		if ((number_parse(first, &number) && meter_unit_find(second)) ||
		    (strchr(joined, ':') && (strchr(second, ':') || g_ascii_isalpha(*second)) &&
		     timestamp_parse(joined, &stamp)) ||
		    *second == '[' || *second == '(' || (i == 1 && !strcmp(first, "#"))) {
			cells->pdata[i - 1] = g_steal_pointer(&joined);
			g_free(first);
			g_ptr_array_remove_index(cells, i--);
		}
	}
}

static bool split_row(struct meter_table *table)
{
	struct text_file *text = &table->text;
	unsigned int continuations = 0;
	struct csv_parser parser;
	GPtrArray *cells = table->cells;

	g_ptr_array_set_size(cells, 0);
	if (!text_file_next_line(text))
		return false;
	table->position = text->line_number;
	if (opens_quoted_cell(text->line->str, table->separator))
		continuations = count_continuations(text);
	csv_init(&parser, 0);
	csv_set_delim(&parser, table->separator);
	while (feed_line(table, &parser) && continuations--)
		text_file_next_line(text);
	csv_fini(&parser, on_cell, NULL, table);
	csv_free(&parser);
	while (cells->len && !*cell_at(cells, cells->len - 1))
		g_ptr_array_set_size(cells, (int)cells->len - 1);
	if (table->separator == ' ' && cells->len <= METER_TABLE_MAX_COLUMNS)
		rejoin_suffixes(cells);
	return true;
}

static struct shape shape_of(const GPtrArray *cells)
{
	struct shape shape = { 0 };

	for (unsigned int i = 0; i < cells->len; i++) {
		struct timestamp stamp, end;
		struct number number;
		bool is_time = timestamp_parse(cells->pdata[i], &stamp) ||
			       timestamp_parse_range(cells->pdata[i], &stamp, &end);

		shape.filled += !!*cell_at(cells, i);
		shape.has_time |= is_time;
		if (is_time || number_parse_money(cells->pdata[i], &number)) {
			shape.figures++;
			shape.pattern = shape.pattern * 33 + i + 1;
		}
	}
	return shape;
}

static bool is_data(const struct shape *shape)
{
	return shape->has_time && shape->figures >= 2;
}

static void clear_row(void *row)
{
	g_ptr_array_unref(((struct surveyed_row *)row)->cells);
}

static GArray *survey(struct meter_table *table, double *merit)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct surveyed_row));

	g_array_set_clear_func(rows, clear_row);
	*merit = 0;
	text_file_rewind(&table->text);
	while (table->text.line_number < SURVEYED_LINES && split_row(table)) {
		struct surveyed_row row = { table->cells, table->text.line_number, { 0 } };

		if (!row.cells->len || row.cells->len > METER_TABLE_MAX_COLUMNS)
			continue;
		row.shape = shape_of(row.cells);
		if (is_data(&row.shape))
			*merit += (double)row.shape.figures / row.shape.filled;
		g_array_append_val(rows, row);
		table->cells = new_cells();
	}
	if (table->separator == ' ')
		*merit *= SPACE_HANDICAP;
	return rows;
}

static const struct surveyed_row *find_model(const GArray *rows)
{
	const struct surveyed_row *all = (void *)rows->data, *model = NULL;
	unsigned int most = 0;

	for (unsigned int i = 0; i < rows->len; i++) {
		unsigned int count = 0;

		for (unsigned int j = i; is_data(&all[i].shape) && j < rows->len; j++)
			count += all[j].shape.pattern == all[i].shape.pattern;
		if (count > most ||
		    (count && count == most && all[i].shape.figures > model->shape.figures)) {
			most = count;
			model = &all[i];
		}
	}
	return model;
}

static bool is_row_of_units(const GPtrArray *cells)
{
	static const char *const words[] = { "time", "date", "zeit", "stamp", NULL };
	bool has_unit = false;

	for (unsigned int i = 0; i < cells->len; i++) {
		g_autofree char *cell = g_ascii_strdown(cells->pdata[i], -1);

		for (const char *const *word = words; *word; word++)
			if (strstr(cell, *word))
				return false;
		has_unit |= *cell == '[' || *cell == '(' || strlen(cell) <= 3;
	}
	return has_unit;
}

static void add_headings(struct meter_table *table, const GPtrArray *cells)
{
	for (unsigned int i = 0; i < cells->len; i++) {
		const char *cell = cell_at(cells, i);
		char *above;

		if (i == table->headings->len)
			g_ptr_array_add(table->headings, g_strdup(""));
		above = table->headings->pdata[i];
		cell += i ? 0 : strspn(cell, "# ");
		table->headings->pdata[i] = g_strstrip(g_strconcat(above, " ", cell, NULL));
		g_free(above);
	}
}

/* Headings can be numbers, such as those of outlets, but not all of them. */
static bool may_be_header(const struct surveyed_row *row, const struct surveyed_row *model)
{
	const char *first = cell_at(row->cells, 0);

	if (row->shape.figures == row->shape.filled || is_data(&row->shape) ||
	    g_ascii_isdigit(*first))
		return false;
	return row->cells->len >= model->shape.figures ||
	       (row->cells->len > 1 && !row->shape.figures && heading_has_word(first, "time*"));
}

/* A decimal comma in a file of commas would put every later column under the wrong heading. */
static void refuse_split_cells(const struct meter_table *table, const struct surveyed_row *model)
{
	struct number number;

	if (number_parse(cell_at(model->cells, table->headings->len), &number))
		errx(EXIT_FAILURE,
		     "%s, line %zu: %u fields, but the header has %u; name every column, and quote any field that holds the separator",
		     table->text.name, model->line, model->cells->len, table->headings->len);
}

static void adopt_layout(struct meter_table *table, const GArray *rows)
{
	const struct surveyed_row *first = (void *)rows->data, *model = find_model(rows);
	const struct surveyed_row *header = NULL, *names = NULL;

	table->model = g_ptr_array_ref(model->cells);
	for (const struct surveyed_row *row = first; row < model; row++) {
		/* A comment between the header and the data has another width. */
		if (!may_be_header(row, model) ||
		    (header && header->cells->len == model->cells->len &&
		     row->cells->len != model->cells->len && !is_row_of_units(row->cells)))
			continue;
		names = header == row - 1 && is_row_of_units(row->cells) ? header : NULL;
		header = row;
	}
	if (names)
		add_headings(table, names->cells);
	if (header) {
		add_headings(table, header->cells);
		table->header_lines = header->line;
		refuse_split_cells(table, model);
	}
}

static void find_layout(struct meter_table *table)
{
	g_autoptr(GArray) best = NULL;
	char best_separator = 0;
	double best_merit = 0;

	for (const char *separator = SEPARATORS; *separator; separator++) {
		g_autoptr(GArray) rows = NULL;
		double merit;

		table->separator = *separator;
		rows = survey(table, &merit);
		if (merit <= best_merit)
			continue;
		g_clear_pointer(&best, g_array_unref);
		best = g_steal_pointer(&rows);
		best_merit = merit;
		best_separator = *separator;
	}
	if (!best)
		errx(EXIT_FAILURE,
		     "%s has no readings: none of its first %d lines holds both a time and a number",
		     table->text.name, SURVEYED_LINES);
	table->separator = best_separator;
	adopt_layout(table, best);
}

void meter_table_open(struct meter_table *table, const char *path)
{
	*table = (struct meter_table){ .headings = new_cells(), .cells = new_cells() };
	text_file_open(&table->text, path);
	table->is_json = meter_json_is_at(table->text.stream);
	text_file_rewind(&table->text);
	if (table->is_json)
		meter_json_find_layout(table);
	else
		find_layout(table);
	while (table->headings->len < table->model->len)
		g_ptr_array_add(table->headings, g_strdup(""));
	text_file_rewind(&table->text);
	table->position = 0;
}

void meter_table_close(struct meter_table *table)
{
	text_file_close(&table->text);
	g_ptr_array_unref(table->headings);
	g_ptr_array_unref(table->model);
	g_ptr_array_unref(table->cells);
}

bool meter_table_next(struct meter_table *table)
{
	if (table->is_json)
		return meter_json_next(table);
	while (split_row(table))
		if (table->cells->len && table->position > table->header_lines)
			return true;
	return false;
}
