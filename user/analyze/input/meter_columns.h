/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which columns of a meter's file hold the time, the reading, and whose reading it is. */
#ifndef GERYON_ANALYZE_INPUT_METER_COLUMNS_H
#define GERYON_ANALYZE_INPUT_METER_COLUMNS_H

#include "meter_table.h"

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

#endif /* GERYON_ANALYZE_INPUT_METER_COLUMNS_H */
