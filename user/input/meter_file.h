/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stages of reading a meter's file. meter_log.h is built on these. */
#ifndef GERYON_ANALYZE_INPUT_METER_FILE_H
#define GERYON_ANALYZE_INPUT_METER_FILE_H

#include <stdbool.h>

#include "quantity.h"
#include "sheet.h"
#include "timestamp.h"

/*
 * meter_unit.c: units of power and energy, and the words of a heading that tell what its column
 * holds.
 */

/* NULL unless it is a unit of power or energy. */
const struct unit *meter_unit_find(const char *text);
/* As in "power.draw [W]", "energy_uj" or "PowerWatts". */
const struct unit *meter_unit_in_heading(const char *heading);

/* Whether a word of @heading is in @words, a list with spaces. "volt*" also takes "voltage". */
bool heading_has_word(const char *heading, const char *words);
/* Whatever the case, spaces and punctuation. */
bool headings_match(const char *a, const char *b);

/*
 * meter_table.c: a meter's file as rows of cells, whatever its separator, with or without a
 * header, or in JSON.
 */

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

/*
 * meter_json.c: readings as JSON objects, in an array as Kwollect gives them or one a line. Keys
 * are headings.
 */

/* Moves the stream on. */
bool meter_json_is_at(FILE *stream);
void meter_json_find_layout(struct meter_table *table);
bool meter_json_next(struct meter_table *table);

/*
 * meter_columns.c: which columns of a meter's file hold the time, the reading, and whose reading
 * it is.
 */

#define NO_COLUMN G_MAXUINT
#define MAX_SUMMED_COLUMNS 16

struct meter_columns {
	unsigned int time;
	unsigned int clock; /* the time of day, if time holds only the date */
	unsigned int metric;
	unsigned int device;
	unsigned int values[MAX_SUMMED_COLUMNS];
	unsigned int nr_values;
};

/* The names are those given by the user, or NULL. Exits unless the choice is clear. */
void meter_columns_choose(struct meter_columns *columns, const struct meter_table *table,
			  const char *time_name, const char *value_names);

/* MojitO/S names no unit. These columns of its hold microjoules per interval. */
bool is_mojitos_energy(const char *heading);
/* By its words, it holds volts, degrees or the like. */
bool is_other_quantity(const char *heading);

/*
 * meter_readings.c: the times and values of one meter in a file, in watts or joules. meter_log.h
 * is built on this.
 */

/* As the user typed them, or NULL. */
struct meter_choices {
	const char *column;
	const char *metric;
	const char *device;
	const char *unit;
	const char *time_column;
	const char *time_unit;
	const char *decimal;
};

struct meter_reading {
	double time_s;
	double value;
};

struct meter_readings {
	GArray *all; /* at least one struct meter_reading, in the file's order */
	const struct unit *unit; /* in which the file has them */
	char *column; /* with the metric and the device */
	bool is_mojitos;
	size_t skipped_lines;
};

/* Warns of skipped lines, and exits on any fault. The caller frees what @readings points to. */
void meter_readings_read(struct meter_readings *readings, const char *path,
			 const struct meter_choices *choices);

#endif /* GERYON_ANALYZE_INPUT_METER_FILE_H */
