// SPDX-License-Identifier: GPL-2.0
/*
 * Shares one window's energy among those who ran in it. With E the energy of its
 * busy interval and t a task's CPU time, the task gets, in each domain:
 *
 *	usage_uj      = E x t / (CPUs x duration)
 *	ratio_uj      = E x t / busy time
 *	regression_uj = (E - static), in proportion to what the regression gives it
 *	energy_uj     = (E - static), in proportion to what the learned costs give it
 *
 * Say four CPUs drew 1000 mJ in 20 ms, 600 mJ of it static, and two tasks ran for
 * 15 ms and 5 ms. The regression gives them 240 and 120 mJ, and the costs 240 and
 * 240. The first gets 187.5, 750, 266.7 and 200 mJ. A model only ever decides
 * proportions, so however wrong it is, the shares add up to what was measured.
 */
#include "attribution.h"
#include "share.h"
#include "unit_model.h"

#define FOR_BOTH_KINDS(feature) (1U << (feature) | 1U << (NR_FEATURES + (feature)))
#define ALL_TERMS ((1U << NR_TERMS) - 1)

void gy_window_energy_set_busy(struct window_energy *energy, u64 busy_uj,
			       const struct activity *activity)
{
	u64 capacity_ns = max(activity->duration_ns * activity->cpus, activity->cpu_ns);

	energy->ratio_uj = energy->measured_uj = busy_uj;
	energy->usage_uj = scale(busy_uj, activity->cpu_ns, capacity_ns);
	energy->static_share_uj =
		scale(busy_uj - energy->entry.dynamic_uj, activity->cpu_ns, capacity_ns);
}

void gy_window_energy_divide(struct window_energy *energy, struct books *books,
			     struct power_sample *busy, const struct activity *activity)
{
	busy->busy_ns = activity->own_ns / activity->cpus;
	energy->static_power = &books->static_power;
	energy->static_uw = books->static_power.level_uw;
	energy->static_deviation_uj = gy_static_power_deviation_uj(&books->static_power, busy);
	energy->partial = busy->partial;
	gy_books_divide_busy(books, &energy->entry, busy);
	gy_window_energy_set_busy(energy, busy->energy_uj, activity);
}

static void reset_costs(struct attribution *attribution)
{
	enum cost_kind kind;

	for (kind = 0; kind < NR_COST_KINDS; kind++) {
		struct learner *learner = &attribution->estimators[kind].learner;

		learner->costs.evidence = attribution->evidence;
		gy_learner_reset(learner, &attribution->tracking);
	}
}

void gy_attribution_init(struct attribution *attribution)
{
	struct costs *package = &attribution->estimators[COST_PACKAGE].learner.costs;
	struct costs *dram = &attribution->estimators[COST_DRAM].learner.costs;

	package->kind = COST_PACKAGE;
	package->filter.covariance = attribution->package_covariance;
	dram->kind = COST_DRAM;
	dram->filter.covariance = attribution->dram_covariance;
	reset_costs(attribution);
}

/* What was learned without counters or sensors is no guide to a model that has them. */
static void note_evidence(struct attribution *attribution, const struct activity *activity)
{
	struct evidence *known = &attribution->evidence;
	struct evidence seen = {
		.counters = known->counters || attribution->typical.cycles,
		.misses = known->misses || attribution->typical.misses,
		.core_sensors = known->core_sensors || activity->totals[FEATURE_CORE_ENERGY],
	};

	if (memcmp(&seen, known, sizeof(seen)) != 0) {
		*known = seen;
		reset_costs(attribution);
	}
}

static void track_workloads(struct attribution *attribution, struct activity *activity)
{
	struct tracking *tracking = &attribution->tracking;
	int dropped = gy_tracking_review(tracking, activity->duration_ns);
	unsigned int known, i;
	enum cost_kind kind;

	if (dropped >= 0)
		gy_tracking_drop(tracking, dropped);
	known = tracking->count;
	gy_tracking_assign(tracking, activity);
	for (kind = 0; kind < NR_COST_KINDS; kind++) {
		struct estimator *estimator = &attribution->estimators[kind];

		if (dropped >= 0) {
			gy_costs_drop(&estimator->learner.costs, dropped);
			estimator->deviations[dropped + 1] = 0;
		}
		for (i = known; i < tracking->count; i++) {
			gy_costs_add(&estimator->learner.costs, tracking, i);
			estimator->deviations[i + 1] = 0;
		}
	}
}

void gy_attribution_begin(struct attribution *attribution,
			  const struct regression_settings *settings, struct activity *activity)
{
	gy_activity_measure(activity, &attribution->typical);
	attribution->windows++;
	memset(attribution->weight_sums, 0, sizeof(attribution->weight_sums));
	if (!activity->own_ns)
		return;

	gy_history_add(&attribution->history, settings, activity->totals, activity->duration_ns);
	note_evidence(attribution, activity);
	track_workloads(attribution, activity);
}

static enum feature basis_of(const struct attribution *attribution, enum geryon_domain domain)
{
	return costs_basis(&attribution->estimators[cost_kind_of(domain)].learner.costs);
}

u32 gy_attribution_terms(const struct attribution *attribution, enum geryon_domain domain)
{
	if (domain == GERYON_DOMAIN_DRAM)
		return FOR_BOTH_KINDS(basis_of(attribution, domain)) | 1U << TERM_AWAKE;
	return ALL_TERMS;
}

static fixed watts(u64 energy_uj, u64 duration_ns)
{
	return fixed_ratio(min(power_uw_of(energy_uj, duration_ns), 1ULL << 40), 1000000);
}

static u64 weigh_by_regression(const fixed *coefficients, struct activity *activity,
			       enum feature basis)
{
	fixed awake_w = fixed_mul(coefficients[TERM_AWAKE], activity->totals[TERM_AWAKE]);
	struct unit_model model;
	unsigned int i;
	u64 sum;

	/* Staying awake is shared by time, except in DRAM, where everything goes by traffic. */
	gy_unit_model_make(&model, coefficients, activity, basis,
			   basis == FEATURE_TIME ? awake_w : 0);
	sum = gy_unit_model_weigh(&model, activity);
	if (sum)
		return sum;
	/* Slices so short that every feature rounded to nothing. */
	for (i = 0; i < activity->nr_samples; i++) {
		activity->samples[i].modelled =
			fixed_ratio(activity->samples[i].own_ns, activity->own_ns);
		sum += fixed_weight(activity->samples[i].modelled);
	}
	return sum;
}

static __always_inline struct estimates shares_by_time(const struct task_sample *sample,
						       u64 usage_uj, u64 ratio_uj, u64 dither)
{
	return (struct estimates){
		.usage_uj = share_roughly(usage_uj, sample->time_fraction, dither),
		.ratio_uj = share_roughly(ratio_uj, sample->time_fraction, dither),
	};
}

/* An idle GPU, or DRAM that nobody touched, leaves nothing for a model to share. */
static void share_without_model(struct activity *activity, struct window_energy *energy, u64 window)
{
	u64 usage_uj = energy->usage_uj, ratio_uj = energy->ratio_uj, dither = share_dither(window);
	size_t index = energy->domain_index;

	for_each_sample(sample, activity)
		sample->shares[index] = shares_by_time(sample, usage_uj, ratio_uj, dither);
	energy->entry.paid_uj[GERYON_ACTIVITY_KIND_UNTRACKED] = energy->entry.dynamic_uj;
}

static __always_inline void share_each(struct activity *activity, struct window_energy *energy,
				       u64 window, size_t kind, struct share by_costs,
				       struct share by_regression)
{
	u64 usage_uj = energy->usage_uj, ratio_uj = energy->ratio_uj, dither = share_dither(window);
	u64 static_deviation = min(
		scale(energy->static_deviation_uj, 1 << DEVIATION_BITS, energy->entry.dynamic_uj),
		1ULL << DEVIATION_BITS);
	size_t index = energy->domain_index;

	for_each_sample(sample, activity) {
		struct estimates shares = shares_by_time(sample, usage_uj, ratio_uj, dither);

		shares.energy_uj = share_take(&by_costs, sample->weights[kind]);
		shares.regression_uj = share_take(&by_regression, fixed_weight(sample->modelled));
		shares.uncertainty =
			shares.energy_uj * (sample->deviations[kind] + static_deviation) >>
			(DEVIATION_BITS - UNCERTAINTY_BITS);
		sample->shares[index] = shares;
		energy->entry.paid_uj[sample->kind] += shares.energy_uj;
	}
}

static void share_by_weights(struct activity *activity, struct window_energy *energy, u64 window,
			     enum cost_kind kind, u64 weight_sum, u64 regression_sum)
{
	struct share by_costs = gy_share_begin(energy->entry.dynamic_uj, weight_sum, window);
	struct share by_regression =
		gy_share_begin(energy->entry.dynamic_uj, regression_sum, window);

	/* Weights nearly always outnumber microjoules, and that case gets a shorter loop. */
	if (by_costs.whole || by_regression.whole)
		share_each(activity, energy, window, kind, by_costs, by_regression);
	else
		share_each(activity, energy, window, kind,
			   (struct share){ 0, by_costs.fraction, by_costs.carry },
			   (struct share){ 0, by_regression.fraction, by_regression.carry });
}

void gy_attribution_share_by_weight(const struct attribution *attribution,
				    struct activity *activity, struct window_energy *energy,
				    u64 weight_sum)
{
	share_by_weights(activity, energy, attribution->windows, COST_PACKAGE, weight_sum, 0);
}

static u64 microwatts(fixed power_w)
{
	return fixed_scaled(power_w, 1000000);
}

static u64 weigh_by_costs(struct attribution *attribution, struct activity *activity,
			  const struct window_energy *energy)
{
	struct estimator *estimator = &attribution->estimators[cost_kind_of(energy->domain)];
	struct observation observation = {
		.activity = activity,
		.tracking = &attribution->tracking,
		.power_w = clamp(watts(energy->measured_uj, activity->duration_ns), 0, MAX_POWER_W),
		.static_w = clamp(fixed_ratio(energy->static_uw, 1000000), 0, MAX_POWER_W),
		.knows_static =
			!energy->static_power || gy_static_power_is_known(energy->static_power),
		.partial = energy->partial,
	};
	u64 sum = gy_estimator_weigh(estimator, &observation);
	fixed intercept_w, deviation_w;

	if (!observation.knows_static && estimator->learner.started && !energy->partial) {
		intercept_w = gy_learner_intercept_w(&estimator->learner, &deviation_w);
		gy_static_power_guess(
			energy->static_power, microwatts(intercept_w), microwatts(deviation_w),
			energy->domain == GERYON_DOMAIN_PACKAGE ? attribution->tdp_mw * 1000ULL : 0,
			activity->duration_ns);
	}
	return sum;
}

void gy_attribution_share(struct attribution *attribution,
			  const struct regression_settings *settings, struct activity *activity,
			  struct window_energy *energy)
{
	struct regression *regression = &attribution->regressions[energy->domain];
	enum cost_kind kind = cost_kind_of(energy->domain);
	fixed static_w = fixed_ratio(energy->static_uw, 1000000);
	fixed dynamic_w = watts(energy->measured_uj, activity->duration_ns) - static_w;

	if (!activity->own_ns) {
		share_without_model(activity, energy, attribution->windows);
		return;
	}

	/* A missed reading is replaced by what a model expected, which teaches nothing. */
	if (energy->partial && regression->fits)
		dynamic_w = gy_regression_predict(regression->coefficients, activity->totals);
	gy_regression_learn(regression, &attribution->history, settings, dynamic_w, static_w,
			    gy_attribution_terms(attribution, energy->domain));

	if (!attribution->weight_sums[kind])
		attribution->weight_sums[kind] = weigh_by_costs(attribution, activity, energy);
	if (energy->entry.dynamic_uj)
		share_by_weights(activity, energy, attribution->windows, kind,
				 attribution->weight_sums[kind],
				 weigh_by_regression(regression->coefficients, activity,
						     basis_of(attribution, energy->domain)));
	else
		share_without_model(activity, energy, attribution->windows);
}
