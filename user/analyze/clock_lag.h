/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far a meter's clock is ahead of a recording's, from the rise and fall of power in both. */
#ifndef GERYON_ANALYZE_CLOCK_LAG_H
#define GERYON_ANALYZE_CLOCK_LAG_H

#include "meter_log.h"
#include "recording.h"

struct clock_lag {
	double lag_s; /* NAN if the two never overlap, or if either is flat */
	double correlation;
	double rival_lag_s; /* of another match that is about as good, or NAN */
	double rival_correlation;
	bool overlaps;
	bool is_at_limit; /* the match may get better beyond the lags that were tried */
};

struct clock_lag clock_lag_find(const struct recording *recording, const struct meter_log *log,
				double max_lag_s);
/* Pearson's, over the rows that the meter covers at that lag. NAN if it is not defined. */
double clock_lag_correlation(const struct recording *recording, const struct meter_log *log,
			     double lag_s);

#endif /* GERYON_ANALYZE_CLOCK_LAG_H */
