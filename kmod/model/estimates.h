/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_ESTIMATES_H
#define GERYON_MODEL_ESTIMATES_H

#include "wide.h"

#define UNCERTAINTY_BITS 8

/* What each estimator has billed someone, in one domain. */
struct estimates {
	u64 energy_uj;
	u64 usage_uj;
	u64 ratio_uj;
	u64 regression_uj;
	u64 uncertainty; /* microjoules, with UNCERTAINTY_BITS binary places */
};

static inline void estimates_add(struct estimates *sum, const struct estimates *part)
{
	sum->energy_uj += part->energy_uj;
	sum->usage_uj += part->usage_uj;
	sum->ratio_uj += part->ratio_uj;
	sum->regression_uj += part->regression_uj;
	/* It holds 72 GJ, and must not fall. */
	if (__builtin_add_overflow(sum->uncertainty, part->uncertainty, &sum->uncertainty))
		sum->uncertainty = U64_MAX;
}

/* One standard deviation, taking the errors of all windows to be in the same direction. */
static inline u64 estimates_uncertainty_uj(const struct estimates *estimates)
{
	return estimates->uncertainty >> UNCERTAINTY_BITS;
}

#endif
