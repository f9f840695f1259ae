// SPDX-License-Identifier: GPL-2.0
/*
 * The weights by which energy_uj is shared. Task i of program p weighs
 *
 *	g_p x g_i x u_i + its part, by time, of keeping the package awake
 *
 * where u_i is what the regression gives it. Tasks come and go between windows, so
 * changes in power show what each really costs, even what no counter shows. gains.c
 * learns g_p. What is left over, r, teaches each task's own gain, of variance V_i:
 *
 *	S = sum(V_i u_i^2) + noise      g_i += V_i u_i r / S      V_i += drift - (V_i u_i)^2 / S
 *
 * Each u_i is a fraction of the window's whole, so no product below can overflow.
 */
#include "estimator.h"

#define PROGRAM_VARIANCE FRACTION(1, 5)
#define PROGRAM_VARIANCE_WITHOUT_COUNTERS FRACTION(1, 3)
#define PROGRAM_VARIANCE_WITH_CORE_SENSORS FRACTION(1, 40)
#define FLATNESS_NS (500 * NSEC_PER_MSEC)
#define MIN_DEMAND FRACTION(1, 1000)
#define MAX_DEMAND FRACTION(100000, 1)
#define MAX_COEFFICIENT FRACTION(1000, 1)
#define TASK_VARIANCE FRACTION(1, 200)
#define TASK_DRIFT_PER_S FRACTION(1, 20000)
#define MIN_WINDOW_NOISE FRACTION(1, 2500)
#define FOLLOWING_NS (2 * NSEC_PER_SEC)
#define RECENT_NS NSEC_PER_SEC
#define TAUGHT_NS (3 * NSEC_PER_SEC)
#define VERDICT_NS (3 * NSEC_PER_SEC)
/* Smoothed readings of a constant power deviate by about half of this. */
#define FLAT_POWER FRACTION(1, 100)
#define MOVING_TIME FRACTION(1, 100)
#define MIN_POWER_W FRACTION(1, 1000)
#define MAX_AWAKE_RATIO FRACTION(1000, 1)

/* A model's coefficients, scaled so that the runners' figures add up to one. */
struct unit_model {
	fixed coefficients[NR_CORE_KINDS][NR_FEATURES + 1]; /* padded to a power of two */
	fixed total;
	bool awake_by_time;
};

/* A little of the basis is added, so that whoever ran gets something, model or none. */
static void make_unit_model(struct unit_model *model, const fixed *coefficients,
			    const struct observation *observation, fixed by_time_w)
{
	const struct workload *workload = observation->workload;
	enum feature basis = observation->basis;
	const fixed *totals = workload->totals;
	fixed terms[NR_TERMS], floor_w;
	unsigned int kind, i;

	memcpy(terms, coefficients, sizeof(terms));
	terms[TERM_AWAKE] = 0;
	floor_w = regression_predict(terms, totals) / 1024 + MIN_POWER_W;
	for (kind = 0; kind < NR_CORE_KINDS; kind++) {
		fixed *of_kind = &terms[kind * NR_FEATURES];

		of_kind[FEATURE_TIME] += fixed_div(by_time_w + floor_w / 64, workload->time);
		of_kind[basis] =
			saturated(of_kind[basis] +
				  fixed_div(floor_w, totals[basis] + totals[NR_FEATURES + basis]));
	}
	model->awake_by_time = basis == FEATURE_TIME;
	model->total = regression_predict(terms, totals) + MIN_POWER_W / 1000;
	for (i = 0; i < TERM_AWAKE; i++)
		model->coefficients[i / NR_FEATURES][i % NR_FEATURES] =
			totals[i] ? fixed_div(terms[i], model->total) : 0;
}

static inline fixed apply(const struct unit_model *model, const struct runner *runner)
{
	const fixed *coefficients = model->coefficients[runner->core_kind];
	fixed_sum sum = 0;
	unsigned int i;

#pragma GCC unroll 8
	for (i = 0; i < NR_FEATURES; i++)
		sum += fixed_product(coefficients[i], runner->features[i]);
	return fixed_round(sum);
}

/* Staying awake is shared by time, except in DRAM, where everything goes by traffic. */
static bool shares_awake_by_time(const struct observation *observation)
{
	return observation->basis == FEATURE_TIME;
}

u64 regression_weigh(const struct observation *observation)
{
	const fixed *coefficients = observation->regression->coefficients;
	struct workload *workload = observation->workload;
	struct runner *runner, *end = workload->runners + workload->nr_runners;
	fixed awake_w = fixed_mul(coefficients[TERM_AWAKE], workload->totals[TERM_AWAKE]);
	struct unit_model model;
	u64 sum = 0;

	make_unit_model(&model, coefficients, observation,
			shares_awake_by_time(observation) ? awake_w : 0);
	for (runner = workload->runners; runner != end; runner++)
		sum += runner->regression_weight = fixed_weight(apply(&model, runner));
	if (sum)
		return sum;
	/* Slices so short that every feature rounded to nothing. */
	for (runner = workload->runners; runner != end; runner++)
		runner->regression_weight = runner->own_ns;
	return workload->own_ns;
}

void estimator_init(struct estimator *estimator, enum gain_kind kind)
{
	estimator->kind = kind;
	estimator->coefficients[FEATURE_TIME] = ONE;
	estimator->coefficients[NR_FEATURES + FEATURE_TIME] = ONE;
	program_gains_init(&estimator->programs);
}

/* The more the model can see, the less a program is expected to differ from it. */
static fixed prior_variance(const struct estimator *estimator,
			    const struct observation *observation)
{
	if (estimator->kind == GAIN_PACKAGE &&
	    observation->history->products[FEATURE_CORE_ENERGY][FEATURE_CORE_ENERGY])
		return PROGRAM_VARIANCE_WITH_CORE_SENSORS;
	return observation->has_counters ? PROGRAM_VARIANCE : PROGRAM_VARIANCE_WITHOUT_COUNTERS;
}

static void fluctuation_add(struct fluctuation *fluctuation, fixed value, fixed weight)
{
	mean_add(&fluctuation->mean, value, weight);
	mean_add(&fluctuation->deviation, magnitude(value - fluctuation->mean), weight);
}

static fixed smooth_time(const struct history *history)
{
	return history->smooth[FEATURE_TIME] + history->smooth[NR_FEATURES + FEATURE_TIME];
}

static fixed weight_over(const struct observation *observation, u64 memory_ns)
{
	const struct history *history = observation->history;

	return mean_weight(history->seen_ns - history->sample_ns, memory_ns, history->sample_ns);
}

static void watch_for_flat_power(struct estimator *estimator, const struct observation *observation)
{
	fixed weight = weight_over(observation, FLATNESS_NS);
	fixed power_w = estimator->programs.smooth_w;
	fixed power_weight = mean_weight(estimator->programs.since_jump_ns, FLATNESS_NS,
					 observation->workload->duration_ns);

	/* A step may have been onto a cap, so power has to show afresh that it can move. */
	if (program_gains_saw_jump(&estimator->programs))
		estimator->power = (struct fluctuation){ .mean = observation->dynamic_w };
	else
		fluctuation_add(&estimator->power, power_w, power_weight);
	fluctuation_add(&estimator->time, smooth_time(observation->history), weight);
	estimator->holding = estimator->power.deviation <
			     fixed_mul(FLAT_POWER, estimator->power.mean + observation->static_w);
}

/* Until there is a regression to follow, DRAM's model is its traffic. */
static void start_from_traffic(struct estimator *estimator, const struct workload *workload)
{
	fixed misses =
		workload->totals[FEATURE_MISSES] + workload->totals[NR_FEATURES + FEATURE_MISSES];
	unsigned int first;

	for (first = 0; first < TERM_AWAKE; first += NR_FEATURES) {
		estimator->coefficients[first + FEATURE_TIME] = 0;
		estimator->coefficients[first + FEATURE_MISSES] =
			bounded(fixed_div(workload->time, misses), ONE / 10, 10 * ONE);
	}
}

/* Only its proportions are taken, so that a refit is no surprise to the gains. */
static void follow_regression(struct estimator *estimator, const struct observation *observation)
{
	fixed weight = weight_over(observation, FOLLOWING_NS);
	const fixed *smooth = observation->history->smooth;
	fixed target[NR_TERMS], target_w, demand, rescale;
	unsigned int i;

	/* At a power cap the load moves and the power cannot. Keep the model that the gains know. */
	if (estimator->holding && estimator->taught_ns == TAUGHT_NS &&
	    estimator->time.deviation > fixed_mul(MOVING_TIME, estimator->time.mean))
		return;
	memcpy(target, observation->regression->coefficients, sizeof(target));
	target[TERM_AWAKE] = 0;
	target_w = regression_predict(target, smooth);
	demand = regression_predict(estimator->coefficients, smooth);
	if (target_w < MIN_POWER_W || demand < MIN_DEMAND)
		return;
	rescale = fixed_div(demand, target_w);
	for (i = 0; i < NR_TERMS; i++)
		mean_add(&estimator->coefficients[i],
			 bounded(fixed_mul(target[i], rescale), 0, MAX_COEFFICIENT), weight);
}

/* Exec makes a task another program, and what was learned of the old one is no guide. */
static struct gain *gain_of(const struct runner *runner, enum gain_kind kind, fixed prior)
{
	struct task_state *state = runner->state;
	unsigned int i;

	if (state->program != runner->program) {
		state->program = runner->program;
		for (i = 0; i < NR_GAIN_KINDS; i++)
			state->gains[i] = (struct gain){
				.value = ONE,
				.variance = runner->seat == NO_SEAT ? prior : TASK_VARIANCE,
			};
	}
	return &state->gains[kind];
}

static u64 doubt_of(fixed variance)
{
	return fixed_weight(variance) >> (32 - RUNNER_DOUBT_BITS);
}

/* Returns the weights' sum. Fills in the demand, and *doubt with sum(V_i u_i^2). */
static u64 weigh(const struct estimator *estimator, const struct workload *workload,
		 const struct unit_model *model, struct evidence *evidence, fixed *doubt)
{
	const struct program_gains *programs = &estimator->programs;
	struct runner *runner, *end = workload->runners + workload->nr_runners;
	fixed awake = times(programs->states[STATE_AWAKE], evidence->demand[STATE_AWAKE]);
	fixed awake_per_time = 0, doubt_sum = 0;
	enum gain_kind kind = estimator->kind;
	unsigned int state;
	u64 sum = 0;

	if (model->awake_by_time)
		awake_per_time =
			fixed_div(bounded(fixed_div(awake, model->total), 0, MAX_AWAKE_RATIO),
				  workload->time);

	for (runner = workload->runners; runner != end; runner++) {
		const struct gain *gain = gain_of(runner, kind, evidence->prior_variance);
		fixed modelled = apply(model, runner);
		fixed gained;

		state = state_of(runner->seat);
		evidence->demand[state] += times(gain->value, modelled);
		runner->modelled = times(programs->states[state], modelled);
		doubt_sum += times(times(gain->variance, runner->modelled), runner->modelled);
		gained = fixed_round(fixed_product(gain->value, runner->modelled) +
				     fixed_product(awake_per_time, runner->features[FEATURE_TIME]));
		sum += runner->gained_weights[kind] = fixed_weight(gained);
		runner->doubt = doubt_of(programs->relative_variance[state] + gain->variance);
	}
	for (state = STATE_TYPICAL; state < evidence->nr_states; state++)
		evidence->demand[state] =
			bounded(fixed_mul(evidence->demand[state], model->total), 0, MAX_DEMAND);
	*doubt = doubt_sum;
	return sum;
}

static void teach_tasks(struct estimator *estimator, const struct observation *observation,
			const struct evidence *evidence, fixed model_total, fixed doubt)
{
	const struct program_gains *programs = &estimator->programs;
	struct workload *workload = observation->workload;
	struct runner *runner, *end = workload->runners + workload->nr_runners;
	fixed error_w = evidence->dynamic_w - program_gains_predict(programs, evidence->demand);
	fixed residual = bounded(fixed_div(error_w, evidence->total_w), -ONE, ONE);
	/* From a fraction of the model's whole to a fraction of the total power. */
	fixed slope =
		bounded(fixed_div(fixed_mul(programs->level_w, model_total), evidence->total_w), 0,
			10 * ONE);
	/* A register lags by up to a millisecond at each edge. */
	fixed lag = fixed_ratio(NSEC_PER_MSEC / 2, workload->duration_ns);
	fixed drift = fixed_mul(TASK_DRIFT_PER_S, fixed_ratio(workload->duration_ns, NSEC_PER_SEC));
	fixed noise, variance, step, shrink;

	mean_add(&estimator->mean_square_residual, squared(residual),
		 weight_over(observation, RECENT_NS));
	noise = bounded(estimator->mean_square_residual, saturated(MIN_WINDOW_NOISE + squared(lag)),
			FIXED_LIMIT);
	variance = saturated(fixed_mul(doubt, squared(slope)) + noise);
	step = fixed_div(fixed_mul(slope, residual), variance);
	shrink = fixed_div(squared(slope), variance);

	estimator->taught_ns = lesser(estimator->taught_ns + workload->duration_ns, TAUGHT_NS);
	for (runner = workload->runners; runner != end; runner++) {
		struct gain *gain = &runner->state->gains[estimator->kind];
		fixed spread = times(gain->variance, runner->modelled);

		gain->value = bounded(gain->value + times(spread, step), MIN_GAIN, MAX_GAIN);
		gain->variance =
			bounded(gain->variance + drift - times(times(spread, shrink), spread), 0,
				evidence->prior_variance);
	}
}

static void judge(struct estimator *estimator, const struct observation *observation, fixed error_w)
{
	fixed power_w = observation->regression->smooth_w;
	fixed time = smooth_time(observation->history);
	fixed by_time_w = fixed_mul(fixed_div(estimator->recent_w, estimator->recent_time), time);
	fixed weight = weight_over(observation, VERDICT_NS);
	fixed margin_w;

	if (estimator->recent_time) {
		mean_add(&estimator->error_w, magnitude(error_w), weight);
		mean_add(&estimator->time_error_w, magnitude(power_w - by_time_w), weight);
	}
	mean_add(&estimator->recent_w, power_w, weight_over(observation, RECENT_NS));
	mean_add(&estimator->recent_time, time, weight_over(observation, RECENT_NS));

	/* Only a clear defeat, so that noise does not flip it to and fro. */
	margin_w = estimator->fallen_back ?
			   0 :
			   estimator->time_error_w / 4 + magnitude(estimator->recent_w) / 200;
	estimator->fallen_back = observation->history->seen_ns > VERDICT_NS &&
				 estimator->error_w > estimator->time_error_w + margin_w;
}

static u64 weigh_by_time(struct workload *workload, enum gain_kind kind)
{
	struct runner *runner, *end = workload->runners + workload->nr_runners;

	for (runner = workload->runners; runner != end; runner++) {
		runner->gained_weights[kind] = runner->own_ns;
		runner->doubt = doubt_of(PROGRAM_VARIANCE_WITHOUT_COUNTERS);
	}
	return workload->own_ns;
}

u64 estimator_weigh(struct estimator *estimator, const struct observation *observation)
{
	struct workload *workload = observation->workload;
	struct evidence evidence = {
		.duration_ns = workload->duration_ns,
		/* A larger package has more to wake. */
		.demand[STATE_AWAKE] = workload->totals[TERM_AWAKE] / 16 * (16 + workload->cpus),
		.dynamic_w = observation->dynamic_w,
		.total_w = magnitude(observation->regression->smooth_w) + observation->static_w +
			   MIN_POWER_W,
		.prior_variance = prior_variance(estimator, observation),
		.nr_states = STATE_FIRST_SEAT + observation->seats->taken,
	};
	struct unit_model model;
	fixed doubt;
	u64 sum;

	program_gains_reseat(&estimator->programs, observation->reseated, evidence.prior_variance);
	if (observation->basis == FEATURE_MISSES && estimator->coefficients[FEATURE_TIME])
		start_from_traffic(estimator, workload);
	watch_for_flat_power(estimator, observation);
	follow_regression(estimator, observation);
	make_unit_model(&model, estimator->coefficients, observation, 0);
	sum = weigh(estimator, workload, &model, &evidence, &doubt);

	evidence.hold = estimator->holding;
	judge(estimator, observation, program_gains_learn(&estimator->programs, &evidence));
	if (!estimator->holding && !program_gains_saw_jump(&estimator->programs))
		teach_tasks(estimator, observation, &evidence, model.total, doubt);
	return estimator->fallen_back || !sum ? weigh_by_time(workload, estimator->kind) : sum;
}
