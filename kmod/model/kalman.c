// SPDX-License-Identifier: GPL-2.0
/*
 * A Kalman filter's algebra. States x, of covariance P, are read through inputs h. A reading
 * that differs from h'x by e, of which S is the variance, corrects them:
 *
 *	k = Ph        x += k e / S        P -= k k' / S
 *
 * Two states that always have the same input keep the difference that they had, and P goes
 * on saying that it is unknown. Each step takes time in proportion to the square of the size.
 */
#include "kalman.h"

/* Less is lost in the rounding of a few hundred products. */
#define MIN_VARIANCE FRACTION(1, 1000000)

static fine *row_of(const struct kalman *filter, unsigned int state)
{
	return filter->covariance + TRIANGLE(state);
}

static fine *entry(const struct kalman *filter, unsigned int a, unsigned int b)
{
	return a < b ? row_of(filter, b) + a : row_of(filter, a) + b;
}

fixed gy_kalman_variance(const struct kalman *filter, unsigned int state)
{
	return fine_round(row_of(filter, state)[state]);
}

void gy_kalman_widen(struct kalman *filter, unsigned int state, fixed deviation)
{
	coarse step = coarse_of(clamp(deviation, 0, MAX_DEVIATION));
	fine *variance = entry(filter, state, state);

	if (fine_round(*variance) < squared(MAX_DEVIATION))
		*variance = fine_add_product(*variance, step, step);
}

void gy_kalman_set(struct kalman *filter, unsigned int state, fixed value, fixed deviation)
{
	unsigned int i;

	for (i = 0; i < filter->size; i++)
		*entry(filter, state, i) = 0;
	filter->states[state] = clamp(value, -KALMAN_MAX_STATE, KALMAN_MAX_STATE);
	gy_kalman_widen(filter, state, deviation);
}

void gy_kalman_copy(struct kalman *filter, unsigned int to, unsigned int from, fixed factor)
{
	fine variance = times(times(*entry(filter, from, from), factor), factor);
	unsigned int i;

	for (i = 0; i < filter->size; i++) {
		if (i != to)
			*entry(filter, to, i) = times(*entry(filter, from, i), factor);
	}
	*entry(filter, to, to) = variance;
	filter->states[to] = times(filter->states[from], factor);
}

/* P += sign x scratch x scratch'. */
static void add_square(struct kalman *filter, int sign)
{
	const coarse *vector = filter->scratch;
	size_t i, j;

	for (i = 0; i < filter->size; i++) {
		coarse factor = sign * vector[i];
		fine *row = row_of(filter, i);

		if (!factor)
			continue;
#pragma GCC unroll 8
		for (j = 0; j <= i; j++)
			row[j] = fine_add_product(row[j], factor, vector[j]);
	}
}

void gy_kalman_widen_together(struct kalman *filter, const fixed *deviations)
{
	unsigned int i;

	for (i = 0; i < filter->size; i++) {
		if (gy_kalman_variance(filter, i) >= squared(MAX_DEVIATION))
			return;
		filter->scratch[i] = coarse_of(clamp(deviations[i], -MAX_DEVIATION, MAX_DEVIATION));
	}
	add_square(filter, 1);
}

fixed gy_kalman_value_of(const struct kalman *filter, const struct kalman_sum *sum)
{
	fixed value = 0;
	unsigned int i;

	for (i = 0; i < sum->count; i++)
		value += times(filter->states[sum->states[i]], sum->weights[i]);
	return value;
}

fixed gy_kalman_variance_of(const struct kalman *filter, const struct kalman_sum *sum)
{
	const fixed *weights = sum->weights;
	fixed variance = 0;
	unsigned int i, j;

	for (i = 0; i < sum->count; i++) {
		const fine *row = row_of(filter, sum->states[i]);
		fixed half = fixed_add_product(0, row[sum->states[i]], fine_of(weights[i] / 2));

		for (j = 0; j < i; j++)
			half = fixed_add_product(half, row[sum->states[j]], fine_of(weights[j]));
		variance = saturated(variance + 2 * fixed_mul(half, weights[i]));
	}
	return variance;
}

bool gy_kalman_keep_below(struct kalman *filter, const struct kalman_sum *sum, fixed most)
{
	fixed excess = gy_kalman_value_of(filter, sum) - most, variance, step;
	unsigned int i, j;

	if (excess <= 0)
		return false;
	variance = gy_kalman_variance_of(filter, sum);
	if (variance < MIN_VARIANCE)
		return false;
	step = fixed_div(excess, variance);
	for (i = 0; i < filter->size; i++) {
		fixed covariance = 0;

		for (j = 0; j < sum->count; j++)
			covariance =
				fixed_add_product(covariance, *entry(filter, sum->states[j], i),
						  fine_of(sum->weights[j]));
		filter->states[i] = clamp(filter->states[i] - fixed_mul(covariance, step),
					  -KALMAN_MAX_STATE, KALMAN_MAX_STATE);
	}
	return true;
}

/* Most workloads do not run in a window, and their rows need only the columns of those that do. */
fixed gy_kalman_project(struct kalman *filter)
{
	fine *inputs = filter->scratch;
	fixed *gains = filter->gains;
	u16 *used = filter->used;
	size_t i, j, nr_used = 0;
	fixed variance = 0;

	for (i = 0; i < filter->size; i++) {
		const fine *row = row_of(filter, i);
		fine input = inputs[i] = fine_of(filter->inputs[i]);
		fixed sum = 0;

		if (input) {
			used[nr_used++] = i;
			sum = fixed_add_product(0, row[i], input);
#pragma GCC unroll 8
			for (j = 0; j < i; j++) {
				sum = fixed_add_product(sum, row[j], inputs[j]);
				gains[j] = fixed_add_product(gains[j], row[j], input);
			}
		} else if (row[i]) {
			for (j = 0; j < nr_used; j++)
				sum = fixed_add_product(sum, row[used[j]], inputs[used[j]]);
		}
		gains[i] = sum;
	}
	for (j = 0; j < nr_used; j++)
		variance = saturated(variance + fixed_mul(gains[used[j]], filter->inputs[used[j]]));
	return variance;
}

bool gy_kalman_correct(struct kalman *filter, fixed surprise, fixed deviation)
{
	fixed per_deviation = fixed_div(ONE, deviation);
	unsigned int i;

	for (i = 0; i < filter->size; i++) {
		fixed step;

		filter->scratch[i] = 0;
		if (!filter->gains[i])
			continue;
		step = fixed_mul(filter->gains[i], per_deviation);
		/* A reading cannot tell more of a state than was unknown. */
		if (squared(step) > gy_kalman_variance(filter, i) + MIN_VARIANCE)
			return false;
		filter->scratch[i] = coarse_of(step);
		filter->states[i] = clamp(filter->states[i] + fixed_mul(step, surprise),
					  -KALMAN_MAX_STATE, KALMAN_MAX_STATE);
	}
	add_square(filter, -1);
	return true;
}
