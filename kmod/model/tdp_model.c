// SPDX-License-Identifier: GPL-2.0
/*
 * Energy for a machine with no sensor. A busy CPU draws in proportion to f x V(f)^2.
 *
 * Say a package of four CPUs has a TDP of 100 W. Fully busy at its top frequency, 3 GHz and
 * 1.2 V, it draws 70 W: 17.5 W a CPU. A task that ran for 10 ms at 1.5 GHz and 0.9 V gets
 * 17.5 W x 0.5 x 0.75^2 x 10 ms = 49.2 mJ.
 */
#include "tdp_model.h"

static u64 voltage_mv(const struct tdp_model *model, u64 khz)
{
	const struct voltage_point *below = model->points;
	const struct voltage_point *last = &model->points[model->nr_points - 1];

	if (khz <= below->khz)
		return below->mv;
	while (below != last && below[1].khz <= khz)
		below++;
	if (below == last)
		return last->mv;
	return (below->mv * (below[1].khz - khz) + below[1].mv * (khz - below->khz)) /
	       (below[1].khz - below->khz);
}

u64 gy_tdp_model_power_uw(const struct tdp_model *model, u64 top_uw, u64 khz)
{
	u64 mv, top_mv;

	if (!khz || khz >= model->top_khz)
		return top_uw;
	if (!model->nr_points)
		return scale(top_uw, khz, model->top_khz);
	mv = voltage_mv(model, khz);
	top_mv = voltage_mv(model, model->top_khz);
	return scale(top_uw, khz * mv * mv, model->top_khz * top_mv * top_mv);
}

u64 gy_tdp_model_weigh(const struct tdp_model *model, u64 top_uw, u32 usual_khz,
		       struct activity *activity)
{
	u64 sum_nj = 0;

	for_each_sample(sample, activity) {
		u64 khz = sample->counts.cycles && sample->counted_ns ?
				  scale(sample->counts.cycles, NSEC_PER_MSEC, sample->counted_ns) :
				  usual_khz;
		u64 energy_nj = scale(gy_tdp_model_power_uw(model, top_uw, khz), sample->own_ns,
				      NSEC_PER_MSEC);

		sample->weights[COST_PACKAGE] = energy_nj;
		sample->modelled = 0;
		sample->deviations[COST_PACKAGE] = 0;
		sum_nj += energy_nj;
	}
	return sum_nj;
}
