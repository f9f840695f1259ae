// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A coarse search tries every lag, a row's length apart, on a sample of the rows. That bounds its
 * cost whatever the length of either file. The best lag is then refined on all rows.
 */
#include <err.h>
#include <math.h>

#include "quantity.h"
#include "score.h"
#include "statistics.h"
#include "timestamp.h"

#define MAX_PROBES 2048
#define MAX_LAGS 250000
#define MAX_GRID_POINTS 4000000
#define LEAST_ROWS 10
#define REFINEMENTS 7
#define MAX_MOVES 16
/* A rival leaves at most this many times as much of the correlation wanting, plus the margin. */
#define RIVAL_FACTOR 1.5
#define RIVAL_MARGIN 0.005
/* No two time zones are further apart. */
#define DEFAULT_MAX_LAG_S (26 * 3600)
#define LEAST_CORRELATION 0.7
#define FIRST_DATED_S 1e8

struct moments {
	double count, x, y, xx, yy, xy;
};

struct probe {
	size_t point; /* of the grid, at the first lag */
	double load;
};

struct search {
	double first_lag_s;
	double step_s;
	size_t nr_lags;
	double *correlations;
};

static void add_pair(struct moments *sums, double x, double y)
{
	sums->count++;
	sums->x += x;
	sums->y += y;
	sums->xx += x * x;
	sums->yy += y * y;
	sums->xy += x * y;
}

static double correlation_of(const struct moments *sums)
{
	double spread_x = sums->xx - sums->x * sums->x / sums->count;
	double spread_y = sums->yy - sums->y * sums->y / sums->count;

	/* Less than this is rounding. */
	if (!(spread_x > 1e-9 * sums->xx && spread_y > 1e-9 * sums->yy))
		return NAN;
	return (sums->xy - sums->x * sums->y / sums->count) / sqrt(spread_x * spread_y);
}

/* RAPL's power, or CPU time in a recording that has none. */
static double *measure_loads(const struct recording *recording)
{
	double *loads = g_new(double, recording->nr_host);
	bool has_rapl = false;

	for (size_t i = 0; i < recording->nr_host; i++)
		has_rapl |= recording->host[i].package_uj > 0;
	for (size_t i = 0; i < recording->nr_host; i++) {
		const struct host_row *row = &recording->host[i];

		loads[i] = (has_rapl ? host_row_rapl_uj(row) : row->cpu_ns) / row->interval_s;
	}
	return loads;
}

static double correlate(const struct recording *recording, const double *loads,
			const struct meter_log *log, double lag_s)
{
	struct moments sums = { 0 };

	for (size_t i = 0; i < recording->nr_host; i++) {
		double end_s = recording->host[i].time_s + lag_s;
		double power_w =
			meter_log_power_w(log, end_s - recording->host[i].interval_s, end_s);

		if (!isnan(power_w + loads[i]))
			add_pair(&sums, loads[i], power_w);
	}
	return correlation_of(&sums);
}

/* Pearson's, over the rows that the meter covers at that lag. NAN if it is not defined. */
static double clock_lag_correlation(const struct recording *recording, const struct meter_log *log,
				    double lag_s)
{
	double *loads = measure_loads(recording);
	double correlation = correlate(recording, loads, log, lag_s);

	g_free(loads);
	return correlation;
}

static double usual_interval_s(const struct recording *recording)
{
	g_autofree double *intervals_s = g_new(double, recording->nr_host);

	for (size_t i = 0; i < recording->nr_host; i++)
		intervals_s[i] = recording->host[i].interval_s;
	sort_numbers(intervals_s, recording->nr_host);
	return quantile_of_sorted(intervals_s, recording->nr_host, 0.5);
}

/* One row from each stretch, at a varying place in it, so as not to beat with a periodic load. */
static GArray *pick_probes(const struct recording *recording, const double *loads, double step_s)
{
	GArray *probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
	size_t stretch = (recording->nr_host + MAX_PROBES - 1) / MAX_PROBES;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t first = 0; first + stretch <= recording->nr_host; first += stretch) {
		size_t row = first + g_rand_int(random) % stretch;
		double since_s = recording->host[row].time_s - recording->host->time_s;
		struct probe probe = { (size_t)llround(since_s / step_s), loads[row] };

		if (!isnan(probe.load))
			g_array_append_val(probes, probe);
	}
	return probes;
}

/* Only lags at which half of the shorter of the two overlaps count. Says whether there are any. */
static bool try_every_lag(struct search *search, const struct recording *recording,
			  const double *loads, const struct meter_log *log, double interval_s)
{
	g_autoptr(GArray) picked = pick_probes(recording, loads, search->step_s);
	const struct probe *probes = (void *)picked->data;
	size_t nr_points = search->nr_lags + (picked->len ? probes[picked->len - 1].point : 0);
	double *grid_w = g_new(double, nr_points);
	double covered_s, least;
	bool overlaps = false;

	meter_log_energy_j(log, -INFINITY, INFINITY, &covered_s);
	least = picked->len * fmin(1, covered_s / interval_s / (double)recording->nr_host) / 2;
	for (size_t i = 0; i < nr_points; i++) {
		double end_s =
			recording->host->time_s + search->first_lag_s + (double)i * search->step_s;

		grid_w[i] = meter_log_power_w(log, end_s - fmax(interval_s, search->step_s), end_s);
	}
	for (size_t lag = 0; lag < search->nr_lags; lag++) {
		struct moments sums = { 0 };
		bool is_enough;

		for (size_t i = 0; i < picked->len; i++)
			if (!isnan(grid_w[probes[i].point + lag]))
				add_pair(&sums, probes[i].load, grid_w[probes[i].point + lag]);
		is_enough = sums.count >= fmax(least, LEAST_ROWS);
		search->correlations[lag] = is_enough ? correlation_of(&sums) : NAN;
		overlaps |= is_enough;
	}
	g_free(grid_w);
	return overlaps;
}

static void find_peaks(struct clock_lag *found, const struct search *search, double span_s)
{
	const double *correlations = search->correlations;
	size_t best = 0, first, last;
	double bar;

	for (size_t lag = 0; lag < search->nr_lags; lag++)
		if (isnan(correlations[best]) || correlations[lag] > correlations[best])
			best = lag;
	if (isnan(correlations[best]))
		return;
	found->lag_s = search->first_lag_s + (double)best * search->step_s;
	found->correlation = correlations[best];
	bar = 1 - RIVAL_FACTOR * (1 - found->correlation) - RIVAL_MARGIN;
	/* The peak's own slopes are no rivals, unless they are a plateau, as a ramp gives. */
	for (first = best; first && correlations[first - 1] > bar - 2 * RIVAL_MARGIN;)
		first--;
	for (last = best;
	     last + 1 < search->nr_lags && correlations[last + 1] > bar - 2 * RIVAL_MARGIN;)
		last++;
	for (size_t lag = 0; lag < search->nr_lags; lag++) {
		double lag_s = search->first_lag_s + (double)lag * search->step_s;

		if ((lag < first || lag > last || fabs(lag_s - found->lag_s) > span_s / 4) &&
		    correlations[lag] > bar) {
			bar = found->rival_correlation = correlations[lag];
			found->rival_lag_s = lag_s;
		}
	}
}

static void refine(struct clock_lag *found, const struct recording *recording, const double *loads,
		   const struct meter_log *log, double step_s)
{
	found->correlation = correlate(recording, loads, log, found->lag_s);
	for (int level = 0; level < REFINEMENTS; level++) {
		for (int moves = 0, turns = 0; moves < MAX_MOVES && turns < 2; moves++) {
			double correlation =
				correlate(recording, loads, log, found->lag_s + step_s);

			if (correlation > found->correlation + 1e-9) {
				found->correlation = correlation;
				found->lag_s += step_s;
				turns = 1;
			} else {
				step_s = -step_s;
				turns++;
			}
		}
		step_s /= 2;
	}
}

static struct clock_lag clock_lag_find(const struct recording *recording,
				       const struct meter_log *log, double max_lag_s)
{
	double start_s = recording->host->time_s,
	       end_s = recording->host[recording->nr_host - 1].time_s;
	double from_s = fmax(-max_lag_s, log->samples->start_s - end_s);
	double to_s = fmin(max_lag_s, log->samples[log->count - 1].end_s - start_s);
	struct clock_lag found = { NAN, NAN, NAN, NAN, false, false };
	double interval_s = usual_interval_s(recording);
	struct search search;
	double *loads;

	if (from_s > to_s)
		return found;
	loads = measure_loads(recording);
	search.step_s = fmax(interval_s / 2,
			     fmax((to_s - from_s) / MAX_LAGS, (end_s - start_s) / MAX_GRID_POINTS));
	search.first_lag_s = floor(from_s / search.step_s) * search.step_s;
	search.nr_lags = (size_t)ceil((to_s - search.first_lag_s) / search.step_s) + 1;
	search.correlations = g_new0(double, search.nr_lags);
	found.overlaps = try_every_lag(&search, recording, loads, log, interval_s);
	find_peaks(&found, &search, end_s - start_s);
	g_free(search.correlations);
	if (!isnan(found.lag_s))
		refine(&found, recording, loads, log, search.step_s);
	g_free(loads);
	found.is_at_limit = fabs(found.lag_s) > max_lag_s + search.step_s;
	return found;
}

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
