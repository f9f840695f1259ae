/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_PREDICTION_H
#define GERYON_MODEL_PREDICTION_H

#include "network.h"

/* Below these are the indices of the counters. */
enum input_kind {
	INPUT_CPU_USE = GERYON_MAX_COUNTERS,
	INPUT_FREQUENCY,
};

/* What a task, or the whole machine, did in an interval. */
struct cpu_usage {
	u64 cpu_ns;
	u64 counts[GERYON_MAX_COUNTERS];
};

struct predictor {
	struct network network;
	u8 kinds[GERYON_MAX_INPUTS]; /* enum input_kind */

	/* Set by gy_predictor_rebase(). */
	u64 frequency_khz;
	u64 idle_uw;
	s64 slopes_uw[GERYON_MAX_INPUTS];

	struct network_scratch scratch;
};

/* Works out the idle prediction at this frequency, which the rest then use. */
void gy_predictor_rebase(struct predictor *predictor, u64 frequency_khz);
void gy_predictor_inputs(const struct predictor *predictor, const struct cpu_usage *usage,
			 u64 duration_ns, u64 *inputs);
u64 gy_predictor_power_uw(struct predictor *predictor, const u64 *inputs);
/* What the machine would have drawn above idle, had nothing else run. */
u64 gy_predictor_weight_uj(struct predictor *predictor, const struct cpu_usage *usage,
			   u64 duration_ns);

#endif
