/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A trained model as its file has it, in floating point. Documentation/models.md has the format. */
#ifndef GERYONCTL_MODEL_FILE_H
#define GERYONCTL_MODEL_FILE_H

#include <stdbool.h>

#include <geryon.h>
#include <glib.h>
#include <jansson.h>

/* An input is taken as no more than this times its high, as kmod/model/network.c does. */
#define MODEL_HEADROOM 1.25

struct trained_input {
	const char *name;
	double low;
	double high;
};

struct trained_layer {
	size_t inputs;
	size_t outputs;
	const double *weights; /* [inputs][outputs] */
	double biases[GERYON_MAX_LAYER_WIDTH];
};

typedef struct trained_model {
	GString *text; /* the file as it was read */
	json_t *document; /* owns the strings */
	const char *name;
	const char *cpu; /* NULL if it is not known */
	unsigned int interval_ms;
	double limit_w;
	size_t nr_inputs;
	size_t nr_layers;
	size_t nr_weights;
	struct trained_input inputs[GERYON_MAX_INPUTS];
	struct trained_layer layers[GERYON_MAX_LAYERS];
	double weights[GERYON_MAX_WEIGHTS];
} trained_model_t; /* for g_autoptr() */

/* Sets @error to why a model cannot be used, and returns false. */
bool model_refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* NULL unless the file is whole, and within the module's bounds. */
struct trained_model *model_read(const char *path, GError **error);
void model_free(struct trained_model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trained_model_t, model_free)

/* @values are in the file's units. */
double model_power_w(const struct trained_model *model, const double *values);

/* How many of the module's units make one of the file's, for the input of this name. */
double model_input_scale(const char *name);
const char *model_input_unit(const char *name);

#endif /* GERYONCTL_MODEL_FILE_H */
