/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A meter's file as rows of cells, whatever its separator, with or without a header, or in JSON. */
#ifndef GERYON_ANALYZE_INPUT_METER_TABLE_H
#define GERYON_ANALYZE_INPUT_METER_TABLE_H

#include "text_file.h"

#define METER_TABLE_MAX_COLUMNS 1024

struct meter_table {
	struct text_file text;
	GPtrArray *headings; /* one for each cell of the model; empty texts if there is no header */
	GPtrArray *model; /* a typical row, which has a time and a number */
	GPtrArray *cells; /* the row just read, trimmed */
	size_t position; /* of that row: its line, or its place in JSON */
	size_t header_lines;
	char separator;
	bool is_json;
};

/* Exits on any fault, or if no row has a time and a number. */
void meter_table_open(struct meter_table *table, const char *path);
void meter_table_close(struct meter_table *table);
/* Passes over the header and empty rows. */
bool meter_table_next(struct meter_table *table);

/* Empty beyond the row's end. */
static inline const char *cell_at(const GPtrArray *cells, unsigned int index)
{
	return index < cells->len ? cells->pdata[index] : "";
}

#endif /* GERYON_ANALYZE_INPUT_METER_TABLE_H */
