// SPDX-License-Identifier: GPL-2.0
/*
 * Each layer gives max(0, (bias + the sum of input x weight) >> shift).
 *
 * Nothing can overflow: a layer's inputs are held below 2^31, its weights are at most
 * 2^23 and it has at most 2^7 of each, so their sum is below 2^61, as is the bias.
 */
#include "network.h"
#include "wide.h"

#define MAX_ACTIVATION 0x7fffffffULL
#define MAX_RANGE (1ULL << 60)

static bool is_within(s64 value, unsigned int bits)
{
	return value >= -(1LL << bits) && value <= 1LL << bits;
}

static const char *layer_fault(const struct layer *layer, unsigned int inputs)
{
	unsigned int i;

	if (!layer->outputs || layer->outputs > GERYON_MAX_LAYER_WIDTH)
		return "a layer is empty or too wide";
	if (layer->shift > GERYON_MAX_SHIFT)
		return "a layer's shift is too large";
	for (i = 0; i < layer->outputs; i++) {
		if (!is_within(layer->biases[i], GERYON_BIAS_BITS))
			return "a bias is too large";
	}
	for (i = 0; i < inputs * layer->outputs; i++) {
		if (!is_within(layer->weights[i], GERYON_WEIGHT_BITS))
			return "a weight is too large";
	}
	return NULL;
}

const char *gy_network_fault(const struct network *network)
{
	unsigned int i, width = network->nr_inputs;
	const char *fault;

	if (!width || !network->nr_layers)
		return "a model needs an input and a layer";
	for (i = 0; i < network->nr_inputs; i++) {
		const struct input_range *range = &network->ranges[i];

		if (!range->high || range->high > MAX_RANGE || range->low > range->high)
			return "an input's range is empty or too large";
	}
	for (i = 0; i < network->nr_layers; i++) {
		fault = layer_fault(&network->layers[i], width);
		if (fault)
			return fault;
		width = network->layers[i].outputs;
	}
	return width == 1 ? NULL : "the last layer must have one output";
}

static u64 margin_of(const struct input_range *range)
{
	return range->high / 4;
}

bool gy_input_is_far_out(const struct input_range *range, u64 value)
{
	return value > range->high + margin_of(range) ||
	       value < surplus(range->low, margin_of(range));
}

static void apply_layer(const struct layer *layer, const s64 *inputs, unsigned int nr_inputs,
			s64 *sums, u64 ceiling)
{
	const s32 *weights = layer->weights;
	size_t i, o, outputs = layer->outputs;

	memcpy(sums, layer->biases, outputs * sizeof(*sums));
	for (i = 0; i < nr_inputs; i++, weights += outputs) {
		s64 input = inputs[i];

		/* About half of a ReLU layer's outputs are zero. */
		if (!input)
			continue;
#pragma GCC unroll 8
		for (o = 0; o < outputs; o++)
			sums[o] += input * weights[o];
	}
	for (o = 0; o < outputs; o++)
		sums[o] = sums[o] > 0 ? min((u64)sums[o] >> layer->shift, ceiling) : 0;
}

u64 gy_network_power_uw(const struct network *network, const u64 *inputs,
			struct network_scratch *scratch)
{
	unsigned int i, width = network->nr_inputs;

	for (i = 0; i < width; i++) {
		const struct input_range *range = &network->ranges[i];

		scratch->values[0][i] = scale(min(inputs[i], range->high + margin_of(range)),
					      1ULL << GERYON_INPUT_BITS, range->high);
	}
	for (i = 0; i < network->nr_layers; i++) {
		apply_layer(&network->layers[i], scratch->values[i % 2], width,
			    scratch->values[(i + 1) % 2],
			    i + 1 < network->nr_layers ? MAX_ACTIVATION : network->limit_uw);
		width = network->layers[i].outputs;
	}
	return scratch->values[i % 2][0];
}
