/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording's rows, gathered into as many periods as a chart can show. */
#ifndef GERYON_ANALYZE_HOST_PERIODS_H
#define GERYON_ANALYZE_HOST_PERIODS_H

#include "chart.h"

struct host_periods {
	const struct recording *recording;
	size_t count;
	size_t *of_row;
	double *starts_s;
	double *ends_s;
};

void host_periods_init(struct host_periods *periods, const struct recording *recording);
void host_periods_clear(struct host_periods *periods);

struct time_chart host_periods_chart(const struct host_periods *periods, const char *axis);
/* Puts into @means those of @by_row over each period's known rows, weighted by their time. */
void host_periods_average(const struct host_periods *periods, const double *by_row, double *means);

#endif /* GERYON_ANALYZE_HOST_PERIODS_H */
