/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_TDP_MODEL_H
#define GERYON_MODEL_TDP_MODEL_H

#include "activity.h"

#define MAX_VOLTAGE_POINTS 32

struct voltage_point {
	u32 khz;
	u32 mv;
};

struct tdp_model {
	u32 top_khz; /* zero if unknown */
	unsigned int nr_points;
	struct voltage_point points[MAX_VOLTAGE_POINTS]; /* by rising frequency */
};

/* What a CPU that draws @top_uw at the top frequency draws at @khz, or zero for unknown. */
u64 gy_tdp_model_power_uw(const struct tdp_model *model, u64 top_uw, u64 khz);

/*
 * Gives each sample its energy as its weight, and returns their sum, in nanojoules.
 * Those whose cycles were not counted are taken to have run at @usual_khz.
 */
u64 gy_tdp_model_weigh(const struct tdp_model *model, u64 top_uw, u32 usual_khz,
		       struct activity *activity);

#endif
