/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_ESTIMATOR_H
#define GERYON_MODEL_ESTIMATOR_H

#include "learning.h"

/* How well something predicts the power above static, scaled by how the two lately compared. */
struct forecast {
	fixed smooth;
	fixed recent;
	fixed error_w; /* mean absolute */
};

/* Decides the weights by which one domain's energy_uj is shared. */
struct estimator {
	struct learner learner;

	u64 seen_ns;
	fixed smooth_w, recent_w;
	struct forecast by_model, by_time;
	bool fallen_back; /* to CPU time */

	u64 since_deviations_ns;
	u32 deviations[MAX_TRACKED + 1]; /* by a sample's place; zero if out of date */
};

/* Sets each sample's weight and deviation, and then learns. Returns the weights' sum. */
u64 gy_estimator_weigh(struct estimator *estimator, const struct observation *observation);

#endif
