/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A CSV file of millions of rows, which the caller takes one at a time, so that two files can
 * be read in step. It is stricter than a sheet, and copies nothing. Any fault ends the program.
 */
#ifndef GERYON_ANALYZE_INPUT_ROW_STREAM_H
#define GERYON_ANALYZE_INPUT_ROW_STREAM_H

#include <stdint.h>

#include "sheet.h"
#include "text_file.h"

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

#endif /* GERYON_ANALYZE_INPUT_ROW_STREAM_H */
