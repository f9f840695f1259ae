// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A row ends where the module's windows did, a little before the meters can be asked. The
 * energy of that little is carried into the next row, so that both power and the sum are right.
 */
#include <err.h>
#include <inttypes.h>
#include <math.h>

#include "quantity.h"
#include "record.h"

void meter_log_init(struct meter_log *log)
{
	*log = (struct meter_log){ .meters = meters_from_options() };
	if (meter_log_count(log) > MAX_RECORDED_METERS)
		usage_error("a recording takes at most %d meters", MAX_RECORDED_METERS);
}

unsigned int meter_log_count(const struct meter_log *log)
{
	return log->meters ? meters_count(log->meters) : 0;
}

void meter_log_start(struct meter_log *log)
{
	g_autofree char *problem = log->meters ? meters_start(log->meters) : NULL;

	if (problem)
		warnx("%s\nRecording goes on, with a gap until the meter answers.", problem);
	if (log->meters)
		meters_take(log->meters);
	log->taken.end_ns = monotonic_ns();
}

static uint64_t energy_between_uj(uint64_t begin_ns, uint64_t end_ns, double uj_per_ns)
{
	return end_ns > begin_ns ? llround((double)(end_ns - begin_ns) * uj_per_ns) : 0;
}

uint64_t meter_share_uj(const struct record_span *row, const struct record_span *taken,
			uint64_t taken_uj, uint64_t *carried_uj)
{
	uint64_t earlier_uj = *carried_uj;
	double uj_per_ns;

	if (taken_uj == GERYON_UNKNOWN) {
		*carried_uj = GERYON_UNKNOWN;
		return GERYON_UNKNOWN;
	}
	uj_per_ns = (double)taken_uj / (double)MAX(taken->end_ns - taken->begin_ns, 1);
	*carried_uj = MIN(energy_between_uj(row->end_ns, taken->end_ns, uj_per_ns), taken_uj);
	/* After a gap, the power that followed stands in for those few milliseconds. */
	if (earlier_uj == GERYON_UNKNOWN)
		earlier_uj = energy_between_uj(row->begin_ns, taken->begin_ns, uj_per_ns);
	return earlier_uj + taken_uj - *carried_uj;
}

void meter_log_fill(struct meter_log *log, struct machine_row *host)
{
	uint64_t *sum_uj = &host->meter_uj[0];

	if (!log->meters)
		return;
	*sum_uj = meters_take(log->meters) == GERYON_UNKNOWN ? GERYON_UNKNOWN : 0;
	/* A take waits for its counters, and reaches to when it returns. */
	log->taken = (struct record_span){ log->taken.end_ns, monotonic_ns() };
	meters_warn_of_gaps(log->meters);
	for (unsigned int i = 0; i < meters_count(log->meters); i++) {
		const struct meter_take *take = meters_taken(log->meters, i);

		host->meter_uj[i + 1] = meter_share_uj(&host->span, &log->taken, take->energy_uj,
						       &log->carried_uj[i]);
		if (*sum_uj != GERYON_UNKNOWN)
			*sum_uj += host->meter_uj[i + 1];
		log->readings[i] += take->readings;
	}
}

void meter_log_warn_of_few_readings(const struct meter_log *log)
{
	for (unsigned int i = 0; i < meter_log_count(log); i++)
		if (log->readings[i] < METER_ENOUGH_READINGS)
			warnx("meter %u gave only %" PRIu64 " reading%s, and under %d are too few "
			      "to trust; record for longer, or lower --meter-interval",
			      i + 1, log->readings[i], log->readings[i] == 1 ? "" : "s",
			      METER_ENOUGH_READINGS);
}

void meter_log_stop(struct meter_log *log)
{
	meters_free(g_steal_pointer(&log->meters));
}
