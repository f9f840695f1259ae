/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text files of figures, as people save them. */
#ifndef GERYON_ANALYZE_INPUT_SHEET_H
#define GERYON_ANALYZE_INPUT_SHEET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <glib.h>

/*
 * text_file.c: text, a line at a time, that can be read again even from a pipe. Any fault ends
 * the program.
 */

struct text_file {
	const char *name; /* for messages */
	FILE *stream; /* in UTF-8 */
	GString *line; /* with its ending, if it has one */
	size_t line_number;
	long start; /* after any byte-order mark */
	char *copy; /* of a pipe or of UTF-16 */
};

/* A @path of "-" is standard input. */
void text_file_open(struct text_file *file, const char *path);
void text_file_close(struct text_file *file);
void text_file_rewind(struct text_file *file);
bool text_file_next_line(struct text_file *file);
bool text_file_line_is_ended(const struct text_file *file);

/* Text from a file, in quotes, made short and safe for a terminal. The caller frees it. */
char *quote_for_message(const char *text);

/* number.c: a number in a cell, as any country writes it. */

/* One of the two is NAN if the text cannot be read that way. */
struct number {
	double by_point; /* 1,234.5 */
	double by_comma; /* 1.234,5 */
	const char *suffix; /* what follows it in the text, such as a unit */
};

/* False unless @text starts with a finite number, and has no digit after it. */
bool number_parse(const char *text, struct number *number);
/* Also takes -$0.05/kWh, as a spreadsheet shows money. The suffix then starts at the symbol. */
bool number_parse_money(const char *text, struct number *number);
/* Such as 1,234, but not 1234 or 1,23. */
bool number_is_ambiguous(const struct number *number);
/* @decimal_comma decides only what is ambiguous. */
double number_value(const struct number *number, bool decimal_comma);
/* Empty, or one of the words that programs write for that. */
bool number_is_unknown(const char *text);

/*
 * sheet.c: a CSV file as people save it, read by the names of its columns. Any fault ends the
 * program.
 */

struct sheet_row {
	const char *file;
	size_t line;
	const char *const *names;
	const char **cells; /* in the order of the names, and trimmed */
	const GPtrArray *fields; /* the whole row, in the file's order */
};

struct sheet_rules {
	unsigned int
		nr_required; /* the later names may be absent, and then their cells are empty */
	bool may_be_cut; /* by a writer that was killed: a last line with no end is left out */
	void (*take_header)(const struct sheet_row *row, void *context); /* it has no cells */
};

/*
 * Calls @take for each row below the header, which is the first row that has all of @names,
 * a NULL-terminated list in lower case. A @path of "-" is standard input.
 */
void sheet_read(const char *path, const char *const *names,
		void (*take)(const struct sheet_row *row, void *context), void *context);

void sheet_read_by(const struct sheet_rules *rules, const char *path, const char *const *names,
		   void (*take)(const struct sheet_row *row, void *context), void *context);

/* It starts with '#', but is not a spreadsheet's error such as #REF!. */
bool sheet_is_comment(const char *first_cell);
/* Whatever the case, with spaces and '-' for '_'. */
bool sheet_is_heading(const char *field, const char *name);

/* What messages call the file. */
const char *sheet_name(const char *path);

/* Says what is wrong with a cell, as in "is negative", and where it is. */
_Noreturn void sheet_reject(const struct sheet_row *row, size_t column, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/*
 * row_stream.c: a CSV file of millions of rows, which the caller takes one at a time, so that
 * two files can be read in step. It is stricter than a sheet, and copies nothing. Any fault ends
 * the program.
 */

#define ROW_STREAM_MAX_FIELDS 256

struct row_stream {
	struct sheet_row row; /* its cells last until the next row, and it has no fields */

	struct text_file file;
	char separator;
	unsigned int nr_names;
	unsigned int header_width;
	unsigned int positions[ROW_STREAM_MAX_FIELDS]; /* of each name among the fields */
	unsigned int nr_fields;
	const char *fields[ROW_STREAM_MAX_FIELDS + 1];
	const char *cells[ROW_STREAM_MAX_FIELDS];
};

/* @names ends with NULL. Those after @nr_required may be absent, and their cells are then empty. */
void row_stream_open(struct row_stream *stream, const char *path, const char *const *names,
		     unsigned int nr_required);
bool row_stream_next(struct row_stream *stream);
void row_stream_close(struct row_stream *stream);

/* A whole number up to @max. The first gives GERYON_UNKNOWN for an empty cell. */
uint64_t row_read_number(const struct sheet_row *row, size_t column, uint64_t max);
uint64_t row_require_number(const struct sheet_row *row, size_t column, uint64_t max);

#endif /* GERYON_ANALYZE_INPUT_SHEET_H */
