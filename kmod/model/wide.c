// SPDX-License-Identifier: GPL-2.0
/*
 * 128-by-64-bit division. The kernel links no __udivti3, and its
 * mul_u64_u64_div_u64() faults on overflow on x86 and is inexact elsewhere.
 */
#include "wide.h"

/*
 * One step of schoolbook division in base 2^32. With the divisor's top bit set,
 * a guess from its upper half is at most two too high.
 */
static u64 next_digit(u64 *remainder, u32 brought_down, u64 divisor)
{
	wide_t dividend = (wide_t)*remainder << 32 | brought_down;
	u64 digit = min(*remainder / (divisor >> 32), U32_MAX);

	while ((wide_t)digit * divisor > dividend)
		digit--;
	*remainder = (u64)dividend - digit * divisor;
	return digit;
}

u64 gy_wide_divide(wide_t dividend, u64 divisor)
{
	u64 remainder = dividend >> 64;
	u64 low = (u64)dividend;
	u64 upper_digit;
	int shift;

	if (remainder >= divisor)
		return U64_MAX;
	if (!remainder)
		return low / divisor;

	shift = __builtin_clzll(divisor);
	if (shift) {
		divisor <<= shift;
		remainder = remainder << shift | low >> (64 - shift);
		low <<= shift;
	}
	upper_digit = next_digit(&remainder, low >> 32, divisor);
	return upper_digit << 32 | next_digit(&remainder, (u32)low, divisor);
}

/* Newton's method, from above. */
u64 gy_wide_sqrt(wide_t value)
{
	u64 high = value >> 64, root, quotient;
	int bits;

	if (!value)
		return 0;
	bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((u64)value);
	root = U64_MAX >> (64 - (bits + 1) / 2);
	while ((quotient = gy_wide_divide(value, root)) < root)
		root = quotient + (root - quotient) / 2;
	return root;
}
