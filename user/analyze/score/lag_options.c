// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>

#include "quantity.h"
#include "score.h"
#include "timestamp.h"

/* No two time zones are further apart. */
#define DEFAULT_MAX_LAG_S (26 * 3600)
#define LEAST_CORRELATION 0.7
#define FIRST_DATED_S 1e8

static const char *asked_lag, *asked_max_lag;

const struct command_option lag_options[] = {
	{ "lag", 0, "TIME", "how far the meter's clock is ahead (default: found)",
	  .value = &asked_lag },
	{ "max-lag", 0, "TIME", "how far to search, either way (default: 26h)",
	  .value = &asked_max_lag },
	{ 0 },
};

static _Noreturn void refuse_apart(const struct recording *recording, const struct meter_log *log,
				   const char *advice)
{
	errx(EXIT_FAILURE,
	     "the meter (%s to %s) and the recording (%s to %s) have too few rows in common; %s",
	     format_unix_time(log->samples->start_s),
	     format_unix_time(log->samples[log->count - 1].end_s),
	     format_unix_time(recording->host->time_s),
	     format_unix_time(recording->host[recording->nr_host - 1].time_s), advice);
}

static struct clock_lag take_given(const struct recording *recording, const struct meter_log *log)
{
	struct clock_lag lag = { .lag_s = require_seconds("--lag", asked_lag) };

	lag.correlation = clock_lag_correlation(recording, log, lag.lag_s);
	for (size_t i = 0; i < recording->nr_host; i++) {
		double end_s = recording->host[i].time_s + lag.lag_s;

		if (!isnan(meter_log_power_w(log, end_s - recording->host[i].interval_s, end_s)))
			return lag;
	}
	refuse_apart(recording, log, "check --lag and --timezone");
}

struct clock_lag require_lag(const struct recording *recording, const struct meter_log *log)
{
	bool is_dated = log->samples[log->count - 1].end_s >= FIRST_DATED_S;
	double max_lag_s = is_dated ? DEFAULT_MAX_LAG_S : INFINITY;
	struct clock_lag lag;

	if (asked_lag && asked_max_lag)
		usage_error("--lag and --max-lag exclude each other");
	if (asked_lag)
		return take_given(recording, log);
	if (asked_max_lag)
		max_lag_s = fabs(require_seconds("--max-lag", asked_max_lag));
	lag = clock_lag_find(recording, log, max_lag_s);
	if (!lag.overlaps)
		refuse_apart(recording, log, "give --lag, --timezone or a longer --max-lag");
	if (isnan(lag.lag_s) || isnan(lag.correlation))
		errx(EXIT_FAILURE,
		     "the power does not vary, so the lag cannot be found; give --lag, which is 0 if the clocks agree");
	if (lag.correlation < LEAST_CORRELATION)
		errx(EXIT_FAILURE,
		     "the match is weak: the best correlation is %.3f, at a lag of %.2f s; check that this is the machine's meter, or give --lag",
		     lag.correlation, lag.lag_s);
	if (lag.is_at_limit)
		errx(EXIT_FAILURE,
		     "the match gets better beyond a lag of %.10g s; give a longer --max-lag",
		     max_lag_s);
	if (!isnan(lag.rival_lag_s))
		errx(EXIT_FAILURE,
		     "the lag is ambiguous: %.2f s correlates by %.3f, and %.2f s by %.3f; give --lag, or a --max-lag that leaves one",
		     lag.lag_s, lag.correlation, lag.rival_lag_s, lag.rival_correlation);
	return lag;
}
