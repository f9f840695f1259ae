/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_KALMAN_H
#define GERYON_MODEL_KALMAN_H

#include "mean.h"

/* So that any sum over states of a covariance times an input fits. No silicon comes near. */
#define KALMAN_MAX_STATES 405
#define MAX_DEVIATION FRACTION(16, 1)
#define KALMAN_MAX_INPUT FRACTION(8192, 1)
#define KALMAN_MAX_STATE FRACTION(256, 1)

#define MAX_SUMMED 12

#define TRIANGLE(size) ((size) * ((size) + 1) / 2)

struct kalman {
	unsigned int size;
	fixed states[KALMAN_MAX_STATES];
	fixed inputs[KALMAN_MAX_STATES]; /* of the next reading; the caller's to set */
	fixed gains[KALMAN_MAX_STATES]; /* each state's covariance with that reading */
	fine *covariance; /* the lower triangle, row by row; the caller's memory */

	/* Too large for a kernel stack. */
	fine scratch[KALMAN_MAX_STATES];
	u16 used[KALMAN_MAX_STATES];
};

/* Makes a state @value, give or take @deviation, and independent of the others. */
void gy_kalman_set(struct kalman *filter, unsigned int state, fixed value, fixed deviation);
/* The state has moved by nobody knows what, with this deviation. */
void gy_kalman_widen(struct kalman *filter, unsigned int state, fixed deviation);
/* So have they all, together, by these amounts. */
void gy_kalman_widen_together(struct kalman *filter, const fixed *deviations);
/* Makes state @to be @factor, at most one, times state @from, which may be the same. */
void gy_kalman_copy(struct kalman *filter, unsigned int to, unsigned int from, fixed factor);

fixed gy_kalman_variance(const struct kalman *filter, unsigned int state);

/* A few states, in rising order, each times a weight. */
struct kalman_sum {
	unsigned int count;
	u16 states[MAX_SUMMED];
	fixed weights[MAX_SUMMED];
};

static inline void kalman_sum_add(struct kalman_sum *sum, unsigned int state, fixed weight)
{
	if (!weight)
		return;
	sum->states[sum->count] = state;
	sum->weights[sum->count++] = clamp(weight, -KALMAN_MAX_INPUT, KALMAN_MAX_INPUT);
}

fixed gy_kalman_value_of(const struct kalman *filter, const struct kalman_sum *sum);
fixed gy_kalman_variance_of(const struct kalman *filter, const struct kalman_sum *sum);
/* If the sum is above @most, brings it down by the likeliest change to all states, and says so. */
bool gy_kalman_keep_below(struct kalman *filter, const struct kalman_sum *sum, fixed most);

/* Sets the gains from the inputs, and returns the variance of what those predict. */
fixed gy_kalman_project(struct kalman *filter);
/*
 * Then learns from a reading that was @surprise times @deviation above the prediction.
 * Returns false if rounding has spoilt the covariance, which is better lost than believed.
 */
bool gy_kalman_correct(struct kalman *filter, fixed surprise, fixed deviation);

#endif
