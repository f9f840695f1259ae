// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "files.h"
#include "model.h"
#include "names.h"

#define FORMAT "geryon-model"
#define FORMAT_VERSION 1
/* The largest model that the module takes is a tenth of this, with a number on each line. */
#define MAX_FILE_BYTES (4 << 20)
#define MAX_MODULE_INPUT 1e18

bool model_refuse(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error,
			  g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_INVAL, format, arguments));
	va_end(arguments);
	return false;
}

double model_input_scale(const char *name)
{
	return !strcmp(name, "cpu_use") ? 1e6 : !strcmp(name, "frequency") ? 1e3 : 1;
}

const char *model_input_unit(const char *name)
{
	return !strcmp(name, "cpu_use") ? "CPUs" : !strcmp(name, "frequency") ? "MHz" : "/s";
}

static bool read_text(struct trained_model *model, const char *path, GError **error)
{
	model->text = read_whole_file(path, MAX_FILE_BYTES, NULL);
	if (!model->text && errno == EFBIG)
		return model_refuse(error, "a model file is at most %d MiB", MAX_FILE_BYTES >> 20);
	return model->text || model_refuse(error, "%s", g_strerror(errno));
}

static bool parse(struct trained_model *model, GError **error)
{
	g_autofree char *reason = NULL;
	json_error_t fault;

	model->document = json_loadb(model->text->str, model->text->len,
				     JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
	if (model->document)
		return true;
	reason = name_on_screen(fault.text);
	return model_refuse(error,
			    "line %d is not JSON: %s\n"
			    "geryon-train writes model files, and converts ONNX with --onnx.",
			    fault.line, reason);
}

static bool check_format(const json_t *document, GError **error)
{
	double version = json_number_value(json_object_get(document, "version"));

	if (g_strcmp0(json_string_value(json_object_get(document, "format")), FORMAT))
		return model_refuse(error, "it is not a model: 'format' must be \"" FORMAT "\"");
	if (version > FORMAT_VERSION)
		return model_refuse(
			error,
			"it is of version %g, and this program reads version %d; update Geryon",
			version, FORMAT_VERSION);
	return version == FORMAT_VERSION ||
	       model_refuse(error, "'version' must be %d", FORMAT_VERSION);
}

static bool get_number(const json_t *object, const char *key, double min, double max, double *value,
		       GError **error)
{
	const json_t *member = json_object_get(object, key);

	*value = json_number_value(member);
	return (json_is_number(member) && *value >= min && *value <= max) ||
	       model_refuse(error, "'%s' must be a number from %g to %g", key, min, max);
}

/* It can then be printed as it is. */
static bool get_text(const json_t *object, const char *key, size_t max_bytes, const char **text,
		     GError **error)
{
	*text = json_string_value(json_object_get(object, key));
	if (*text && strlen(*text) <= max_bytes &&
	    g_regex_match_simple("\\A[^\\p{Cc}]+\\z", *text, 0, 0))
		return true;
	return model_refuse(error, "'%s' must be text of 1 to %zu bytes, with no control character",
			    key, max_bytes);
}

static bool get_list(const json_t *object, const char *key, size_t max, const json_t **list,
		     GError **error)
{
	*list = json_object_get(object, key);
	if (!json_array_size(*list))
		return model_refuse(error, "'%s' must be a list, and not empty", key);
	return json_array_size(*list) <= max ||
	       model_refuse(error, "it has %zu %s, and the module takes at most %zu",
			    json_array_size(*list), key, max);
}

static bool read_header(struct trained_model *model, GError **error)
{
	const json_t *document = model->document, *cpu = json_object_get(document, "cpu");
	double interval_ms;

	if (!get_text(document, "name", GERYON_MAX_EXTERNAL_NAME, &model->name, error) ||
	    (cpu && !json_is_null(cpu) && !get_text(document, "cpu", 255, &model->cpu, error)) ||
	    !get_number(document, "limit_w", 1e-3, GERYON_MAX_LIMIT_MW / 1e3, &model->limit_w,
			error) ||
	    !get_number(document, "interval_ms", GERYON_MIN_INTERVAL_MS, GERYON_MAX_INTERVAL_MS,
			&interval_ms, error))
		return false;
	model->interval_ms = lround(interval_ms);
	return true;
}

static bool add_input(struct trained_model *model, const json_t *object, GError **error)
{
	struct trained_input *input = &model->inputs[model->nr_inputs];

	if (!get_text(object, "name", GERYON_MAX_EXTERNAL_NAME, &input->name, error) ||
	    !get_number(object, "high", 1e-6, MAX_MODULE_INPUT / model_input_scale(input->name),
			&input->high, error) ||
	    !get_number(object, "low", 0, input->high, &input->low, error))
		return false;
	for (const struct trained_input *other = model->inputs; other < input; other++)
		if (!strcmp(other->name, input->name))
			return model_refuse(error, "%s is an input already", input->name);
	model->nr_inputs++;
	return true;
}

static bool copy_numbers(double *values, const json_t *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!json_is_number(json_array_get(list, i)))
			return false;
		values[i] = json_number_value(json_array_get(list, i));
	}
	return json_array_size(list) == count;
}

static bool add_layer(struct trained_model *model, const json_t *object, GError **error)
{
	struct trained_layer *layer = &model->layers[model->nr_layers];
	const json_t *rows = json_object_get(object, "weights"), *biases;
	double *weights = model->weights + model->nr_weights;

	if (!get_list(object, "biases", GERYON_MAX_LAYER_WIDTH, &biases, error))
		return false;
	layer->inputs = model->nr_layers ? layer[-1].outputs : model->nr_inputs;
	layer->outputs = json_array_size(biases);
	layer->weights = weights;
	model->nr_weights += layer->inputs * layer->outputs;
	if (model->nr_weights > GERYON_MAX_WEIGHTS)
		return model_refuse(error,
				    "that makes %zu weights, and the module takes at most %d",
				    model->nr_weights, GERYON_MAX_WEIGHTS);
	if (!copy_numbers(layer->biases, biases, layer->outputs))
		return model_refuse(error, "a bias is not a number");
	if (json_array_size(rows) != layer->inputs)
		return model_refuse(error, "'weights' must have a row for each of its %zu inputs",
				    layer->inputs);
	for (size_t i = 0; i < layer->inputs; i++, weights += layer->outputs)
		if (!copy_numbers(weights, json_array_get(rows, i), layer->outputs))
			return model_refuse(
				error, "row %zu of 'weights' must be %zu numbers, as 'biases' is",
				i + 1, layer->outputs);
	model->nr_layers++;
	return true;
}

static bool add_each(struct trained_model *model, const char *noun, size_t max,
		     bool (*add)(struct trained_model *, const json_t *, GError **), GError **error)
{
	g_autofree char *key = g_strconcat(noun, "s", NULL);
	const json_t *list;

	if (!get_list(model->document, key, max, &list, error))
		return false;
	for (size_t i = 0; i < json_array_size(list); i++) {
		if (!add(model, json_array_get(list, i), error)) {
			g_prefix_error(error, "%s %zu: ", noun, i + 1);
			return false;
		}
	}
	return true;
}

static bool check_output(const struct trained_model *model, GError **error)
{
	return model->layers[model->nr_layers - 1].outputs == 1 ||
	       model_refuse(error, "the last layer must have one output, in watts");
}

struct trained_model *model_read(const char *path, GError **error)
{
	struct trained_model *model = g_new0(struct trained_model, 1);

	if (read_text(model, path, error) && parse(model, error) &&
	    check_format(model->document, error) && read_header(model, error) &&
	    add_each(model, "input", GERYON_MAX_INPUTS, add_input, error) &&
	    add_each(model, "layer", GERYON_MAX_LAYERS, add_layer, error) &&
	    check_output(model, error))
		return model;
	model_free(model);
	return NULL;
}

void model_free(struct trained_model *model)
{
	json_decref(model->document);
	if (model->text)
		g_string_free(model->text, TRUE);
	g_free(model);
}

double model_power_w(const struct trained_model *model, const double *values)
{
	double in[GERYON_MAX_LAYER_WIDTH] = { 0 }, out[GERYON_MAX_LAYER_WIDTH];

	for (size_t i = 0; i < model->nr_inputs; i++)
		in[i] = fmin(values[i] / model->inputs[i].high, MODEL_HEADROOM);
	for (size_t l = 0; l < model->nr_layers; l++) {
		const struct trained_layer *layer = &model->layers[l];

		memcpy(out, layer->biases, sizeof(out));
		for (size_t i = 0; i < layer->inputs; i++)
			for (size_t o = 0; o < layer->outputs; o++)
				out[o] += in[i] * layer->weights[i * layer->outputs + o];
		for (size_t o = 0; o < layer->outputs; o++)
			in[o] = fmax(out[o], 0);
	}
	return fmin(in[0], model->limit_w);
}
