// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <string.h>

#include "command.h"
#include "model.h"

static char *join_input_names(const struct trained_model *trained)
{
	GString *names = g_string_new(trained->inputs[0].name);

	for (size_t i = 1; i < trained->nr_inputs; i++)
		g_string_append_printf(names, ",%s", trained->inputs[i].name);
	return g_string_free(names, FALSE);
}

static double predict_w(const struct integer_model *model, const char *point, const char *names)
{
	g_auto(GStrv) words = g_strsplit(point, ",", 0);
	double values[GERYON_MAX_INPUTS];

	if (g_strv_length(words) != model->network.nr_inputs)
		usage_error("give a value for each of %s, not '%s'", names, point);
	for (size_t i = 0; words[i]; i++) {
		char *end;

		values[i] = g_ascii_strtod(g_strstrip(words[i]), &end);
		if (end == words[i] || *end || !isfinite(values[i]) || values[i] < 0)
			usage_error("%s must be a number from zero up, not '%s'",
				    model->inputs[i].name, words[i]);
	}
	return (double)integer_model_power_uw(model, values) / 1e6;
}

static double idle_w(const struct integer_model *model, const struct trained_model *trained)
{
	double values[GERYON_MAX_INPUTS] = { 0 };

	for (size_t i = 0; i < trained->nr_inputs; i++)
		if (!strcmp(trained->inputs[i].name, "frequency"))
			values[i] = trained->inputs[i].low;
	return (double)integer_model_power_uw(model, values) / 1e6;
}

static void print_json(const struct integer_model *model, const struct trained_model *trained,
		       json_t *powers_w)
{
	json_auto_t *document = json_pack(
		"{s:s, s:s?, s:i, s:O, s:i, s:i, s:f, s:f, s:f, s:O}", "name", trained->name, "cpu",
		trained->cpu, "interval_ms", (int)trained->interval_ms, "inputs",
		json_object_get(trained->document, "inputs"), "layers", (int)trained->nr_layers,
		"weights", (int)trained->nr_weights, "idle_w", idle_w(model, trained), "limit_w",
		trained->limit_w, "rounding_error", model->rounding_error, "predicted_w", powers_w);

	json_dumpf(document, stdout, JSON_REAL_PRECISION(12));
	putchar('\n');
}

void model_check(const char *path, char **points, bool as_json)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(trained_model_t) trained = model_read(path, &error);
	g_autofree struct integer_model *model = trained ? model_quantise(trained, &error) : NULL;
	json_auto_t *powers_w = json_array();
	g_autofree char *names = NULL;

	if (!model)
		errx(EXIT_FAILURE, "%s: %s", path, error->message);
	names = join_input_names(trained);
	for (char **point = points; *point; point++)
		json_array_append_new(powers_w, json_real(predict_w(model, *point, names)));
	if (as_json) {
		print_json(model, trained, powers_w);
		return;
	}
	printf("Model:     %s\nCPU:       %s\n", trained->name, trained->cpu ? trained->cpu : "-");
	printf("Inputs:    %s, every %u ms\n", names, trained->interval_ms);
	printf("Layers:    %zu, with %zu weights\n", trained->nr_layers, trained->nr_weights);
	printf("Power:     %.2f W idle, at most %.2f W\n", idle_w(model, trained),
	       trained->limit_w);
	printf("Rounding:  within %.2g%%\n", 100 * model->rounding_error);
	for (size_t i = 0; points[i]; i++)
		printf("%.3f W at %s\n", json_real_value(json_array_get(powers_w, i)), points[i]);
}
