/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef MODEL_TEST_H
#define MODEL_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "base.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define MS(count) ((u64)(count)*NSEC_PER_MSEC)
#define WATTS(count) ((u64)((count)*1000000.0))

#define assert_near(value, expected, fraction)                                                     \
	do {                                                                                       \
		double seen = (double)(value), wanted = (double)(expected);                        \
		if (!(fabs(seen - wanted) <= (fraction)*fabs(wanted)))                             \
			fail_msg("%s is %g, not within %g of %g", #value, seen, fraction, wanted); \
	} while (0)

/* xorshift64, always from the same seed. */
static inline u64 random_bits(void)
{
	static u64 bits = 88172645463325252ULL;

	bits ^= bits << 13;
	bits ^= bits >> 7;
	bits ^= bits << 17;
	return bits;
}

/* Every magnitude below 2^bits is as likely as any other. */
static inline u64 random_magnitude(unsigned int bits)
{
	u64 shift = 64 - bits + random_bits() % bits;

	return random_bits() >> shift;
}

#endif
