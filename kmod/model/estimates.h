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
	sum->uncertainty += part->uncertainty;
}

/* For a sum that may last for years. Its uncertainty holds 72 GJ, and must not fall. */
static inline void estimates_add_to_total(struct estimates *sum, const struct estimates *part)
{
	estimates_add(sum, part);
	if (sum->uncertainty < part->uncertainty)
		sum->uncertainty = U64_MAX;
}

/* A workload's threads differ by 2% in what no counter shows. In a group that cancels. */
static inline void estimates_add_to_thread(struct estimates *sum, const struct estimates *part)
{
	estimates_add(sum, part);
	sum->uncertainty += part->energy_uj * ((1 << UNCERTAINTY_BITS) / 50);
}

/* One standard deviation, taking the errors of all windows to be in the same direction. */
static inline u64 estimates_uncertainty_uj(const struct estimates *estimates)
{
	return estimates->uncertainty >> UNCERTAINTY_BITS;
}

#endif
