// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>

#include "driver.h"
#include "meter.h"
#include "report.h"

#define DEFAULT_TIME "250ms"

static const char *asked_time;

static const struct command_option meters_options[] = {
	{ "time", 't', "TIME", "take the mean over this long (default: " DEFAULT_TIME ")",
	  .value = &asked_time },
	{ 0 },
};

struct row {
	const char *spec;
	const char *description;
	const char *problem;
	uint64_t power_uw;
	uint64_t energy_uj;
	uint64_t readings;
	uint64_t gap_ns;
};

#define TEXT(member) COLUMN_TEXT, column_text_at, offsetof(struct row, member), 0
#define NUMBER(type, member) type, column_number_at, offsetof(struct row, member), 0

static const struct column meter_columns[] = {
	{ "meter", "METER", TEXT(spec), "what to give --meter" },
	{ "power_w", "POWER", NUMBER(COLUMN_WATTS, power_uw), "mean power, unless it had a gap" },
	{ "energy_uj", "ENERGY", NUMBER(COLUMN_MICROJOULES, energy_uj), "energy, likewise" },
	{ "readings", "READINGS", NUMBER(COLUMN_INTEGER, readings), "new readings in that time" },
	{ "gap_ns", "GAP", NUMBER(COLUMN_NANOSECONDS, gap_ns), "time of which it knows nothing" },
	{ "description", "DESCRIPTION", TEXT(description), "what it measures, where it says" },
	{ "problem", "PROBLEM", TEXT(problem), "why it had a gap" },
	{ 0 },
};

static struct meters *open_candidates(const GPtrArray *candidates)
{
	g_autofree char **specs = g_new0(char *, candidates->len + 1);

	for (unsigned int i = 0; i < candidates->len; i++)
		specs[i] = ((struct meter_candidate *)candidates->pdata[i])->spec;
	return meters_new(specs);
}

/* Returns the time that the last take spans. */
static int64_t sample(struct meters *meters, int64_t duration_us)
{
	int64_t start_us;

	g_free(meters_start(meters));
	start_us = g_get_monotonic_time();
	if (meters_count(meters))
		g_usleep(duration_us);
	meters_take(meters);
	return g_get_monotonic_time() - start_us;
}

static struct row *row_new(const struct meters *meters, unsigned int index, int64_t elapsed_us)
{
	const struct meter_take *take = meters_taken(meters, index);
	double power_uw = (double)take->covered_uj * G_USEC_PER_SEC / (double)elapsed_us;
	struct row *row = g_new(struct row, 1);

	*row = (struct row){
		.spec = meters_name(meters, index),
		.problem = take->gap_ns ? take->problem : NULL,
		.power_uw = take->gap_ns ? GERYON_UNKNOWN : (uint64_t)llround(power_uw),
		.energy_uj = take->energy_uj,
		.readings = take->readings,
		.gap_ns = take->gap_ns,
	};
	return row;
}

static int run_meters(char **operands)
{
	int64_t duration_us =
		meter_require_time_us("--time", asked_time ? asked_time : DEFAULT_TIME);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) candidates = NULL;
	struct meters *meters;
	struct report report;
	bool has_gap = false;

	report_init(&report, meter_columns, operands[0] ? "meter,power" : "meter,power,description",
		    0);
	candidates = operands[0] ? NULL : meter_discover();
	meters = candidates ? open_candidates(candidates) : meters_new(operands);
	duration_us = sample(meters, duration_us);
	for (unsigned int i = 0; i < meters_count(meters); i++) {
		struct row *row = row_new(meters, i, duration_us);

		if (candidates)
			row->description =
				((struct meter_candidate *)candidates->pdata[i])->description;
		else
			row->spec = operands[i];
		has_gap |= row->gap_ns > 0;
		g_ptr_array_add(rows, row);
	}
	if (has_gap && report.has_defaults)
		report_add_columns(&report, meter_columns, "problem");
	if (!rows->len)
		warnx("found no meter here; a command can be one, as geryonctl-meters(8) shows");
	report_print(&report, "meters", rows->pdata, rows->len);
	report_clear(&report);
	meters_free(meters);
	return has_gap && !candidates ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command meters_command = {
	.name = "meters",
	.operands = "[METER]...",
	.summary = "list this machine's power meters, or try the ones named",
	.options = { meters_options, report_options },
	.columns = meter_columns,
	.run = run_meters,
};
