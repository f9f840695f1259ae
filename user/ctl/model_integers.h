/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A trained model in the module's integers. */
#ifndef GERYONCTL_MODEL_INTEGERS_H
#define GERYONCTL_MODEL_INTEGERS_H

#include <libgeryon.h>

#include "model_file.h"

/* It points into itself and into the trained model. Free it with g_free(). */
struct integer_model {
	struct geryon_network network;
	double rounding_error; /* the largest seen, as a share of the prediction */
	struct geryon_input inputs[GERYON_MAX_INPUTS];
	struct geryon_layer layers[GERYON_MAX_LAYERS];
	int64_t biases[GERYON_MAX_LAYERS][GERYON_MAX_LAYER_WIDTH];
	int32_t weights[GERYON_MAX_WEIGHTS];
};

/* NULL if integers cannot follow @trained to within 0.5%. */
struct integer_model *model_quantise(const struct trained_model *trained, GError **error);

/* By the module's own code. @values are in the file's units. */
uint64_t integer_model_power_uw(const struct integer_model *model, const double *values);

#endif /* GERYONCTL_MODEL_INTEGERS_H */
