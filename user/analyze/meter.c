// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "meter_log.h"
#include "report.h"
#include "sheet.h"
#include "timestamp.h"

#define J_PER_KWH 3.6e6

struct totals {
	double start_s;
	double end_s;
	double covered_s;
	double energy_j;
	double min_w;
	double max_w;
};

static bool wants_json, wants_series;

static const struct command_option meter_options[] = {
	{ "json", 'J', NULL, "print JSON", .flag = &wants_json },
	{ "series", 0, NULL, "print every sample as CSV", .flag = &wants_series },
	{ 0 },
};

static struct totals add_up(const struct meter_log *log)
{
	struct totals totals = { .start_s = log->samples[0].start_s,
				 .end_s = log->samples[log->count - 1].end_s,
				 .min_w = INFINITY };

	totals.energy_j = meter_log_energy_j(log, totals.start_s, totals.end_s, &totals.covered_s);
	for (size_t i = 0; i < log->count; i++) {
		totals.min_w = fmin(totals.min_w, log->samples[i].power_w);
		totals.max_w = fmax(totals.max_w, log->samples[i].power_w);
	}
	return totals;
}

static void print_json(const struct meter_log *log, const struct totals *totals)
{
	json_t *document = json_object();

	json_object_set_new(document, "samples", json_integer(log->readings));
	json_object_set_new(document, "mean_w", json_rounded(log->mean_w));
	json_object_set_new(document, "energy_j", json_rounded(totals->energy_j));
	json_object_set_new(document, "time_weighted_mean_w",
			    json_rounded(totals->energy_j / totals->covered_s));
	json_object_set_new(document, "min_w", json_rounded(totals->min_w));
	json_object_set_new(document, "max_w", json_rounded(totals->max_w));
	json_object_set_new(document, "start_s", json_rounded(totals->start_s));
	json_object_set_new(document, "end_s", json_rounded(totals->end_s));
	json_object_set_new(document, "covered_s", json_rounded(totals->covered_s));
	json_object_set_new(document, "step_s", json_rounded(log->step_s));
	json_object_set_new(document, "gaps", json_integer(log->gaps));
	json_object_set_new(document, "out_of_order", json_integer(log->out_of_order));
	json_object_set_new(document, "skipped_lines", json_integer(log->skipped_lines));
	json_object_set_new(document, "column", json_string(log->column));
	json_object_set_new(document, "unit", json_string(log->unit));
	summary_print_json(document);
}

static void print_text(const struct meter_log *log, const struct totals *totals)
{
	g_autofree char *column = quote_for_message(log->column);
	g_autofree char *start = format_unix_time(totals->start_s);
	g_autofree char *end = format_unix_time(totals->end_s);

	summary_print_line("Column", "%s, in %s", column, log->unit);
	summary_print_line("Samples", "%zu, usually %.4g s apart", log->readings, log->step_s);
	summary_print_line("Time", "%s to %s", start, end);
	summary_print_line("Mean power", "%.3f W (%.3f W weighted by time)", log->mean_w,
			   totals->energy_j / totals->covered_s);
	summary_print_line("Range", "%.3f W to %.3f W", totals->min_w, totals->max_w);
	summary_print_line("Energy", "%.3f J (%.4g kWh) in %.3f s", totals->energy_j,
			   totals->energy_j / J_PER_KWH, totals->covered_s);
	summary_print_line("Gaps", "%zu", log->gaps);
	summary_print_line("Out of order", "%zu", log->out_of_order);
	summary_print_line("Skipped lines", "%zu", log->skipped_lines);
}

static void print_series(const struct meter_log *log)
{
	puts("time_s,interval_s,power_w");
	for (const struct meter_sample *each = log->samples; each < log->samples + log->count;
	     each++)
		printf("%.6f,%.6f,%.6f\n", each->end_s, each->end_s - each->start_s, each->power_w);
	flush_output();
}

static int run_meter(char **operands)
{
	struct meter_log *log;
	struct totals totals;

	if (!operands[0] || operands[1])
		usage_error("give one file, or '-' for standard input");
	if (wants_json && wants_series)
		usage_error("--json and --series exclude each other");
	log = meter_log_read(operands[0]);
	totals = add_up(log);
	if (wants_series)
		print_series(log);
	else if (wants_json)
		print_json(log, &totals);
	else
		print_text(log, &totals);
	meter_log_free(log);
	return EXIT_SUCCESS;
}

const struct command meter_command = {
	.name = "meter",
	.operands = "FILE",
	.summary = "sum up a wattmeter's log",
	.options = { meter_options, meter_log_options },
	.run = run_meter,
};
