/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the meters saw during one of stat's runs. */
#ifndef GERYONCTL_STAT_METERS_H
#define GERYONCTL_STAT_METERS_H

#include "meter.h"
#include "stat_result.h"

struct meter_span {
	struct meters *meters; /* NULL if there are none */
	struct meter_take *totals; /* one for each */
	int64_t start_us;
	int64_t end_us;
	double power_w; /* in the last step */
};

void meter_span_begin(struct meter_span *span, struct meters *meters);
/* Extends it to now. */
void meter_span_step(struct meter_span *span);
/* Gives @run its figures and the totals. */
void meter_span_end(struct meter_span *span, struct run *run);

/* Of gaps, and of runs too short for a meter. */
void warn_of_meters(const struct stat_result *result);

#endif /* GERYONCTL_STAT_METERS_H */
