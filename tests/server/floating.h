/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Included first, this stands in for fixed.h, so that the same arithmetic runs on doubles. */
#ifndef GERYON_MODEL_FIXED_H
#define GERYON_MODEL_FIXED_H

#include <math.h>

#include "wide.h"

typedef double fixed;
typedef double fixed_sum;
typedef double small_sum;

#define FRACTION(numerator, denominator) ((double)(numerator) / (denominator))
#define FIXED_LIMIT 0x1p29

#define fixed_product(a, b) ((double)(a) * (double)(b))
#define fixed_round(sum) (sum)
#define small_product fixed_product
#define small_round fixed_round
#define fixed_mul(a, b) fixed_product(a, b)
#define fixed_ratio(numerator, denominator) fixed_div((double)(numerator), (double)(denominator))
#define fixed_weight(value) ((u64)((value)*0x1p32))

typedef double fine;
typedef double coarse;

#define fine_of(value) (value)
#define fine_round(value) (value)
#define coarse_of(value) (value)
#define fine_add_product(sum, a, b) ((sum) + (a) * (b))
#define fixed_add_product fine_add_product

static inline double fixed_div(double dividend, double divisor)
{
	return divisor > 0 ? dividend / divisor : copysign(FIXED_LIMIT, dividend);
}

static inline double fixed_sqrt(double value)
{
	return value > 0 ? sqrt(value) : 0;
}

#endif
