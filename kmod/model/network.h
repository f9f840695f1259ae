/* SPDX-License-Identifier: GPL-2.0 */
/* A dense ReLU network in integers. A linear model is one with a single layer. */
#ifndef GERYON_MODEL_NETWORK_H
#define GERYON_MODEL_NETWORK_H

#include "base.h"

struct layer {
	u32 outputs;
	u32 shift;
	const s32 *weights; /* [inputs][outputs] */
	const s64 *biases;
};

struct input_range {
	u64 low;
	u64 high;
};

struct network {
	unsigned int nr_inputs;
	unsigned int nr_layers;
	u64 limit_uw;
	struct input_range ranges[GERYON_MAX_INPUTS];
	struct layer layers[GERYON_MAX_LAYERS];
};

/* Too large for a kernel stack. */
struct network_scratch {
	s64 values[2][GERYON_MAX_LAYER_WIDTH];
};

/* Why the network cannot be evaluated safely, or NULL if it can. */
const char *gy_network_fault(const struct network *network);
/* Whether @value is outside the range by more than a quarter of its top. */
bool gy_input_is_far_out(const struct input_range *range, u64 value);
/* Takes each input as no more than a quarter above its range. */
u64 gy_network_power_uw(const struct network *network, const u64 *inputs,
			struct network_scratch *scratch);

#endif
