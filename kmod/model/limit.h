/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_LIMIT_H
#define GERYON_MODEL_LIMIT_H

#include "costs.h"

struct movement {
	fixed smooth, mean;
	fixed deviation; /* mean absolute */
};

/* Watches whether a package's power moves, and its work. */
struct limit {
	u64 seen_ns; /* since power last stepped */
	struct movement power_w, work;
	u64 moved_ns; /* for how long either has, up to a few seconds */
	fixed shown_w; /* what is no task's work, as learned while power moved */
	u64 held_ns; /* not zero if the model has lately had to be held back */
};

void gy_limit_watch(struct limit *limit, const struct observation *observation, u64 duration_ns);
bool gy_limit_is_reached(const struct limit *limit);
/* Neither power nor work moves, or ever has for long, so the readings have told nothing apart. */
bool gy_limit_is_still(const struct limit *limit);
/* After each reading. On a typical server, @typical_w above @static_w would be no task's work. */
void gy_limit_guard(struct limit *limit, struct kalman *filter, fixed static_w, fixed typical_w,
		    u64 duration_ns);

#endif
