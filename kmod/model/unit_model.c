// SPDX-License-Identifier: GPL-2.0
/* Applies a model to every sample: the inner loop of settlement. */
#include "regression.h"
#include "unit_model.h"

/* A little of the basis is added, so that whoever ran gets something, model or none. */
void gy_unit_model_make(struct unit_model *model, const fixed *coefficients,
			const struct activity *activity, enum feature basis, fixed by_time_w)
{
	const fixed *totals = activity->totals;
	fixed terms[NR_TERMS], floor_w;
	unsigned int kind, i;

	memcpy(terms, coefficients, sizeof(terms));
	terms[TERM_AWAKE] = 0;
	floor_w = gy_regression_predict(terms, totals) / 1024 + MIN_POWER_W;
	for (kind = 0; kind < NR_CORE_KINDS; kind++) {
		fixed *of_kind = &terms[kind * NR_FEATURES];

		of_kind[FEATURE_TIME] += fixed_div(by_time_w + floor_w / 64, activity->time);
		of_kind[basis] =
			saturated(of_kind[basis] +
				  fixed_div(floor_w, totals[basis] + totals[NR_FEATURES + basis]));
	}
	/* The margin keeps every sample's fraction below one. */
	model->total = gy_regression_predict(terms, totals) + MIN_POWER_W / 1000;
	model->nr_features = 0;
	for (i = 0; i < TERM_AWAKE; i++) {
		fixed coefficient = totals[i] ? fixed_div(terms[i], model->total) : 0;

		model->coefficients[i / NR_FEATURES][i % NR_FEATURES] = coefficient;
		if (coefficient)
			model->nr_features = max(model->nr_features, i % NR_FEATURES + 1);
	}
}

static inline u64 weigh_by(const struct unit_model *model, struct activity *activity,
			   const unsigned int nr_features)
{
	u64 weights = 0;

	for_each_sample(sample, activity) {
		const fixed *coefficients = model->coefficients[sample->core_kind];
		small_sum sum = 0;
		unsigned int i;

#pragma GCC unroll 8
		for (i = 0; i < nr_features; i++)
			sum += small_product(coefficients[i], sample->features[i]);
		sample->modelled = small_round(sum);
		weights += fixed_weight(sample->modelled);
	}
	return weights;
}

/* Each constant gets an unrolled loop: DRAM's, Intel's and AMD's. */
u64 gy_unit_model_weigh(const struct unit_model *model, struct activity *activity)
{
	if (model->nr_features <= FEATURE_MISSES + 1)
		return weigh_by(model, activity, FEATURE_MISSES + 1);
	if (model->nr_features <= FEATURE_CORE_ENERGY)
		return weigh_by(model, activity, FEATURE_CORE_ENERGY);
	return weigh_by(model, activity, NR_FEATURES);
}
