/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_UNIT_MODEL_H
#define GERYON_MODEL_UNIT_MODEL_H

#include "activity.h"

#define MIN_POWER_W FRACTION(1, 1000)

/* A model's coefficients, scaled so that one window's samples add up to one. */
struct unit_model {
	fixed coefficients[NR_CORE_KINDS][NR_FEATURES + 1]; /* padded to a power of two */
	fixed total;
	unsigned int nr_features; /* those after these have no weight */
};

/* Leaves out staying awake, and adds @by_time_w to be shared by CPU time. */
void gy_unit_model_make(struct unit_model *model, const fixed *coefficients,
			const struct activity *activity, enum feature basis, fixed by_time_w);

/* Sets each sample's modelled weight. Returns their sum. */
u64 gy_unit_model_weigh(const struct unit_model *model, struct activity *activity);

#endif
