/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holding a recording against a meter, for 'score', 'join' and 'report'. */
#ifndef GERYON_ANALYZE_SCORE_H
#define GERYON_ANALYZE_SCORE_H

#include <stdbool.h>

#include "meter_log.h"
#include "recording.h"

/*
 * scoring.c: each estimator's power for some processes, against what a meter saw above its idle
 * level.
 */

/* The recording's five, then Scaphandre's and PowerJoular's formulas. */
#define NR_SCORED_ESTIMATORS 7

struct scoring_request {
	const GRegex *names; /* NULL for every process */
	const struct meter_log *meter; /* NULL for the recording's meter_uj */
	double lag_s; /* how far the clock of @meter is ahead */
	bool against_rapl; /* the recording's package plus DRAM stands in for a meter */
	double idle_w; /* NAN for the meter's minimum */
};

/* An error is the estimate less the meter. What is not defined is NAN. */
struct error_figures {
	double mae_w;
	double rmse_w;
	double r2;
	double median_w;
	double lower_quartile_w;
	double upper_quartile_w;
};

struct estimator_score {
	const char *name; /* such as "energy" */
	double *power_w; /* for each host row; NAN if unknown, or if no such process ran */
	size_t rows; /* those that have both powers; zero if the recording lacks the estimator */
	struct error_figures raw;
	struct error_figures shifted; /* with raw.median_w taken off every estimate */
};

struct scoring {
	double *meter_w; /* for each host row, less idle_w; NAN in a gap */
	double idle_w;
	size_t metered_rows; /* zero if there is no meter, and then nothing is scored */
	size_t running_rows; /* in which a matching process ran */
	struct estimator_score estimators[NR_SCORED_ESTIMATORS];
};

/* Reads processes.csv once. */
struct scoring *scoring_new(const struct recording *recording,
			    const struct scoring_request *request);
void scoring_free(struct scoring *scoring);

/*
 * clock_lag.c: how far a meter's clock is ahead of a recording's, from the rise and fall of
 * power in both.
 */

struct clock_lag {
	double lag_s; /* NAN if the two never overlap, or if either is flat */
	double correlation;
	double rival_lag_s; /* of another match that is about as good, or NAN */
	double rival_correlation;
	bool overlaps;
	bool is_at_limit; /* the match may get better beyond the lags that were tried */
};

/*
 * lag_options.c: the lag of a meter's clock, as the command line gives it or as correlation
 * finds it.
 */

extern const struct command_option lag_options[];

/* Exits, naming the option that settles it, if the match is weak or ambiguous. */
struct clock_lag require_lag(const struct recording *recording, const struct meter_log *log);

#endif /* GERYON_ANALYZE_SCORE_H */
