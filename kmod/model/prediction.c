// SPDX-License-Identifier: GPL-2.0
/*
 * Asks a trained network about the machine, and about each task as if it ran alone.
 *
 * Most tasks do next to nothing in an interval. A ReLU network is linear in pieces, so for
 * those its slopes at idle give the answer, and the cost does not go with their number.
 */
#include "prediction.h"
#include "wide.h"

/* Next to nothing is this part of an input's range. */
#define STEPS_PER_RANGE 1024

static u64 step_of(const struct predictor *predictor, unsigned int input)
{
	return max(predictor->network.ranges[input].high / STEPS_PER_RANGE, 1);
}

void gy_predictor_inputs(const struct predictor *predictor, const struct cpu_usage *usage,
			 u64 duration_ns, u64 *inputs)
{
	unsigned int i;

	for (i = 0; i < predictor->network.nr_inputs; i++) {
		unsigned int kind = predictor->kinds[i];

		if (kind == INPUT_FREQUENCY)
			inputs[i] = predictor->frequency_khz;
		else if (kind == INPUT_CPU_USE)
			inputs[i] = scale(usage->cpu_ns, 1000000, duration_ns);
		else
			inputs[i] = scale(usage->counts[kind], NSEC_PER_SEC, duration_ns);
	}
}

u64 gy_predictor_power_uw(struct predictor *predictor, const u64 *inputs)
{
	return gy_network_power_uw(&predictor->network, inputs, &predictor->scratch);
}

void gy_predictor_rebase(struct predictor *predictor, u64 frequency_khz)
{
	u64 inputs[GERYON_MAX_INPUTS];
	unsigned int i;

	predictor->frequency_khz = frequency_khz;
	gy_predictor_inputs(predictor, &(struct cpu_usage){ 0 }, 1, inputs);
	predictor->idle_uw = gy_predictor_power_uw(predictor, inputs);
	for (i = 0; i < predictor->network.nr_inputs; i++) {
		if (predictor->kinds[i] == INPUT_FREQUENCY)
			continue;
		inputs[i] = step_of(predictor, i);
		predictor->slopes_uw[i] =
			(s64)gy_predictor_power_uw(predictor, inputs) - (s64)predictor->idle_uw;
		inputs[i] = 0;
	}
}

static u64 above_idle_uw(struct predictor *predictor, const u64 *inputs)
{
	u64 rise_uw = 0, fall_uw = 0;
	unsigned int i;

	for (i = 0; i < predictor->network.nr_inputs; i++) {
		s64 slope_uw = predictor->slopes_uw[i];
		u64 step = step_of(predictor, i);

		if (predictor->kinds[i] == INPUT_FREQUENCY)
			continue;
		if (inputs[i] > step)
			return surplus(gy_predictor_power_uw(predictor, inputs),
				       predictor->idle_uw);
		if (slope_uw > 0)
			rise_uw += scale(slope_uw, inputs[i], step);
		else
			fall_uw += scale(-slope_uw, inputs[i], step);
	}
	return surplus(rise_uw, fall_uw);
}

u64 gy_predictor_weight_uj(struct predictor *predictor, const struct cpu_usage *usage,
			   u64 duration_ns)
{
	u64 inputs[GERYON_MAX_INPUTS];

	gy_predictor_inputs(predictor, usage, duration_ns, inputs);
	return energy_uj_of(above_idle_uw(predictor, inputs), duration_ns);
}
