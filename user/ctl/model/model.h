/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl model'. */
#ifndef GERYON_CTL_MODEL_H
#define GERYON_CTL_MODEL_H

#include <stdbool.h>

#include <geryon.h>
#include <glib.h>
#include <jansson.h>
#include <libgeryon.h>

#include "column.h"

/*
 * file.c: a trained model as its file has it, in floating point. Documentation/models.md has the
 * format.
 */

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

/* integers.c: a trained model in the module's integers. */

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

/* check.c: what the module would make of a model file, without the module. */

/* Each of @points is the inputs' values, with commas between. Exits if the file is refused. */
void model_check(const char *path, char **points, bool as_json);

/*
 * store.c: hands trained models to the module, and keeps the last for the next time that it
 * loads.
 */

#define MODEL_DIRECTORY "/var/lib/geryon"
#define MODEL_PATH MODEL_DIRECTORY "/model.json"

/* Each says what went wrong, and returns an exit status or exits with one. */
int model_load(const char *path, bool store);
int model_unload(bool forget);
/* Does nothing if no model is stored. */
int model_restore(void);

/* learned.c: keeps what the module has learned for the next time that it loads on this machine. */

#define LEARNED_PATH MODEL_DIRECTORY "/learned.json"

/* Each says what went wrong, and returns an exit status. */
int learned_save(void);
/* Does nothing if nothing is stored. */
int learned_restore(void);

enum learned_outcome {
	LEARNED_RESTORED,
	LEARNED_UNFIT, /* the file is no use here, and may be replaced */
	LEARNED_FAILED
};

/* Hands the module what is in @path. */
enum learned_outcome learned_read(const char *path);

/* columns.c */

/* A row is a struct geryon_model. */
extern const struct column model_columns[];
void print_coefficients(struct geryon_model **models);

/* external.c: how the trained model in the module is doing. */

/* @external is NULL while none is loaded: that gives JSON's null, and prints nothing. */
json_t *external_to_json(struct geryon_external *external);
void external_print(struct geryon_external *external);
void external_warn_of_range(const struct geryon_external *external);

#endif /* GERYON_CTL_MODEL_H */
