// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include <libsmartcols.h>

#include "report.h"

/* Holds any scaled figure, so that a continuous table's rows line up. */
#define CONTINUOUS_WIDTH 9
#define LABEL_WIDTH 14

static struct {
	bool json;
	bool csv;
	bool no_headings;
	const char *output;
} asked;

const struct command_option report_options[] = {
	{ "output", 'o', "COLUMNS", "columns to show, by commas; +COLUMNS adds them",
	  .value = &asked.output },
	{ "noheadings", 'n', NULL, "print no headings", .flag = &asked.no_headings },
	{ "json", 'J', NULL, "print JSON", .flag = &asked.json },
	{ "csv", 0, NULL, "print CSV", .flag = &asked.csv },
	{ 0 },
};

void report_add_column(struct report *report, const struct column *column)
{
	if (!g_ptr_array_find(report->columns, column, NULL))
		g_ptr_array_add(report->columns, (void *)column);
}

void report_add_columns(struct report *report, const struct column *columns, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	if (!names[0])
		usage_error("--output needs at least one column");
	for (char **name = names; *name; name++)
		report_add_column(report, column_require(columns, *name));
}

static void report_init_empty(struct report *report, enum report_format format)
{
	*report = (struct report){
		.format = format,
		.columns = g_ptr_array_new(),
		.headings = true,
		.members = json_object(),
	};
}

void report_init(struct report *report, const struct column *columns, const char *table_columns,
		 unsigned int flags)
{
	bool keeps_defaults = !asked.output || asked.output[0] == '+';

	if (asked.json && asked.csv)
		usage_error("--json and --csv exclude each other");
	report_init_empty(report, REPORT_TABLE);
	report->headings = !asked.no_headings;
	report->has_defaults = keeps_defaults;
	if (asked.json || asked.csv)
		report->format = asked.json ? REPORT_JSON : REPORT_CSV;

	if (keeps_defaults && report->format != REPORT_TABLE) {
		for (const struct column *column = columns; column->key; column++)
			if (!(column->flags & ~flags))
				report_add_column(report, column);
	} else if (keeps_defaults) {
		report_add_columns(report, columns, table_columns);
	}
	if (asked.output)
		report_add_columns(report, columns, asked.output + keeps_defaults);
}

void report_clear(struct report *report)
{
	g_ptr_array_unref(report->columns);
	json_decref(report->members);
}

static void *allocated(void *pointer)
{
	if (!pointer)
		errx(EXIT_FAILURE, "out of memory");
	return pointer;
}

static char *table_cell(const struct report *report, unsigned int index, void *row)
{
	const struct column *column = report->columns->pdata[index];
	g_autofree char *text = cell_for_table(column->type, column_get(column, row));

	if (!report->continuous || index + 1 == report->columns->len)
		return g_steal_pointer(&text);
	return g_strdup_printf(column->type == COLUMN_TEXT ? "%-*s" : "%*s",
			       MAX(CONTINUOUS_WIDTH, (int)strlen(column->heading)), text);
}

static void print_table(const struct report *report, void *const *rows, size_t count)
{
	struct libscols_table *table = allocated(scols_new_table());
	bool continued = report->continuous && report->printed;

	scols_table_enable_noheadings(table, !report->headings || continued);
	/* Fitting a narrow terminal would cut figures short, or drop columns. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	for (unsigned int i = 0; i < report->columns->len; i++) {
		const struct column *column = report->columns->pdata[i];

		allocated(scols_table_new_column(table, column->heading, 0,
						 column->type == COLUMN_TEXT ? 0 : SCOLS_FL_RIGHT));
	}
	for (size_t row = 0; row < count; row++) {
		struct libscols_line *line = allocated(scols_table_new_line(table, NULL));

		for (unsigned int i = 0; i < report->columns->len; i++)
			scols_line_refer_data(line, i, table_cell(report, i, rows[row]));
	}
	if (report->printed && !continued)
		putchar('\n');
	if (scols_print_table(table))
		errx(EXIT_FAILURE, "cannot print the table");
	scols_unref_table(table);
}

static void print_json(const struct report *report, const struct column *columns, const char *key,
		       void *const *rows, size_t count)
{
	json_auto_t *document = allocated(json_copy(report->members));
	json_t *array = allocated(json_array());

	json_object_set_new(document, key, array);
	for (size_t row = 0; row < count; row++) {
		json_t *object = allocated(row_to_json(columns, rows[row]));

		json_array_append_new(array, object);
		if (report->extend_json_row)
			report->extend_json_row(object, rows[row]);
	}
	summary_print_json(json_incref(document));
}

static void print_csv(const struct report *report, const struct column *columns, void *const *rows,
		      size_t count)
{
	g_autofree char *keys = column_keys(columns);

	if (report->headings && !report->printed)
		printf("%s\r\n", keys);
	for (size_t row = 0; row < count; row++)
		row_write_csv(stdout, columns, rows[row], "\r\n");
}

void report_print(struct report *report, const char *key, void *const *rows, size_t count)
{
	struct column *columns = g_new0(struct column, report->columns->len + 1);

	for (unsigned int i = 0; i < report->columns->len; i++)
		columns[i] = *(struct column *)report->columns->pdata[i];
	if (report->format == REPORT_TABLE)
		print_table(report, rows, count);
	else if (report->format == REPORT_JSON)
		print_json(report, columns, key, rows, count);
	else
		print_csv(report, columns, rows, count);
	g_free(columns);
	report->printed = true;
	flush_output();
}

void report_print_plain(enum report_format format, const struct column *columns, void *const *rows,
			size_t count)
{
	struct report report;

	report_init_empty(&report, format);
	for (const struct column *column = columns; column->key; column++)
		if (!column->flags)
			report_add_column(&report, column);
	report_print(&report, "rows", rows, count);
	report_clear(&report);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
}

json_t *json_rounded(double figure)
{
	/* Adding zero turns -0 into 0. */
	double rounded = round(figure * 1e6) / 1e6 + 0.0;

	return isfinite(rounded) ? json_real(rounded) : json_null();
}

void summary_print_json(json_t *document)
{
	if (!document || json_dumpf(document, stdout, JSON_FLAGS))
		err(EXIT_FAILURE, "cannot write the output");
	putchar('\n');
	json_decref(document);
	flush_output();
}

void summary_print_line(const char *label, const char *format, ...)
{
	va_list arguments;

	printf("%-*s", LABEL_WIDTH, label);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	flush_output();
}
