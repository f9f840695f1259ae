// SPDX-License-Identifier: GPL-2.0
/* Weighs a window by the learned costs, says how sure that is, and watches whether they deserve it. */
#include "estimator.h"

#define RECENT_NS (500 * NSEC_PER_MSEC)
#define VERDICT_NS (3 * NSEC_PER_SEC)
/* What no model of this shape gets right, however long it learns. */
#define LEAST_DEVIATION FRACTION(1, 100)
/* CPU time alone is out by about this. */
#define TIME_DEVIATION FRACTION(1, 3)
/* With no counters, flat power passes for the cost of being awake, and hides programs this unlike. */
#define HIDDEN_DEVIATION FRACTION(3, 5)

static u32 deviation_of(fixed fraction)
{
	return fixed_weight(clamp(fraction, 0, ONE)) >> (32 - DEVIATION_BITS);
}

static fixed part_shared_by_time(const struct learner *learner,
				 const struct observation *observation)
{
	const struct costs *costs = &learner->costs;
	fixed shared_w = fixed_dot(costs->filter.states, costs->inputs, STATE_STATIC, STATE_MISFIT);

	return clamp(fixed_div(shared_w - observation->static_w,
			       magnitude(learner->mean_w - observation->static_w)),
		     0, ONE);
}

/*
 * A bill adds up its windows' deviations, as if their errors were all one. They are not: learning
 * alone halves the variance of their sum, and what drifts averages out to halve it again. That
 * is not so while nothing is learned.
 *
 * Under flat power, a task's distance from the mean is only as sure as the cost of being awake, to
 * a quarter. If the model also has to be held back, it is sure only to two thirds.
 */
static fixed deviation_for(const struct learner *learner, const struct observation *observation,
			   const struct task_sample *sample, u64 weight_sum)
{
	fixed variance = clamp(gy_costs_variance(&learner->costs, observation, sample), 0, ONE);
	bool is_flat = gy_limit_is_reached(&learner->limit), is_held = learner->limit.held_ns;

	if (learner->holding)
		variance +=
			squared(times(HIDDEN_DEVIATION, part_shared_by_time(learner, observation)));
	else if (!gy_limit_is_still(&learner->limit))
		variance /= 4;
	if (is_flat || is_held) {
		fixed of_time =
			fixed_div(sample->features[FEATURE_TIME], observation->activity->time);
		fixed of_power = fixed_ratio(sample->weights[learner->costs.kind], weight_sum);
		fixed from_mean = clamp(ONE - fixed_div(of_time, of_power), -ONE, ONE);

		variance += squared(is_flat && is_held ? from_mean * 2 / 3 : from_mean / 4);
	}
	return fixed_sqrt(variance + squared(LEAST_DEVIATION));
}

/* A workload's is worked out twice a second, from the first of its tasks to run. */
static void set_deviations(struct estimator *estimator, const struct observation *observation,
			   u64 weight_sum)
{
	const struct activity *activity = observation->activity;
	size_t kind = estimator->learner.costs.kind;

	estimator->since_deviations_ns += min(activity->duration_ns, RECENT_NS);
	if (estimator->since_deviations_ns >= min(RECENT_NS, estimator->seen_ns / 4)) {
		estimator->since_deviations_ns = 0;
		memset(estimator->deviations, 0, sizeof(estimator->deviations));
	}
	for_each_sample(sample, activity) {
		u32 *deviation = &estimator->deviations[sample->tracked];

		if (!*deviation && sample->weights[kind])
			*deviation = deviation_of(deviation_for(&estimator->learner, observation,
								sample, weight_sum));
		sample->deviations[kind] = *deviation;
	}
}

static u64 weigh_by_time(struct activity *activity, enum cost_kind kind)
{
	for_each_sample(sample, activity) {
		sample->weights[kind] = sample->own_ns;
		sample->deviations[kind] = deviation_of(TIME_DEVIATION);
	}
	return activity->own_ns;
}

static void predict(struct estimator *estimator, struct forecast *forecast, fixed value,
		    u64 duration_ns)
{
	u64 seen_ns = estimator->seen_ns;

	mean_add(&forecast->smooth, value, mean_weight(seen_ns, SMOOTHING_NS, duration_ns));
	if (forecast->recent > 0)
		mean_add(&forecast->error_w,
			 magnitude(estimator->smooth_w -
				   fixed_mul(estimator->recent_w,
					     fixed_div(forecast->smooth, forecast->recent))),
			 mean_weight(seen_ns, VERDICT_NS, duration_ns));
	mean_add(&forecast->recent, forecast->smooth, mean_weight(seen_ns, RECENT_NS, duration_ns));
}

static void judge(struct estimator *estimator, const struct observation *observation,
		  u64 weight_sum)
{
	u64 duration_ns = min(observation->activity->duration_ns, VERDICT_NS);
	fixed margin_w;

	mean_add(&estimator->smooth_w, observation->power_w - observation->static_w,
		 mean_weight(estimator->seen_ns, SMOOTHING_NS, duration_ns));
	predict(estimator, &estimator->by_model, fixed_ratio(weight_sum, 1ULL << 32), duration_ns);
	predict(estimator, &estimator->by_time, observation->activity->time, duration_ns);
	mean_add(&estimator->recent_w, estimator->smooth_w,
		 mean_weight(estimator->seen_ns, RECENT_NS, duration_ns));
	estimator->seen_ns = min(estimator->seen_ns + duration_ns, VERDICT_NS);

	/* Only a clear defeat, so that noise does not flip it to and fro. */
	margin_w = estimator->by_time.error_w / 4 + magnitude(estimator->recent_w) / 200;
	estimator->fallen_back = estimator->seen_ns == VERDICT_NS &&
				 estimator->by_model.error_w >
					 estimator->by_time.error_w +
						 (estimator->fallen_back ? margin_w / 2 : margin_w);
}

/* Only counters gone wild, on thousands of CPUs, are not. */
static bool is_within_limits(const struct activity *activity)
{
	unsigned int i;

	for (i = 0; i < NR_TERMS; i++) {
		if (activity->totals[i] < 0 || activity->totals[i] > KALMAN_MAX_INPUT)
			return false;
	}
	return true;
}

u64 gy_estimator_weigh(struct estimator *estimator, const struct observation *observation)
{
	struct learner *learner = &estimator->learner;
	u64 modelled, sum;

	if (!is_within_limits(observation->activity))
		return weigh_by_time(observation->activity, learner->costs.kind);
	sum = modelled = gy_costs_weigh(&learner->costs, observation);
	if (estimator->fallen_back || !modelled)
		sum = weigh_by_time(observation->activity, learner->costs.kind);
	else
		set_deviations(estimator, observation, sum);
	if (learner->started && !observation->partial)
		judge(estimator, observation, modelled);
	gy_learner_learn(learner, observation);
	return sum;
}
