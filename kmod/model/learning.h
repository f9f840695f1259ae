/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_LEARNING_H
#define GERYON_MODEL_LEARNING_H

#include "limit.h"
#include "noise.h"

/* One domain's costs, and all that it takes to learn them. */
struct learner {
	struct costs costs;
	struct noise noise;
	struct limit limit;

	bool started; /* the costs have been scaled to a reading */
	bool knows_static;
	bool holding; /* with no counters, flat power has nothing to teach */
	int last_outlier; /* which way the last reading was far out, if it was */
	fixed widest_unit_w; /* the highest typical cost that the variances allow for */
	fixed mean_w;
	fixed mean_speed;
	fixed least_awake; /* the least input that STATE_AWAKE has had */

	/* Windows are summed into a reading until there is time to learn from it. */
	u64 earned_ns;
	u64 reading_ns;
	fixed reading_w;
};

/* What is kept over a reload. All is zero if nothing had been learned. */
struct lasting_costs {
	fixed unit_w;
	fixed pivot_speed;
	fixed mean_w;
	fixed states[STATE_OWN];
};

/* Forgets everything. */
void gy_learner_reset(struct learner *learner, const struct tracking *tracking);
void gy_learner_save(const struct learner *learner, struct lasting_costs *lasting);
/* Forgets everything but this, whose figures need not be sane. */
void gy_learner_resume(struct learner *learner, const struct tracking *tracking,
		       const struct lasting_costs *lasting);
/* From the window that was last weighed. */
void gy_learner_learn(struct learner *learner, const struct observation *observation);
/* What the package would draw, awake and cool, with no task. */
fixed gy_learner_intercept_w(const struct learner *learner, fixed *deviation_w);

#endif
