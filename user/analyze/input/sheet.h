/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A CSV file as people save it, read by the names of its columns. Any fault ends the program. */
#ifndef GERYON_ANALYZE_INPUT_SHEET_H
#define GERYON_ANALYZE_INPUT_SHEET_H

#include <stdbool.h>
#include <stddef.h>

#include <glib.h>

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

#endif /* GERYON_ANALYZE_INPUT_SHEET_H */
