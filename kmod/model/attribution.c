// SPDX-License-Identifier: GPL-2.0
/*
 * Shares one window's energy among those who ran in it. With E the energy of its
 * busy stretch and t a task's CPU time, the task gets, in each domain:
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
/* A workload's threads differ by 2% in what no counter shows. In its group that cancels. */
#define THREAD_DEVIATION ((1 << UNCERTAINTY_BITS) / 50)

void pot_divide(struct pot *pot, u64 static_uj, u64 dynamic_uj, const struct workload *workload)
{
	u64 capacity_ns = greater(workload->duration_ns * workload->cpus, workload->cpu_ns);

	pot->dynamic_uj = dynamic_uj;
	pot->ratio_uj = pot->measured_uj = static_uj + dynamic_uj;
	pot->usage_uj = scale(pot->measured_uj, workload->cpu_ns, capacity_ns);
	pot->static_share_uj = scale(static_uj, workload->cpu_ns, capacity_ns);
}

void pot_fill(struct pot *pot, struct books *books, struct power_sample *busy,
	      const struct workload *workload)
{
	u64 dynamic_uj;

	busy->busy_ns = workload->own_ns / workload->cpus;
	pot->static_power = &books->static_power;
	pot->static_uw = books->static_power.level_uw;
	pot->static_deviation_uj = static_power_deviation_uj(&books->static_power, busy);
	pot->partial = busy->partial;
	dynamic_uj = books_enter_busy(books, busy);
	pot_divide(pot, busy->energy_uj - dynamic_uj, dynamic_uj, workload);
}

static void reset_costs(struct attribution *attribution)
{
	enum cost_kind kind;

	for (kind = 0; kind < NR_COST_KINDS; kind++) {
		struct learner *learner = &attribution->estimators[kind].learner;

		learner->costs.evidence = attribution->evidence;
		learner_reset(learner, &attribution->tracking);
	}
}

void attribution_init(struct attribution *attribution)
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
static void note_evidence(struct attribution *attribution, const struct workload *workload)
{
	struct evidence *known = &attribution->evidence;
	struct evidence seen = {
		.counters = known->counters || attribution->typical.cycles,
		.misses = known->misses || attribution->typical.misses,
		.core_sensors = known->core_sensors || workload->totals[FEATURE_CORE_ENERGY],
	};

	if (memcmp(&seen, known, sizeof(seen)) != 0) {
		*known = seen;
		reset_costs(attribution);
	}
}

static void track_workloads(struct attribution *attribution, struct workload *workload)
{
	struct tracking *tracking = &attribution->tracking;
	int dropped = tracking_review(tracking, workload->duration_ns);
	unsigned int known, i;
	enum cost_kind kind;

	if (dropped >= 0)
		tracking_drop(tracking, dropped);
	known = tracking->count;
	tracking_assign(tracking, workload);
	for (kind = 0; kind < NR_COST_KINDS; kind++) {
		struct estimator *estimator = &attribution->estimators[kind];

		if (dropped >= 0) {
			costs_drop(&estimator->learner.costs, dropped);
			estimator->deviations[dropped + 1] = 0;
		}
		for (i = known; i < tracking->count; i++) {
			costs_add(&estimator->learner.costs, tracking, i);
			estimator->deviations[i + 1] = 0;
		}
	}
}

void attribution_begin(struct attribution *attribution, const struct regression_settings *settings,
		       struct workload *workload)
{
	workload_measure(workload, &attribution->typical);
	attribution->windows++;
	memset(attribution->weight_sums, 0, sizeof(attribution->weight_sums));
	if (!workload->own_ns)
		return;

	history_add(&attribution->history, settings, workload->totals, workload->duration_ns);
	note_evidence(attribution, workload);
	track_workloads(attribution, workload);
}

static enum feature basis_of(const struct attribution *attribution, enum geryon_domain domain)
{
	return domain == GERYON_DOMAIN_DRAM && attribution->evidence.misses ? FEATURE_MISSES :
									      FEATURE_TIME;
}

u32 attribution_terms(const struct attribution *attribution, enum geryon_domain domain)
{
	if (domain == GERYON_DOMAIN_DRAM)
		return FOR_BOTH_KINDS(basis_of(attribution, domain)) | 1U << TERM_AWAKE;
	return ALL_TERMS;
}

static fixed watts(u64 energy_uj, u64 duration_ns)
{
	return fixed_ratio(lesser(power_uw_of(energy_uj, duration_ns), 1ULL << 40), 1000000);
}

static u64 weigh_by_regression(const fixed *coefficients, struct workload *workload,
			       enum feature basis)
{
	fixed awake_w = fixed_mul(coefficients[TERM_AWAKE], workload->totals[TERM_AWAKE]);
	struct unit_model model;
	unsigned int i;
	u64 sum;

	/* Staying awake is shared by time, except in DRAM, where everything goes by traffic. */
	unit_model_make(&model, coefficients, workload, basis, basis == FEATURE_TIME ? awake_w : 0);
	sum = unit_model_weigh(&model, workload);
	if (sum)
		return sum;
	/* Slices so short that every feature rounded to nothing. */
	for (i = 0; i < workload->nr_runners; i++) {
		workload->runners[i].modelled =
			fixed_ratio(workload->runners[i].own_ns, workload->own_ns);
		sum += fixed_weight(workload->runners[i].modelled);
	}
	return sum;
}

static __always_inline void pay_by_time(struct estimates *estimates, const struct runner *runner,
					u64 usage_uj, u64 ratio_uj, u64 dither)
{
	estimates->usage_uj += share_roughly(usage_uj, runner->time_fraction, dither);
	estimates->ratio_uj += share_roughly(ratio_uj, runner->time_fraction, dither);
}

/* An idle GPU, or DRAM that nobody touched, leaves nothing for a model to share. */
static void pay_static_only(const struct workload *workload, const struct pot *pot, u64 window)
{
	const struct runner *runner, *end = workload->runners + workload->nr_runners;
	u64 usage_uj = pot->usage_uj, ratio_uj = pot->ratio_uj, dither = share_dither(window);
	size_t lane = pot->lane;

	for (runner = workload->runners; ratio_uj && runner != end; runner++)
		pay_by_time(&runner->estimates[lane], runner, usage_uj, ratio_uj, dither);
}

static __always_inline void pay_each(const struct workload *workload, const struct pot *pot,
				     u64 window, size_t kind, struct share energy,
				     struct share regression, u64 *paid_uj)
{
	const struct runner *runner, *end = workload->runners + workload->nr_runners;
	u64 usage_uj = pot->usage_uj, ratio_uj = pot->ratio_uj, dither = share_dither(window);
	u64 static_deviation =
		lesser(scale(pot->static_deviation_uj, 1 << RUNNER_DEVIATION_BITS, pot->dynamic_uj),
		       1 << RUNNER_DEVIATION_BITS);
	size_t lane = pot->lane;

	for (runner = workload->runners; runner != end; runner++) {
		u64 energy_uj = share_take(&energy, runner->weights[kind]);
		u64 uncertainty = energy_uj * (runner->deviations[kind] + static_deviation) >>
				  (RUNNER_DEVIATION_BITS - UNCERTAINTY_BITS);
		struct estimates *estimates = &runner->estimates[lane];
		struct estimates *pooled = &runner->pooled[lane];
		u64 regression_uj;

		paid_uj[runner->payee] += energy_uj;
		estimates->energy_uj += energy_uj;
		pooled->energy_uj += energy_uj;
		estimates->uncertainty += uncertainty + energy_uj * THREAD_DEVIATION;
		pooled->uncertainty += uncertainty;
		regression_uj = share_take(&regression, fixed_weight(runner->modelled));
		estimates->regression_uj += regression_uj;
		pooled->regression_uj += regression_uj;
		pay_by_time(estimates, runner, usage_uj, ratio_uj, dither);
	}
}

static struct payout pay_runners(const struct workload *workload, const struct pot *pot, u64 window,
				 enum cost_kind kind, u64 weight_sum, u64 regression_sum)
{
	u64 paid_uj[NR_PAYEES] = { 0 };
	struct share energy = share_begin(pot->dynamic_uj, weight_sum, window);
	struct share regression = share_begin(pot->dynamic_uj, regression_sum, window);

	/* Weights nearly always outnumber microjoules, and that case gets a shorter loop. */
	if (energy.whole || regression.whole)
		pay_each(workload, pot, window, kind, energy, regression, paid_uj);
	else
		pay_each(workload, pot, window, kind,
			 (struct share){ 0, energy.fraction, energy.carry },
			 (struct share){ 0, regression.fraction, regression.carry }, paid_uj);
	return (struct payout){
		.tasks_uj = paid_uj[PAYEE_TASK],
		.interrupts_uj = paid_uj[PAYEE_INTERRUPTS],
		.unattributed_uj = paid_uj[PAYEE_UNKNOWN],
	};
}

struct payout attribution_pay_by_weight(const struct attribution *attribution,
					const struct workload *workload, const struct pot *pot,
					u64 weight_sum)
{
	return pay_runners(workload, pot, attribution->windows, COST_PACKAGE, weight_sum, 0);
}

static u64 microwatts(fixed power_w)
{
	return fixed_scaled(power_w, 1000000);
}

static u64 weigh_by_costs(struct attribution *attribution, struct workload *workload,
			  const struct pot *pot)
{
	struct estimator *estimator = &attribution->estimators[cost_kind_of(pot->domain)];
	struct observation observation = {
		.workload = workload,
		.tracking = &attribution->tracking,
		.power_w = bounded(watts(pot->measured_uj, workload->duration_ns), 0, MAX_POWER_W),
		.static_w = bounded(fixed_ratio(pot->static_uw, 1000000), 0, MAX_POWER_W),
		.knows_static = !pot->static_power || static_power_is_known(pot->static_power),
		.partial = pot->partial,
	};
	u64 sum = estimator_weigh(estimator, &observation);
	fixed intercept_w, deviation_w;

	if (!observation.knows_static && estimator->learner.started && !pot->partial) {
		intercept_w = learner_intercept_w(&estimator->learner, &deviation_w);
		static_power_guess(
			pot->static_power, microwatts(intercept_w), microwatts(deviation_w),
			pot->domain == GERYON_DOMAIN_PACKAGE ? attribution->tdp_mw * 1000ULL : 0,
			workload->duration_ns);
	}
	return sum;
}

struct payout attribution_pay(struct attribution *attribution,
			      const struct regression_settings *settings, struct workload *workload,
			      const struct pot *pot)
{
	struct regression *regression = &attribution->regressions[pot->domain];
	enum cost_kind kind = cost_kind_of(pot->domain);
	fixed static_w = fixed_ratio(pot->static_uw, 1000000);
	fixed dynamic_w = watts(pot->measured_uj, workload->duration_ns) - static_w;

	if (!workload->own_ns)
		return (struct payout){ .unattributed_uj = pot->dynamic_uj };

	/* A missed reading is replaced by what a model expected, which teaches nothing. */
	if (pot->partial && regression->fits)
		dynamic_w = regression_predict(regression->coefficients, workload->totals);
	regression_learn(regression, &attribution->history, settings, dynamic_w, static_w,
			 attribution_terms(attribution, pot->domain));

	if (!attribution->weight_sums[kind])
		attribution->weight_sums[kind] = weigh_by_costs(attribution, workload, pot);
	if (!pot->dynamic_uj) {
		pay_static_only(workload, pot, attribution->windows);
		return (struct payout){ 0 };
	}
	return pay_runners(workload, pot, attribution->windows, kind,
			   attribution->weight_sums[kind],
			   weigh_by_regression(regression->coefficients, workload,
					       basis_of(attribution, pot->domain)));
}
