/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A wattmeter's log, in whatever form it was saved, as power over time. */
#ifndef GERYON_ANALYZE_INPUT_METER_LOG_H
#define GERYON_ANALYZE_INPUT_METER_LOG_H

#include <stddef.h>

#include "command.h"

#define METER_MAX_POWER_W 1e9

/*
 * The mean power from start_s to end_s, in Unix time. As in a recording, the time in the file is
 * the end, unless --stamp says otherwise. A sample that starts after the last one's end follows
 * a gap; any other starts exactly there.
 */
struct meter_sample {
	double start_s;
	double end_s;
	double power_w;
	double earlier_j; /* the energy of all samples before this one */
	double earlier_s; /* and the time that they cover */
};

struct meter_log {
	struct meter_sample *samples; /* at least one, in order of time */
	size_t count;
	double step_s; /* the median spacing */
	double mean_w; /* of power, each reading counts once; of energy, it is over the time */
	size_t readings; /* those that share a time make one sample */
	size_t gaps;
	size_t skipped_lines;
	size_t out_of_order;
	char *column; /* what was read, with its metric and device if it has them */
	char *unit; /* such as "W" or "kWh, cumulative" */
};

/* One group for struct command. It includes --timezone and --date-order. */
extern const struct command_option meter_log_options[];

/* "-" is standard input. Warns of skipped lines and gaps, and exits on any fault. */
struct meter_log *meter_log_read(const char *path);
void meter_log_free(struct meter_log *log);

/* Gaps add nothing. @covered_s, which may be NULL, gets how much of the span was measured. */
double meter_log_energy_j(const struct meter_log *log, double from_s, double to_s,
			  double *covered_s);
/* The mean over the measured part of the span, or NAN if that is under nine tenths of it. */
double meter_log_power_w(const struct meter_log *log, double from_s, double to_s);

#endif /* GERYON_ANALYZE_INPUT_METER_LOG_H */
