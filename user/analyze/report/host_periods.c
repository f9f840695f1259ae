// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "parts.h"

#define MAX_PERIODS 400

void host_periods_init(struct host_periods *periods, const struct recording *recording)
{
	const struct host_row *rows = recording->host;
	double length_s = (rows[recording->nr_host - 1].time_s - rows->time_s) / MAX_PERIODS;
	double begun_s = -INFINITY;

	*periods = (struct host_periods){
		.recording = recording,
		.of_row = g_new(size_t, recording->nr_host),
		.starts_s = g_new(double, recording->nr_host),
		.ends_s = g_new(double, recording->nr_host),
	};
	for (size_t i = 0; i < recording->nr_host; i++) {
		if (rows[i].time_s - begun_s >= length_s) {
			begun_s = rows[i].time_s;
			periods->starts_s[periods->count++] = begun_s - rows[i].interval_s;
		}
		periods->of_row[i] = periods->count - 1;
		periods->ends_s[periods->count - 1] = rows[i].time_s;
	}
}

void host_periods_clear(struct host_periods *periods)
{
	g_free(periods->of_row);
	g_free(periods->starts_s);
	g_free(periods->ends_s);
}

struct time_chart host_periods_chart(const struct host_periods *periods, const char *axis)
{
	return (struct time_chart){
		.axis = axis,
		.nr_periods = periods->count,
		.starts_s = periods->starts_s,
		.ends_s = periods->ends_s,
		.phases = periods->recording->phases,
		.nr_phases = periods->recording->nr_phases,
	};
}

void host_periods_average(const struct host_periods *periods, const double *by_row, double *means)
{
	const struct recording *recording = periods->recording;

	for (size_t period = 0, row = 0; period < periods->count; period++) {
		double sum = 0, known_s = 0;

		for (; row < recording->nr_host && periods->of_row[row] == period; row++) {
			if (!isfinite(by_row[row]))
				continue;
			sum += by_row[row] * recording->host[row].interval_s;
			known_s += recording->host[row].interval_s;
		}
		means[period] = known_s ? sum / known_s : NAN;
	}
}
