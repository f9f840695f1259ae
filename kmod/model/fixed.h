/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Signed numbers with 32 binary places. Results saturate at FIXED_LIMIT, which
 * leaves room to add or subtract three of them with the ordinary operators.
 */
#ifndef GERYON_MODEL_FIXED_H
#define GERYON_MODEL_FIXED_H

#include "wide.h"

typedef s64 fixed;
typedef __int128 fixed_sum; /* of products, before rounding */

#define FRACTION(numerator, denominator) ((fixed)(((s64)(numerator) << 32) / (denominator)))
#define FIXED_LIMIT ((fixed)1 << 61)

static inline fixed_sum fixed_product(fixed a, fixed b)
{
	/* GCC would widen an operand that it meets twice, and then multiply three times. */
	asm("" : "+r"(a), "+r"(b));
	return (fixed_sum)a * b;
}

/* For a sum that is known to fit. */
static inline fixed fixed_round(fixed_sum sum)
{
	return (fixed)(sum >> 32);
}

/* One word will do for products that are not negative, and whose sum is below one. */
typedef u64 small_sum;

static inline small_sum small_product(fixed a, fixed b)
{
	return (u64)a * (u64)b;
}

static inline fixed small_round(small_sum sum)
{
	return (fixed)(sum >> 32);
}

static inline fixed fixed_mul(fixed a, fixed b)
{
	fixed_sum product = fixed_product(a, b) + (1LL << 31);
	s64 top = (s64)(product >> 93);

	if (top == 0 || top == -1)
		return fixed_round(product);
	return top < 0 ? -FIXED_LIMIT : FIXED_LIMIT;
}

/* A zero denominator gives the limit. */
static inline fixed fixed_ratio(u64 numerator, u64 denominator)
{
	if (__builtin_expect(numerator < FIXED_LIMIT >> 32 && denominator, 1))
		return (numerator << 32) / denominator;
	return min(gy_wide_divide((wide_t)numerator << 32, denominator), FIXED_LIMIT);
}

/* The divisor is not negative. */
static inline fixed fixed_div(fixed dividend, fixed divisor)
{
	return dividend < 0 ? -fixed_ratio(-dividend, divisor) : fixed_ratio(dividend, divisor);
}

/* Of a value that is not negative, in units of 2^-32: exact, and fit for share.h. */
static inline u64 fixed_weight(fixed value)
{
	return value;
}

static inline fixed fixed_sqrt(fixed value)
{
	return value > 0 ? gy_wide_sqrt((wide_t)value << 32) : 0;
}

/*
 * A covariance has 48 binary places, as it is the small difference of large products. The
 * filter's inner loops are made of these, which wrap where its caller could not check.
 */
typedef s64 fine;

static inline fine fine_of(fixed value)
{
	return (fine)((u64)value << 16);
}

static inline fixed fine_round(fine value)
{
	return value >> 16;
}

/* With 24 binary places, so that the product of two takes one word. */
typedef s64 coarse;

static inline coarse coarse_of(fixed value)
{
	return (value + 128) >> 8;
}

static inline fine fine_add_product(fine sum, coarse a, coarse b)
{
	return (fine)((u64)sum + (u64)a * (u64)b);
}

static inline fixed fixed_add_product(fixed sum, fine a, fine b)
{
	return (fixed)((u64)sum + (u64)((__int128)a * b >> 64));
}

#endif
