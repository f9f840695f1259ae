// SPDX-License-Identifier: GPL-2.0
#include "share.h"
#include "wide.h"

/* Multiples of the golden ratio cover the unit interval evenly at any length. */
#define GOLDEN_FRACTION 0x9e3779b97f4a7c15ULL

void share_begin(struct share *share, u64 amount, u64 total_weight, u64 window_number)
{
	wide_t remainder;

	if (!amount || !total_weight) {
		*share = (struct share){ 0 };
		return;
	}
	remainder = (wide_t)(amount % total_weight) << 64;
	share->whole = amount / total_weight;
	share->fraction = wide_divide(remainder + total_weight - 1, total_weight);
	/* Rounding the rate up adds less than total_weight: leave room for it. */
	share->carry = lesser(window_number * GOLDEN_FRACTION, -total_weight);
}
