/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_WIDE_H
#define GERYON_MODEL_WIDE_H

#include "base.h"

/* Rounds down. A quotient above 64 bits, or a zero divisor, gives U64_MAX. */
u64 gy_wide_divide(wide_t dividend, u64 divisor);

u64 gy_wide_sqrt(wide_t value);

static inline u64 scale(u64 value, u64 numerator, u64 denominator)
{
	return gy_wide_divide((wide_t)value * numerator, denominator);
}

static inline u64 energy_uj_of(u64 power_uw, u64 duration_ns)
{
	return scale(power_uw, duration_ns, NSEC_PER_SEC);
}

static inline u64 power_uw_of(u64 energy_uj, u64 duration_ns)
{
	return scale(energy_uj, NSEC_PER_SEC, duration_ns);
}

#endif
