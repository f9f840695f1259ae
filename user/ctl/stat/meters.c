// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>

#include "names.h"
#include "quantity.h"
#include "stat.h"

void meter_span_begin(struct meter_span *span, struct meters *meters)
{
	*span = (struct meter_span){ .meters = meters, .power_w = NAN };
	if (!meters)
		return;
	span->totals = g_new0(struct meter_take, meters_count(meters));
	meters_take(meters);
	span->start_us = span->end_us = g_get_monotonic_time();
}

static void add_take(struct meter_take *total, const struct meter_take *take)
{
	total->covered_uj += take->covered_uj;
	total->gap_ns += take->gap_ns;
	total->readings += take->readings;
	total->energy_uj = total->gap_ns ? GERYON_UNKNOWN : total->covered_uj;
	if (take->gap_ns)
		g_strlcpy(total->problem, take->problem, sizeof(total->problem));
}

void meter_span_step(struct meter_span *span)
{
	int64_t from_us = span->end_us;
	uint64_t energy_uj;

	if (!span->meters)
		return;
	energy_uj = meters_take(span->meters);
	span->end_us = g_get_monotonic_time();
	span->power_w = figure_of(energy_uj) / (double)(span->end_us - from_us);
	for (unsigned int i = 0; i < meters_count(span->meters); i++)
		add_take(&span->totals[i], meters_taken(span->meters, i));
}

void meter_span_end(struct meter_span *span, struct run *run)
{
	double elapsed_us = span->meters ? (double)(span->end_us - span->start_us) : NAN;
	double sum_uj = span->meters ? 0 : NAN;

	for (unsigned int i = 0; span->meters && i < meters_count(span->meters); i++)
		sum_uj += figure_of(span->totals[i].energy_uj);
	run->figures[FIGURE_METER_UJ] = sum_uj;
	run->figures[FIGURE_METER_NS] = elapsed_us * NS_PER_US;
	run->figures[FIGURE_METER_POWER_W] = sum_uj / elapsed_us;
	run->meters = g_steal_pointer(&span->totals);
}

static void warn_of_meter(const struct stat_result *result, unsigned int index)
{
	g_autofree char *name = name_on_screen(meters_name(result->meters, index));
	uint64_t fewest = METER_ENOUGH_READINGS;
	struct meter_take total = { 0 };

	for (unsigned int i = 0; i < result->runs->len; i++) {
		const struct meter_take *take = &result_run(result, i)->meters[index];

		add_take(&total, take);
		fewest = MIN(fewest, take->readings);
	}
	if (total.gap_ns) {
		g_autofree char *gap = format_duration(total.gap_ns);

		warnx("meter '%s' had a gap of %s: %s", name, gap, total.problem);
	} else if (fewest < METER_ENOUGH_READINGS) {
		warnx("a run spans only %" PRIu64 " of the readings of meter '%s'; under %d, the "
		      "figure is rough, so make the run longer or --meter-interval shorter",
		      fewest, name, METER_ENOUGH_READINGS);
	}
}

void warn_of_meters(const struct stat_result *result)
{
	for (unsigned int i = 0; i < result_count_meters(result); i++)
		warn_of_meter(result, i);
}
