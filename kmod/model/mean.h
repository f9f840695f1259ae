/* SPDX-License-Identifier: GPL-2.0 */
/* Running means whose memory is a length of time, however long each sample is. */
#ifndef GERYON_MODEL_MEAN_H
#define GERYON_MODEL_MEAN_H

#include "fixed.h"

#define ONE FRACTION(1, 1)

static inline fixed saturated(fixed value)
{
	return clamp(value, -FIXED_LIMIT, FIXED_LIMIT);
}

static inline fixed magnitude(fixed value)
{
	return value < 0 ? -value : value;
}

static inline fixed squared(fixed value)
{
	return fixed_mul(value, value);
}

/* For operands whose product is known to fit. */
static inline fixed times(fixed a, fixed b)
{
	return fixed_round(fixed_product(a, b));
}

/* The sum of a[i] x b[i] for @from <= i < @to, which is known to fit. */
static inline fixed fixed_dot(const fixed *a, const fixed *b, unsigned int from, unsigned int to)
{
	fixed_sum sum = 0;

	for (; from < to; from++)
		sum += fixed_product(a[from], b[from]);
	return fixed_round(sum);
}

/* value x factor as a whole number, for showing. */
static inline u64 fixed_scaled(fixed value, u64 factor)
{
	return value > 0 ? scale(fixed_weight(value), factor, 1ULL << 32) : 0;
}

/* The weight of a new sample. Until the memory has filled, all count alike. */
static inline fixed mean_weight(u64 seen_ns, u64 memory_ns, u64 sample_ns)
{
	return fixed_ratio(sample_ns, max(min(seen_ns, memory_ns) + sample_ns, 1));
}

static inline void mean_add(fixed *mean, fixed sample, fixed weight)
{
	*mean += fixed_mul(saturated(sample) - *mean, weight);
}

#endif
