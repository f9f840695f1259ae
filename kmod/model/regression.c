// SPDX-License-Identifier: GPL-2.0
/*
 * An elastic net from features x to power y, learned on line. It minimises
 *
 *	mean((y - b.x)^2) + sum(c_j (ridge x b_j^2 + 2 x lasso x mean(y) x b_j))
 *
 * over b >= 0, with each feature scaled to a mean square of one. All that it keeps
 * are running means of x x' and x y. Caution c_j is greatest at first, and least for
 * time, cycles and instructions: where the data do not decide, the model is a blend
 * of those three.
 *
 * Static power is taken out of y at each fit, and not from each sample. Its level is
 * learned too, and a correction must reach the samples that came before it.
 *
 * A register lags by up to a millisecond, so what one window lacks the next has in
 * excess. Smoothing both x and y over a few windows cancels most of that.
 */
#include "regression.h"

#define ERROR_MEMORY_NS (2 * NSEC_PER_SEC)
#define FIT_PERIOD_NS (200 * NSEC_PER_MSEC)
#define WARM_UP_NS (20 * NSEC_PER_SEC)
#define MAX_SEEN_NS (3600 * NSEC_PER_SEC)
#define MAX_PIVOTS (2 * NR_TERMS)
/* Squares of these fit, and no machine comes near them. */
#define MAX_VALUE FRACTION(20000, 1)
#define MAX_COEFFICIENT FRACTION(20000, 1)
/* A feature whose mean square is less has too few bits to learn from. */
#define MIN_MEAN_SQUARE FRACTION(1, 1000000)
/* Keeps collinear features solvable when the ridge is set to zero. */
#define MIN_RIDGE FRACTION(1, 1000000)

static fixed caution(unsigned int term, bool has_core_sensors)
{
	static const u8 by_feature[NR_FEATURES] = {
		[FEATURE_TIME] = 8,	    [FEATURE_CYCLES] = 4,	[FEATURE_FAST_CYCLES] = 16,
		[FEATURE_SOLO_CYCLES] = 16, [FEATURE_INSTRUCTIONS] = 6, [FEATURE_MISSES] = 64,
		[FEATURE_CORE_ENERGY] = 1,
	};
	enum feature feature = term % NR_FEATURES;
	unsigned int quarters = term == TERM_AWAKE ? 32 : by_feature[feature];

	/* A measurement is to be preferred to any count, even one that is less noisy. */
	if (has_core_sensors && feature != FEATURE_CORE_ENERGY)
		quarters *= term == TERM_AWAKE ? 512 : 2048;
	return FRACTION(quarters, 4);
}

fixed gy_regression_predict(const fixed *coefficients, const fixed *totals)
{
	fixed power_w = 0;
	unsigned int i;

	for (i = 0; i < NR_TERMS; i++) {
		if (coefficients[i])
			power_w = saturated(power_w + fixed_mul(coefficients[i], totals[i]));
	}
	return power_w;
}

void gy_history_add(struct history *history, const struct regression_settings *settings,
		    const fixed *totals, u64 duration_ns)
{
	u64 memory_ns = (u64)settings->memory_ms * NSEC_PER_MSEC;
	fixed *smooth = history->smooth;
	unsigned int i, j;

	history->sample_ns = min(duration_ns, MAX_SEEN_NS);
	history->smoothing = mean_weight(history->seen_ns, SMOOTHING_NS, history->sample_ns);
	history->weight = mean_weight(history->seen_ns, memory_ns, history->sample_ns);
	history->seen_ns = min(history->seen_ns + history->sample_ns, MAX_SEEN_NS);

	for (i = 0; i < NR_TERMS; i++) {
		mean_add(&smooth[i], clamp(totals[i], 0, MAX_VALUE), history->smoothing);
		/* Most machines never have some of the features. */
		if (!smooth[i] && !history->products[i][i])
			continue;
		mean_add(&history->means[i], smooth[i], history->weight);
		for (j = 0; j <= i; j++)
			mean_add(&history->products[i][j], times(smooth[i], smooth[j]),
				 history->weight);
	}
}

/* The scaled problem, over the terms that can be used. */
struct problem {
	unsigned int size;
	u8 terms[NR_TERMS];
	fixed scales[NR_TERMS];
	fixed targets[NR_TERMS];
	fixed solution[NR_TERMS];
};

static void pose(struct problem *problem, const struct regression *regression,
		 struct history *history, const struct regression_settings *settings, u32 allowed)
{
	fixed warmth = fixed_ratio(history->seen_ns + WARM_UP_NS, history->seen_ns);
	fixed ridge = fixed_mul(fixed_ratio(settings->ridge_ppm, 1000000), warmth);
	fixed lasso_w = fixed_mul(fixed_mul(fixed_ratio(settings->lasso_ppm, 1000000), warmth),
				  magnitude(regression->mean_w));
	bool has_core_sensors =
		allowed >> FEATURE_CORE_ENERGY & 1 &&
		history->products[FEATURE_CORE_ENERGY][FEATURE_CORE_ENERGY] >= MIN_MEAN_SQUARE;
	unsigned int term, row, column;

	problem->size = 0;
	for (term = 0; term < NR_TERMS; term++) {
		if (!(allowed >> term & 1) || history->products[term][term] < MIN_MEAN_SQUARE)
			continue;
		row = problem->size++;
		problem->terms[row] = term;
		problem->scales[row] = fixed_div(ONE, fixed_sqrt(history->products[term][term]));
		problem->targets[row] =
			fixed_mul(regression->products[term] -
					  times(regression->static_w, history->means[term]),
				  problem->scales[row]) -
			fixed_mul(lasso_w, caution(term, has_core_sensors));
		for (column = 0; column < row; column++) {
			history->scaled[row][column] = history->scaled[column][row] =
				fixed_mul(fixed_mul(history->products[term][problem->terms[column]],
						    problem->scales[row]),
					  problem->scales[column]);
		}
		history->scaled[row][row] =
			ONE + MIN_RIDGE + fixed_mul(ridge, caution(term, has_core_sensors));
	}
}

/* Gaussian elimination, with every unknown outside @chosen held at zero. */
static void solve_for(struct problem *problem, struct history *history, u32 chosen)
{
	fixed(*rows)[NR_TERMS + 1] = history->elimination;
	unsigned int size = 0, i, j, k;
	u8 index[NR_TERMS];

	for (i = 0; i < problem->size; i++) {
		problem->solution[i] = 0;
		if (chosen >> problem->terms[i] & 1)
			index[size++] = i;
	}
	for (i = 0; i < size; i++) {
		for (j = i; j < size; j++)
			rows[i][j] = history->scaled[index[i]][index[j]];
		rows[i][size] = problem->targets[index[i]];
	}
	for (k = 0; k < size; k++) {
		/* Only rounding can take a pivot below the ridge. */
		rows[k][k] = clamp(rows[k][k], MIN_RIDGE, FIXED_LIMIT);
		for (i = k + 1; i < size; i++) {
			fixed factor = fixed_div(rows[k][i], rows[k][k]);

			for (j = i; j <= size; j++)
				rows[i][j] = saturated(rows[i][j] - fixed_mul(factor, rows[k][j]));
		}
	}
	while (k--) {
		fixed rest = rows[k][size];

		for (j = k + 1; j < size; j++)
			rest = saturated(rest - fixed_mul(rows[k][j], problem->solution[index[j]]));
		problem->solution[index[k]] = fixed_div(rest, rows[k][k]);
	}
}

/* The first term that is in use and negative, or out of use and wanted; else -1. */
static int first_misplaced(const struct problem *problem, const struct history *history, u32 chosen)
{
	unsigned int i, j;

	for (i = 0; i < problem->size; i++) {
		fixed slope = problem->targets[i];

		if (chosen >> problem->terms[i] & 1) {
			if (problem->solution[i] < 0)
				return problem->terms[i];
			continue;
		}
		for (j = 0; j < problem->size; j++)
			slope = saturated(slope -
					  fixed_mul(history->scaled[i][j], problem->solution[j]));
		if (slope > 0)
			return problem->terms[i];
	}
	return -1;
}

/* Murty's least-index pivoting, from the last fit's terms, which are usually right. */
static void fit(struct regression *regression, struct history *history,
		const struct regression_settings *settings, u32 allowed)
{
	struct problem problem;
	unsigned int i;
	int misplaced = 0;

	pose(&problem, regression, history, settings, allowed);
	for (i = 0; i < MAX_PIVOTS && misplaced >= 0; i++) {
		solve_for(&problem, history, regression->terms_in_use);
		misplaced = first_misplaced(&problem, history, regression->terms_in_use);
		if (misplaced >= 0)
			regression->terms_in_use ^= 1U << misplaced;
	}
	/* The next sample takes up the search, and until then the old model stands. */
	if (misplaced >= 0)
		return;

	memset(regression->coefficients, 0, sizeof(regression->coefficients));
	for (i = 0; i < problem.size; i++)
		regression->coefficients[problem.terms[i]] = clamp(
			fixed_mul(problem.solution[i], problem.scales[i]), 0, MAX_COEFFICIENT);
	regression->fits++;
	regression->since_fit_ns = 0;
}

static void correct_static(struct regression *regression, fixed static_w)
{
	fixed rise_w = static_w - regression->static_w;

	regression->static_w = static_w;
	regression->smooth_w = clamp(regression->smooth_w - rise_w, -MAX_VALUE, MAX_VALUE);
	regression->mean_w = clamp(regression->mean_w - rise_w, -MAX_VALUE, MAX_VALUE);
}

void gy_regression_learn(struct regression *regression, struct history *history,
			 const struct regression_settings *settings, fixed dynamic_w,
			 fixed static_w, u32 allowed)
{
	fixed recent = mean_weight(history->seen_ns - history->sample_ns, ERROR_MEMORY_NS,
				   history->sample_ns);
	fixed predicted_w = gy_regression_predict(regression->coefficients, history->smooth);
	fixed threshold = fixed_ratio(settings->error_threshold_ppm, 1000000);
	unsigned int i;

	correct_static(regression, clamp(static_w, 0, MAX_VALUE));
	mean_add(&regression->smooth_w, clamp(dynamic_w, -MAX_VALUE, MAX_VALUE),
		 history->smoothing);
	mean_add(&regression->error_w, magnitude(regression->smooth_w - predicted_w), recent);
	mean_add(&regression->mean_w, regression->smooth_w, recent);
	for (i = 0; i < NR_TERMS; i++) {
		if (history->smooth[i] || regression->products[i])
			mean_add(&regression->products[i],
				 fixed_mul(history->smooth[i],
					   regression->smooth_w + regression->static_w),
				 history->weight);
	}
	regression->samples++;

	regression->since_fit_ns = min(regression->since_fit_ns + history->sample_ns, MAX_SEEN_NS);
	if (regression->since_fit_ns >= FIT_PERIOD_NS &&
	    regression->error_w > fixed_mul(threshold, regression->mean_w))
		fit(regression, history, settings, allowed);
}
