// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each hidden unit gets a scale of its own, at which the most that it can ever give is 2^30:
 * half of where the module saturates. That most comes from the bounds of the layer before, so
 * it holds for any input. A layer's shift is then the largest at which its weights still fit.
 */
#include <math.h>

#include "model.h"
#include "network.h"

#define FULL_SCALE ((double)(1 << GERYON_INPUT_BITS))
#define MAX_ERROR 0.005
#define TRIAL_POINTS 128
/* Below this share of the limit, an error is held against that and not against the prediction. */
#define SMALLEST_POWER 0.01

/* A value that enters or leaves a layer. */
struct unit {
	double most;
	double scale; /* its integer over its real value; zero if it is always zero */
};

static void convert_input(struct geryon_input *input, struct unit *unit,
			  const struct trained_input *trained)
{
	double scale = model_input_scale(trained->name), high = ceil(trained->high * scale);
	double stretch = high / (trained->high * scale);

	*input = (struct geryon_input){ trained->name, (uint64_t)(trained->low * scale),
					(uint64_t)high };
	*unit = (struct unit){ MODEL_HEADROOM * stretch, FULL_SCALE / stretch };
}

static struct unit hidden_unit(const struct trained_layer *layer, const struct unit *in, size_t o)
{
	double most = layer->biases[o], largest_term = 0;

	for (size_t i = 0; i < layer->inputs; i++) {
		double term = layer->weights[i * layer->outputs + o] * in[i].most;

		most += fmax(term, 0);
		largest_term = fmax(largest_term, fabs(term));
	}
	if (most <= 0)
		return (struct unit){ 0, 0 };
	/* A unit that barely wakes would have huge weights, and coarsen all the others. */
	return (struct unit){ most, FULL_SCALE / fmax(most, largest_term) };
}

static double scaled_weight(const struct trained_layer *layer, const struct unit *in,
			    const struct unit *out, size_t index)
{
	double from = in[index / layer->outputs].scale;

	return from ? layer->weights[index] * out[index % layer->outputs].scale / from : 0;
}

/* Lowers @shift until @value, shifted, is within 2^bits. It ends below zero if none will do. */
static int fit_shift(int shift, double value, int bits)
{
	while (shift >= 0 && !(ldexp(fabs(value), shift) < ldexp(1, bits - 1) * 1.99))
		shift--;
	return shift;
}

static bool convert_layer(struct geryon_layer *result, int32_t *weights, int64_t *biases,
			  const struct trained_layer *layer, const struct unit *in,
			  const struct unit *out)
{
	size_t count = layer->inputs * layer->outputs;
	int shift = GERYON_MAX_SHIFT;

	for (size_t i = 0; i < count; i++)
		shift = fit_shift(shift, scaled_weight(layer, in, out, i), GERYON_WEIGHT_BITS);
	/* The half is so that the module's shift rounds to the nearest. */
	for (size_t o = 0; o < layer->outputs; o++)
		shift = fit_shift(shift, layer->biases[o] * out[o].scale + 0.5, GERYON_BIAS_BITS);
	if (shift < 0)
		return false;
	for (size_t i = 0; i < count; i++)
		weights[i] = (int32_t)lround(ldexp(scaled_weight(layer, in, out, i), shift));
	for (size_t o = 0; o < layer->outputs; o++)
		biases[o] = (int64_t)ldexp(layer->biases[o] * out[o].scale + 0.5, shift);
	*result = (struct geryon_layer){ layer->outputs, shift, weights, biases };
	return true;
}

static bool convert(struct integer_model *model, const struct trained_model *trained,
		    GError **error)
{
	struct unit units[2][GERYON_MAX_LAYER_WIDTH] = { 0 };

	for (size_t i = 0; i < trained->nr_inputs; i++)
		convert_input(&model->inputs[i], &units[0][i], &trained->inputs[i]);
	for (size_t l = 0; l < trained->nr_layers; l++) {
		const struct trained_layer *layer = &trained->layers[l];
		struct unit *in = units[l % 2], *out = units[(l + 1) % 2];

		for (size_t o = 0; o < layer->outputs; o++)
			out[o] = l + 1 < trained->nr_layers ? hidden_unit(layer, in, o) :
							      (struct unit){ .scale = 1e6 };
		if (!convert_layer(&model->layers[l],
				   model->weights + (layer->weights - trained->weights),
				   model->biases[l], layer, in, out))
			return model_refuse(
				error, "layer %zu: its weights are too large for integers", l + 1);
	}
	return true;
}

uint64_t integer_model_power_uw(const struct integer_model *model, const double *values)
{
	struct network network = {
		.nr_inputs = model->network.nr_inputs,
		.nr_layers = model->network.nr_layers,
		.limit_uw = model->network.limit_mw * 1000ULL,
	};
	struct network_scratch scratch;
	u64 inputs[GERYON_MAX_INPUTS];

	for (size_t i = 0; i < network.nr_inputs; i++) {
		const struct geryon_input *input = &model->inputs[i];

		network.ranges[i] = (struct input_range){ input->low, input->high };
		inputs[i] = llround(fmin(values[i] * model_input_scale(input->name), 0x1p62));
	}
	for (size_t l = 0; l < network.nr_layers; l++) {
		const struct geryon_layer *layer = &model->layers[l];

		network.layers[l] = (struct layer){ layer->outputs, layer->shift, layer->weights,
						    (const s64 *)layer->biases };
	}
	return gy_network_power_uw(&network, inputs, &scratch);
}

/* From idle, where single tasks are, up to the top of every range. */
static double find_rounding_error(const struct integer_model *model,
				  const struct trained_model *trained)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(0);
	double values[GERYON_MAX_INPUTS] = { 0 }, worst = 0;

	for (int point = 0; point < TRIAL_POINTS; point++) {
		double power_w, error;

		for (size_t i = 0; i < trained->nr_inputs; i++)
			values[i] = floor(g_rand_double(random) * point / TRIAL_POINTS *
					  (double)model->inputs[i].high) /
				    model_input_scale(model->inputs[i].name);
		power_w = model_power_w(trained, values);
		error = fabs((double)integer_model_power_uw(model, values) / 1e6 - power_w);
		worst = fmax(worst, error / fmax(power_w, SMALLEST_POWER * trained->limit_w));
	}
	return worst;
}

struct integer_model *model_quantise(const struct trained_model *trained, GError **error)
{
	g_autofree struct integer_model *model = g_new0(struct integer_model, 1);

	model->network = (struct geryon_network){
		.name = trained->name,
		.interval_ms = trained->interval_ms,
		.limit_mw = lround(trained->limit_w * 1e3),
		.inputs = model->inputs,
		.nr_inputs = trained->nr_inputs,
		.layers = model->layers,
		.nr_layers = trained->nr_layers,
	};
	if (!convert(model, trained, error))
		return NULL;
	model->rounding_error = find_rounding_error(model, trained);
	if (model->rounding_error > MAX_ERROR) {
		model_refuse(
			error,
			"in integers it would be off by up to %.3g%%, as its weights differ too "
			"much in size\nTrain it again with standardised inputs or weight decay.",
			100 * model->rounding_error);
		return NULL;
	}
	return g_steal_pointer(&model);
}
