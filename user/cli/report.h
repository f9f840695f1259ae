/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows on standard output, in the format and with the columns that the options ask for. */
#ifndef GERYON_CLI_REPORT_H
#define GERYON_CLI_REPORT_H

#include <glib.h>
#include <jansson.h>

#include "column.h"
#include "command.h"

enum report_format {
	REPORT_TABLE,
	REPORT_JSON,
	REPORT_CSV,
};

struct report {
	enum report_format format;
	GPtrArray *columns;
	bool headings;
	bool has_defaults; /* --output did not replace the default columns */
	bool printed;
	bool continuous; /* a table printed again goes on under the first headings */
	json_t *members; /* what the JSON document has beside the rows */
	void (*extend_json_row)(json_t *object, void *row); /* for what no column can hold */
};

extern const struct command_option report_options[];

/*
 * Exits with a usage error if the options are wrong. By default a table has @table_columns,
 * a comma-separated list, and scripts get each column whose flags are all among @flags.
 */
void report_init(struct report *report, const struct column *columns, const char *table_columns,
		 unsigned int flags);

void report_clear(struct report *report);

/* Adds a column at the end, unless the report has it. */
void report_add_column(struct report *report, const struct column *column);
/* The same for each of @columns that is named in the comma-separated @list. */
void report_add_columns(struct report *report, const struct column *columns, const char *list);

/* JSON has the rows under @key. Printing again gives another line of JSON, or more CSV rows. */
void report_print(struct report *report, const char *key, void *const *rows, size_t count);

/* With each of @columns that has no flag, whatever the options say. */
void report_print_plain(enum report_format format, const struct column *columns, void *const *rows,
			size_t count);

/* Exits if anything printed so far could not be written. */
void flush_output(void);

/* Results that are a few signed figures, which struct column cannot hold. */
/* Rounded to millionths, and null if it is not finite. */
json_t *json_rounded(double figure);
/* Prints @document as a line, and drops it. */
void summary_print_json(json_t *document);
/* A line for people: a label, then a value. */
void summary_print_line(const char *label, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif /* GERYON_CLI_REPORT_H */
