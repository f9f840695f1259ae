/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_RANDOM_H
#define BUSY_RANDOM_H

#include <glib.h>
#include <math.h>

static inline double uniform(GRand *dice, double low, double high)
{
	return low + (high - low) * (g_rand_int(dice) + 0.5) / 0x1p32;
}

static inline double log_uniform(GRand *dice, double low, double high)
{
	return exp(uniform(dice, log(low), log(high)));
}

static inline int between(GRand *dice, int least, int most)
{
	return g_rand_int_range(dice, least, most + 1);
}

static inline gboolean chance(GRand *dice, double probability)
{
	return uniform(dice, 0, 1) < probability;
}

static inline double exponential(GRand *dice, double mean)
{
	return -mean * log(uniform(dice, 0, 1));
}

static inline double normal(GRand *dice, double deviation)
{
	double radius = sqrt(exponential(dice, 2));

	return deviation * radius * cos(uniform(dice, 0, 2 * M_PI));
}

/* A factor around 1. */
static inline double scatter(GRand *dice, double deviation)
{
	return exp(normal(dice, deviation));
}

/* One step of a walk around zero that forgets itself in 1 / @rate steps. */
static inline double wander(GRand *dice, double value, double rate, double deviation)
{
	return value * (1 - rate) + normal(dice, deviation * sqrt(2 * rate));
}

#endif
