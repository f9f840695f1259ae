/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The times and values of one meter in a file, in watts or joules. meter_log.h is built on this. */
#ifndef GERYON_ANALYZE_INPUT_METER_READINGS_H
#define GERYON_ANALYZE_INPUT_METER_READINGS_H

#include "meter_unit.h"
#include "timestamp.h"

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

#endif /* GERYON_ANALYZE_INPUT_METER_READINGS_H */
