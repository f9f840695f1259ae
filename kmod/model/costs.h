/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_COSTS_H
#define GERYON_MODEL_COSTS_H

#include "kalman.h"
#include "tracking.h"

enum {
	/* Powers of the whole package, in units of PACKAGE_UNIT watts. */
	STATE_STATIC,
	STATE_AWAKE,
	STATE_LEAKAGE, /* for ten degrees above an idle package's temperature */
	STATE_MISFIT,
	STATE_LAG,
	/* How far the part's voltage curve is from the one that the features assume. */
	STATE_CURVE_SLOPE,
	STATE_CURVE_BEND,
	/* Watts for each feature on each kind of core, and then each tracked workload's own. */
	STATE_FEATURES,
	STATE_OWN = STATE_FEATURES + NR_CORE_KINDS * NR_FEATURES
};

_Static_assert(STATE_OWN + 2 * MAX_TRACKED <= KALMAN_MAX_STATES, "the filter is too small");

/* So that a state holds the largest static power that may be set. */
#define PACKAGE_UNIT 64
#define MAX_POWER_W (PACKAGE_UNIT * KALMAN_MAX_STATE)

/* From the lowest voltage to the highest, its square changes by less. */
#define MAX_BEND 4

/* A workload pays its own for work and for instructions; in DRAM, or with no PMU, for one thing. */
#define MAX_OWN_STATES 2

/* What there is to go by. Each, once seen, stays. */
struct evidence {
	bool counters;
	bool misses;
	bool core_sensors;
};

/* What things cost in one domain of one package. */
struct costs {
	enum cost_kind kind;
	struct evidence evidence;
	unsigned int own_states; /* for each tracked workload */
	fixed unit_w; /* what a unit of work, or of DRAM's traffic, typically costs */
	fixed pivot_speed; /* the costs are those at this speed */
	struct kalman filter;
	fixed inputs[KALMAN_MAX_STATES]; /* of the window last weighed */
};

/* One window of one domain. */
struct observation {
	struct activity *activity;
	const struct tracking *tracking;
	fixed power_w;
	fixed static_w;
	bool knows_static; /* or else static_w is this model's own guess */
	bool partial;
};

static inline unsigned int costs_own_state(const struct costs *costs, unsigned int index)
{
	return STATE_OWN + index * costs->own_states;
}

/* What the power that is nobody's goes by. In DRAM it is all that costs anything. */
static inline enum feature costs_basis(const struct costs *costs)
{
	return costs->kind == COST_DRAM && costs->evidence.misses ? FEATURE_MISSES : FEATURE_TIME;
}

/* Sets every cost to what is expected of it, where a typical one is @unit_w. */
void gy_costs_reset(struct costs *costs, const struct tracking *tracking, fixed unit_w);
/* The deviation that this gives a feature's or a workload's state. */
fixed gy_costs_prior(const struct costs *costs, unsigned int state, fixed unit_w);
/* Sets such a state to what it was before a reload. */
void gy_costs_recall(struct costs *costs, unsigned int state, fixed value);
/* The tracked workloads have one more, or one fewer. */
void gy_costs_add(struct costs *costs, const struct tracking *tracking, unsigned int index);
void gy_costs_drop(struct costs *costs, unsigned int index);
/* States the same costs at another speed. */
void gy_costs_move_pivot(struct costs *costs, fixed speed);

/* Sets each sample's weight, which is its power, and returns their sum. */
u64 gy_costs_weigh(struct costs *costs, const struct observation *observation);
/* Then, the variance of a sample's weight, over that weight's square. */
fixed gy_costs_variance(const struct costs *costs, const struct observation *observation,
			const struct task_sample *sample);

#endif
