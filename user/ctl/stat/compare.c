// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Welch's t-test on the logarithm of the ratio of two means, with one covariate.
 *
 * Busy neighbours move a command's joules: they share the cost of an awake package, and take its
 * cache and its SMT siblings. Runs beside the same neighbour all err the same way, so their spread
 * does not show it. Each run therefore has the other tasks' share of the busy CPUs, x, and
 *
 *     energy / its set's mean = 1 + slope * (x - its set's mean) + noise
 *
 * Where x varies within the sets the slope is learned, and the neighbours' part of the noise goes.
 * Where it only differs between them the slope is as unknown as before, and so is the change.
 *
 * A noisy machine also drifts, and drift does not average out. It shows as runs that are more like
 * the next than like the rest, and counts against a baseline that was made at another time.
 *
 * Take 10 J in the baseline and 12 J now, in five runs each that spread by 1%. With x = 0 both
 * times, that is 18 +- 1.4 in hundredths of a logarithm, and fails. With x = 0.5 in the baseline
 * alone, it is 18 +- 20.
 */
#include <float.h>

#include "stat.h"

/* The slope's standard deviation before any run: one equal neighbour may move a bill by a fifth. */
#define SLOPE_PRIOR 0.4
/* Smaller differences in x are mostly the error of measuring it, and teach nothing. */
#define SHARE_NOISE 0.03
/* Of one run, as a part of its energy: at least, and where no run was repeated. */
#define LEAST_NOISE 0.001
#define ASSUMED_NOISE 0.1
/* All of the spread is taken for drift at first, and that belief weighs as much as so many runs. */
#define DRIFT_PRIOR_RUNS 21

/* One-sided, and at each look. 'make bench ONLY=gate' shows what they come to over all the looks. */
#define LEVEL_TO_FAIL 0.0015
#define LEVEL_TO_PASS 0.005

static double square(double x)
{
	return x * x;
}

/* About the means, by Welford's method. */
void sample_add(struct sample *sample, double energy_uj, double others_share)
{
	double more_uj = energy_uj - sample->mean_uj;
	double more_share = others_share - sample->mean_share;

	if (sample->count++) {
		sample->of_steps.yy += square(energy_uj - sample->last_uj);
		sample->of_steps.xy +=
			(energy_uj - sample->last_uj) * (others_share - sample->last_share);
		sample->of_steps.xx += square(others_share - sample->last_share);
	}
	sample->last_uj = energy_uj;
	sample->last_share = others_share;
	sample->mean_uj += more_uj / sample->count;
	sample->mean_share += more_share / sample->count;
	sample->about_means.yy += more_uj * (energy_uj - sample->mean_uj);
	sample->about_means.xy += more_share * (energy_uj - sample->mean_uj);
	sample->about_means.xx += more_share * (others_share - sample->mean_share);
}

/* A sample's sums, in parts of its mean. */
struct sums {
	struct squares spread, steps;
	double freedom;
	double least_variance;
};

static struct squares scaled(struct squares squares, double mean_uj, bool with_shares)
{
	return (struct squares){ squares.yy / square(mean_uj),
				 with_shares ? squares.xy / mean_uj : 0,
				 with_shares ? squares.xx : 0 };
}

static struct sums sums_of(const struct sample *sample, bool with_shares)
{
	double mean_uj = fmax(sample->mean_uj, 1);

	return (struct sums){
		.spread = scaled(sample->about_means, mean_uj, with_shares),
		.steps = scaled(sample->of_steps, mean_uj, with_shares),
		.freedom = sample->count - 1.0,
		/* Rounded runs may well all be the same. */
		.least_variance = square(fmax(LEAST_NOISE, sample->step_uj / 2 / mean_uj)),
	};
}

static double residual(struct squares squares, double slope)
{
	return squares.yy - 2 * slope * squares.xy + square(slope) * squares.xx;
}

static double variance_about(const struct sums *sums, double slope)
{
	return fmax(sums->freedom > 0 ? residual(sums->spread, slope) / sums->freedom :
					square(ASSUMED_NOISE),
		    sums->least_variance);
}

/* Of one set's level. Independent runs differ from the next by twice their variance. */
static double variance_of_drift(const struct sums *a, const struct sums *b, double slope)
{
	double spread = residual(a->spread, slope) + residual(b->spread, slope);
	double steps = residual(a->steps, slope) + residual(b->steps, slope);
	double freedom = a->freedom + b->freedom;
	double assumed = freedom > 0 ? spread / freedom : 0;

	return fmax((spread - steps / 2 + DRIFT_PRIOR_RUNS * assumed) /
			    (freedom + DRIFT_PRIOR_RUNS),
		    0);
}

struct change change_between(const struct sample *before, const struct sample *now)
{
	double more_share = now->mean_share - before->mean_share;
	struct sums a = sums_of(before, !isnan(more_share)), b = sums_of(now, !isnan(more_share));
	double freedom = a.freedom + b.freedom;
	double noise = fmax((a.spread.yy + b.spread.yy) / fmax(freedom, 1), square(LEAST_NOISE));
	double ridge = noise / square(SLOPE_PRIOR) + freedom * square(SHARE_NOISE);
	double weight = a.spread.xx + b.spread.xx + ridge;
	double slope = (a.spread.xy + b.spread.xy) / weight;
	double of_before, of_now, of_load, of_drift, variance;

	if (isnan(more_share))
		more_share = 0;
	a.freedom -= a.spread.xx / weight;
	b.freedom -= b.spread.xx / weight;
	/* A lone run borrows the other set's spread. */
	of_before = variance_about(before->count > 1 ? &a : &b, slope) / before->count;
	of_now = variance_about(now->count > 1 ? &b : &a, slope) / now->count;
	of_load = square(SLOPE_PRIOR * more_share) * ridge / weight;
	of_drift = 2 * variance_of_drift(&a, &b, slope);
	variance = of_before + of_now + of_load + of_drift;

	if (before->count > 1 && now->count > 1)
		freedom = square(variance) /
			  (square(of_before) / a.freedom + square(of_now) / b.freedom +
			   square(of_drift) / freedom);
	return (struct change){
		.estimate = log(now->mean_uj / before->mean_uj) - slope * more_share,
		.error = sqrt(variance),
		.error_of_before = sqrt(of_before + of_drift),
		.error_of_load = sqrt(of_load),
		.freedom = freedom,
	};
}

/* A pair has met much the same neighbours and the same drift, so its gap is free of both. */
struct change change_in_pairs(const struct sample *before, const struct sample *now,
			      const struct sample *gaps)
{
	double freedom = gaps->count - 1.0;
	double variance = freedom > 0 ? gaps->about_means.yy / freedom : 2 * square(ASSUMED_NOISE);
	double least = sums_of(before, false).least_variance + sums_of(now, false).least_variance;

	return (struct change){
		.estimate = log(now->mean_uj / before->mean_uj),
		.error = sqrt(fmax(variance, least) / gaps->count),
		.freedom = freedom,
	};
}

/* A budget is for the joules as they came, and one run is simply over it or not. */
struct change change_from_budget(double budget_uj, const struct sample *now)
{
	struct sums sums = sums_of(now, false);

	return (struct change){
		.estimate = now->mean_uj == budget_uj ? 0 : log(now->mean_uj / budget_uj),
		.error = sums.freedom ? sqrt(variance_about(&sums, 0) / now->count) : 0,
		.freedom = sums.freedom,
	};
}

/*
 * No number of runs tells 4.9% from 5.1%. So a change over the limit must only be surely above
 * the limit less the margin, and one within it surely below the limit plus the margin.
 */
enum gate_outcome change_judge(struct change change, double limit, double margin)
{
	bool is_over = change.estimate > log(limit) + DBL_EPSILON;
	double distance = fabs(change.estimate - log(is_over ? limit - margin : limit + margin));
	double chance = student_tail(distance / change.error, change.freedom ?: INFINITY);

	if (is_over)
		return chance < LEVEL_TO_FAIL ? GATE_EXCEEDED : GATE_UNDECIDED;
	return chance < LEVEL_TO_PASS || !change.freedom ? GATE_PASSED : GATE_UNDECIDED;
}
