/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Splits an amount in proportion to weights, exactly, with no division per part.
 *
 * The rate, amount / total weight, is kept to 64 binary places and rounded up.
 * Each part is its weight times the rate, and hands its fraction on to the next.
 * So 10 uJ over three equal weights gives 3, 3 and 4, and once all the weight
 * has been taken the parts add up to the amount.
 *
 * A task that always stood first and earned 0.4 uJ a window would never be paid,
 * so the first fraction is not zero: it sweeps [0, 1) as the windows go by.
 */
#ifndef GERYON_MODEL_SHARE_H
#define GERYON_MODEL_SHARE_H

#include "base.h"

struct share {
	u64 whole;
	u64 fraction;
	u64 carry;
};

/* With no weight at all, every part is zero. */
struct share gy_share_begin(u64 amount, u64 total_weight, u64 window_number);

/* The fraction that a window's sharing starts from. */
static inline u64 share_dither(u64 window_number)
{
	/* Multiples of the golden ratio cover the unit interval evenly at any length. */
	return window_number * 0x9e3779b97f4a7c15ULL;
}

/* Cheaper, where parts need be right only on average. @fraction has 64 binary places. */
static inline u64 share_roughly(u64 amount, u64 fraction, u64 dither)
{
	return (u64)(((wide_t)amount * fraction + dither) >> 64);
}

static inline u64 share_take(struct share *share, u64 weight)
{
	wide_t fractions = (wide_t)weight * share->fraction + share->carry;

	share->carry = (u64)fractions;
	return weight * share->whole + (u64)(fractions >> 64);
}

#endif
