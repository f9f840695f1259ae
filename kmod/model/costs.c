// SPDX-License-Identifier: GPL-2.0
/*
 * The model by which energy_uj is shared. A package draws
 *
 *	static + awake + leakage x temperature + the sum over its tasks of
 *		(the package's costs + its workload's own) . its features
 *
 * and all those costs are the states of one Kalman filter, which learning.c feeds. A workload's
 * own start at zero, or at those of its like, so it pays what the package's say until the
 * readings show otherwise. What a task pays for cycles and instructions is bent by a learned
 * function of its frequency. What is nobody's, above static power, is shared by CPU time, or
 * in DRAM by traffic.
 *
 * Say a unit of work costs 3 W, and two tasks run throughout a window that draws 20 W awake.
 * One's workload has proved to cost 1 W more, so they weigh 10 + 4 and 10 + 3.
 */
#include "costs.h"

/*
 * Deviations, as fractions of the typical cost. Real programs draw 2.3 to 4.3 W a core on Intel's
 * parts, and 0.5 to 3.6 W on Zen 2. One counted miss may move up to three lines, and a second of
 * CPU time anything from none to all that there are.
 */
#define OWN_WORK_PRIOR FRACTION(2, 5)
#define OWN_INSTRUCTIONS_PRIOR FRACTION(1, 5)
#define OWN_MISSES_PRIOR FRACTION(3, 10)
#define OWN_DRAM_TIME_PRIOR FRACTION(3, 2)
/* A core's sensor leaves little to learn, and what it measures is taken as it is. */
#define SENSOR_PRIOR_DIVISOR 10
/* The correlation of a workload's own costs with its like's, if it behaves the same or not. */
#define ALIKE_CORRELATION FRACTION(9, 10)
#define NAMESAKE_CORRELATION FRACTION(3, 10)
/* What was saved had been learned to about this part of its prior. */
#define RECALLED_PRIOR_DIVISOR 4
/* A unit of the basis weighs this much of the typical cost, whatever the model says. */
#define LEAST_COST_DIVISOR 64
#define IDLE_TEMPERATURE_MC 40000

/*
 * The package's costs before anything is known, in hundredths of the typical one. The cycles'
 * two make up the work of work_of(), and instructions, at one a cycle, a third of the whole.
 */
struct prior {
	u8 mean;
	u8 deviation;
};

static struct prior feature_prior(const struct costs *costs, unsigned int state)
{
	static const struct prior by_counters[NR_FEATURES] = {
		[FEATURE_TIME] = { 5, 15 },	     [FEATURE_MISSES] = { 0, 20 },
		[FEATURE_CYCLES] = { 40, 70 },	     [FEATURE_SOLO_CYCLES] = { 25, 50 },
		[FEATURE_INSTRUCTIONS] = { 40, 50 },
	};
	enum feature feature = (state - STATE_FEATURES) % NR_FEATURES;
	struct prior prior = by_counters[feature];

	if (costs->kind == COST_DRAM)
		return feature == costs_basis(costs) ? (struct prior){ 100, 100 } :
						       (struct prior){ 0, 0 };
	if (!costs->evidence.core_sensors)
		return prior;
	if (feature == FEATURE_CORE_ENERGY)
		return (struct prior){ 100, 0 };
	return (struct prior){ 0, prior.deviation / SENSOR_PRIOR_DIVISOR };
}

fixed gy_costs_prior(const struct costs *costs, unsigned int state, fixed unit_w)
{
	fixed prior;

	if (state < STATE_OWN)
		return unit_w / 100 * feature_prior(costs, state).deviation;
	if (costs->kind == COST_DRAM)
		return times(unit_w,
			     costs->evidence.misses ? OWN_MISSES_PRIOR : OWN_DRAM_TIME_PRIOR);
	prior = (state - STATE_OWN) % costs->own_states ? OWN_INSTRUCTIONS_PRIOR : OWN_WORK_PRIOR;
	return times(unit_w, costs->evidence.core_sensors ? prior / SENSOR_PRIOR_DIVISOR : prior);
}

void gy_costs_add(struct costs *costs, const struct tracking *tracking, unsigned int index)
{
	unsigned int state = costs_own_state(costs, index), i;
	struct kalman *filter = &costs->filter;
	bool alike;
	int like = gy_tracking_find_like(tracking, index, &alike);
	fixed correlation = like < 0 ? 0 : alike ? ALIKE_CORRELATION : NAMESAKE_CORRELATION;
	fixed own_part = fixed_sqrt(ONE - squared(correlation));

	for (i = 0; i < costs->own_states; i++, state++) {
		filter->size = state + 1;
		filter->inputs[state] = 0;
		if (like < 0)
			gy_kalman_set(filter, state, 0, 0);
		else
			gy_kalman_copy(filter, state, costs_own_state(costs, like) + i,
				       correlation);
		gy_kalman_widen(filter, state,
				times(gy_costs_prior(costs, state, costs->unit_w), own_part));
	}
}

void gy_costs_recall(struct costs *costs, unsigned int state, fixed value)
{
	gy_kalman_set(&costs->filter, state, value,
		      gy_costs_prior(costs, state, costs->unit_w) / RECALLED_PRIOR_DIVISOR);
}

void gy_costs_drop(struct costs *costs, unsigned int index)
{
	unsigned int state = costs_own_state(costs, index), i;
	struct kalman *filter = &costs->filter;
	unsigned int last = filter->size - costs->own_states;

	for (i = 0; i < costs->own_states; i++) {
		gy_kalman_copy(filter, state + i, last + i, ONE);
		filter->inputs[state + i] = filter->inputs[last + i];
	}
	filter->size = last;
}

void gy_costs_reset(struct costs *costs, const struct tracking *tracking, fixed unit_w)
{
	struct kalman *filter = &costs->filter;
	unsigned int state, i;

	costs->unit_w = unit_w;
	costs->own_states =
		costs->kind == COST_PACKAGE && costs->evidence.counters ? MAX_OWN_STATES : 1;
	filter->size = STATE_OWN;
	for (state = 0; state < STATE_FEATURES; state++)
		gy_kalman_set(filter, state, 0, 0);
	for (; state < STATE_OWN; state++)
		gy_kalman_set(filter, state, unit_w / 100 * feature_prior(costs, state).mean,
			      gy_costs_prior(costs, state, unit_w));
	for (i = 0; i < tracking->count; i++)
		gy_costs_add(costs, tracking, i);
}

static __always_inline fixed bend_at(const fixed *states, fixed faster)
{
	fixed slope = states[STATE_CURVE_SLOPE] + times(faster, states[STATE_CURVE_BEND]);

	return clamp(ONE + times(faster, slope), ONE / MAX_BEND, ONE * MAX_BEND);
}

static bool is_bent(unsigned int state)
{
	enum feature feature = (state - STATE_FEATURES) % NR_FEATURES;

	return state >= STATE_OWN || (feature >= FEATURE_CYCLES && feature <= FEATURE_INSTRUCTIONS);
}

void gy_costs_move_pivot(struct costs *costs, fixed speed)
{
	fixed *states = costs->filter.states, faster = speed - costs->pivot_speed;
	fixed slope = states[STATE_CURVE_SLOPE] + 2 * times(faster, states[STATE_CURVE_BEND]);
	fixed bend = bend_at(states, faster);
	unsigned int state;

	for (state = STATE_FEATURES; state < costs->filter.size; state++) {
		if (is_bent(state))
			states[state] = clamp(times(states[state], bend), -KALMAN_MAX_STATE,
					      KALMAN_MAX_STATE);
	}
	states[STATE_CURVE_SLOPE] =
		clamp(fixed_div(slope, bend), -KALMAN_MAX_STATE, KALMAN_MAX_STATE);
	costs->pivot_speed = speed;
}

/*
 * What a sample's own states are multiplied by. Half the instructions that its workload usually
 * has are taken off, so that one with many is less sure, but not in full proportion.
 */
static __always_inline void own_inputs(const struct costs *costs,
				       const struct tracked_workload *tracked,
				       const fixed *features, fixed *inputs)
{
	if (costs->kind == COST_DRAM) {
		inputs[0] = features[costs_basis(costs)];
		return;
	}
	inputs[0] = work_of(features);
	inputs[1] = features[FEATURE_INSTRUCTIONS] -
		    times(inputs[0], times(tracked->instructions_per_work, ONE / 2));
}

static __always_inline fixed charge(const fixed *states, fixed *inputs, const fixed *features,
				    enum feature feature)
{
	inputs[feature] += features[feature];
	return times(states[feature], features[feature]);
}

static __always_inline fixed charge_bent(const fixed *states, fixed *inputs, const fixed *features,
					 unsigned int i, fixed bend)
{
	inputs[i] += times(features[i], bend);
	return times(states[i], features[i]);
}

/* These two return what a sample draws, and add to the window's inputs. */
static __always_inline fixed dram_w(struct costs *costs, const struct tracking *tracking,
				    const struct task_sample *sample)
{
	size_t first = STATE_FEATURES + sample->core_kind * NR_FEATURES;
	const fixed *states = costs->filter.states, *features = sample->features;
	fixed *inputs = costs->inputs;
	fixed power_w = charge(states + first, inputs + first, features, costs_basis(costs));
	fixed own[MAX_OWN_STATES];

	if (!sample->tracked)
		return power_w;
	first = STATE_OWN + sample->tracked - 1;
	own_inputs(costs, &tracking->workloads[sample->tracked - 1], features, own);
	return power_w + charge(states + first, inputs + first, own, 0);
}

static __always_inline fixed package_w(struct costs *costs, const struct tracking *tracking,
				       const struct task_sample *sample)
{
	size_t first = STATE_FEATURES + sample->core_kind * NR_FEATURES;
	const fixed *states = costs->filter.states, *features = sample->features;
	fixed *inputs = costs->inputs;
	fixed faster = sample->speed - costs->pivot_speed;
	fixed bend = bend_at(states, faster);
	fixed flat_w = charge(states + first, inputs + first, features, FEATURE_TIME) +
		       charge(states + first, inputs + first, features, FEATURE_MISSES) +
		       charge(states + first, inputs + first, features, FEATURE_CORE_ENERGY);
	fixed work_w =
		charge_bent(states + first, inputs + first, features, FEATURE_CYCLES, bend) +
		charge_bent(states + first, inputs + first, features, FEATURE_SOLO_CYCLES, bend) +
		charge_bent(states + first, inputs + first, features, FEATURE_INSTRUCTIONS, bend);
	fixed own[MAX_OWN_STATES] = { 0 };

	if (sample->tracked) {
		first = costs_own_state(costs, sample->tracked - 1);
		own_inputs(costs, &tracking->workloads[sample->tracked - 1], features, own);
		work_w += charge_bent(states + first, inputs + first, own, 0, bend);
		if (costs->own_states > 1)
			work_w += charge_bent(states + first, inputs + first, own, 1, bend);
	}
	inputs[STATE_CURVE_SLOPE] += times(work_w, faster);
	inputs[STATE_CURVE_BEND] += times(times(work_w, faster), faster);
	return flat_w + times(work_w, bend);
}

/* Returns what the package draws whoever runs. A temperature that is not known is as it was. */
static fixed set_shared_inputs(struct costs *costs, const struct activity *activity)
{
	s64 warmer_mc = (s64)activity->temperature_mc - IDLE_TEMPERATURE_MC;
	const fixed *states = costs->filter.states;
	fixed *inputs = costs->inputs;

	inputs[STATE_STATIC] = PACKAGE_UNIT * ONE;
	inputs[STATE_AWAKE] = PACKAGE_UNIT * activity->totals[TERM_AWAKE];
	if (activity->has_temperature)
		inputs[STATE_LEAKAGE] =
			PACKAGE_UNIT * clamp(ONE / 10000 * warmer_mc, -10 * ONE, 10 * ONE);
	memset(inputs + STATE_MISFIT, 0, (costs->filter.size - STATE_MISFIT) * sizeof(*inputs));
	return fixed_dot(states, inputs, STATE_STATIC, STATE_MISFIT);
}

u64 gy_costs_weigh(struct costs *costs, const struct observation *observation)
{
	struct activity *activity = observation->activity;
	fixed shared_w = set_shared_inputs(costs, activity) - observation->static_w;
	enum feature basis = costs_basis(costs);
	fixed by_basis_w =
		clamp(fixed_div(shared_w, activity_total(activity, basis)), 0, KALMAN_MAX_INPUT);
	fixed least_w = costs->unit_w / LEAST_COST_DIVISOR;
	size_t kind = costs->kind;
	u64 sum = 0;

	for_each_sample(sample, activity) {
		fixed amount = sample->features[basis];
		fixed power_w = kind == COST_DRAM ? dram_w(costs, observation->tracking, sample) :
						    package_w(costs, observation->tracking, sample);

		power_w = clamp(power_w, times(least_w, amount), FIXED_LIMIT);
		sum += sample->weights[kind] = fixed_weight(power_w + times(by_basis_w, amount));
	}
	return sum;
}

fixed gy_costs_variance(const struct costs *costs, const struct observation *observation,
			const struct task_sample *sample)
{
	static const struct tracked_workload untracked;
	const struct tracked_workload *tracked =
		sample->tracked ? &observation->tracking->workloads[sample->tracked - 1] :
				  &untracked;
	fixed per_w = fixed_ratio(1ULL << 32, sample->weights[costs->kind]);
	enum feature basis = costs_basis(costs);
	fixed part =
		fixed_div(sample->features[basis], activity_total(observation->activity, basis));
	unsigned int first = STATE_FEATURES + sample->core_kind * NR_FEATURES, i;
	fixed own[MAX_OWN_STATES] = { 0 }, variance = 0;
	struct kalman_sum sum = { 0 };

	for (i = STATE_STATIC; i < STATE_MISFIT; i++)
		kalman_sum_add(&sum, i, fixed_mul(fixed_mul(costs->inputs[i], part), per_w));
	for (i = 0; i < NR_FEATURES; i++) {
		if (costs->inputs[first + i])
			kalman_sum_add(&sum, first + i, fixed_mul(sample->features[i], per_w));
	}
	own_inputs(costs, tracked, sample->features, own);
	for (i = 0; i < costs->own_states; i++) {
		fixed weight = fixed_mul(own[i], per_w);

		if (sample->tracked)
			kalman_sum_add(&sum, costs_own_state(costs, sample->tracked - 1) + i,
				       weight);
		else
			variance += squared(fixed_mul(
				weight, gy_costs_prior(costs, STATE_OWN + i, costs->unit_w)));
	}
	return variance + gy_kalman_variance_of(&costs->filter, &sum);
}
