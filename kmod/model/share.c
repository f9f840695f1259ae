// SPDX-License-Identifier: GPL-2.0
#include "share.h"
#include "wide.h"

struct share gy_share_begin(u64 amount, u64 total_weight, u64 window_number)
{
	wide_t remainder;

	if (!amount || !total_weight)
		return (struct share){ 0 };
	remainder = (wide_t)(amount % total_weight) << 64;
	return (struct share){
		.whole = amount / total_weight,
		.fraction = gy_wide_divide(remainder + total_weight - 1, total_weight),
		/* Rounding the rate up adds less than total_weight: leave room for it. */
		.carry = min(share_dither(window_number), -total_weight),
	};
}
