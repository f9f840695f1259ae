// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "choices.h"
#include "client.h"
#include "model.h"
#include "model_options.h"
#include "quantity.h"
#include "report.h"

static bool no_store;

static const struct command_option trained_options[] = {
	{ "no-store", 0, NULL, "load or unload, but leave the stored model alone",
	  .flag = &no_store },
	{ 0 },
};

static void change_settings(struct client *client, const struct model_settings *settings)
{
	client_check_change(client, geryon_set_model(client->geryon, settings->memory_ms,
						     settings->threshold_ppm, settings->ridge_ppm,
						     settings->lasso_ppm));
	client_read_status(client);
}

static void describe_in_json(json_t *members, const struct geryon_status *status)
{
	json_object_set_new(members, "memory_ms", json_number(status->model_memory_ms));
	json_object_set_new(members, "threshold_ppm", json_number(status->model_threshold_ppm));
	json_object_set_new(members, "ridge_ppm", json_number(status->model_ridge_ppm));
	json_object_set_new(members, "lasso_ppm", json_number(status->model_lasso_ppm));
}

static void describe_in_words(const struct geryon_status *status)
{
	g_autofree char *memory = format_duration(status->model_memory_ms * NS_PER_MS);

	printf("Memory:     %s\n", memory);
	printf("Threshold:  %" PRIu64 " ppm\n", status->model_threshold_ppm);
	printf("Ridge:      %" PRIu64 " ppm\n", status->model_ridge_ppm);
	printf("Lasso:      %" PRIu64 " ppm\n\n", status->model_lasso_ppm);
}

static void add_coefficients_to_json(json_t *object, void *row)
{
	const struct geryon_model *model = row;
	json_t *coefficients = json_object();

	for (struct geryon_coefficient **each = model->coefficients; *each; each++)
		json_object_set_new(
			coefficients, (*each)->name,
			cell_to_json(COLUMN_WATTS, (union cell){ .number = (*each)->power_uw }));
	json_object_set_new(object, "coefficients_w", coefficients);
}

static bool is_in_full(const struct report *report)
{
	return report->format == REPORT_TABLE && report->headings && report->has_defaults;
}

static void print_models(struct report *report, const struct client *client)
{
	bool in_full = is_in_full(report);
	struct geryon_model **models;
	size_t count = 0;

	client_check(client, geryon_get_models(client->geryon, &models));
	while (models[count])
		count++;
	describe_in_json(report->members, client->status);
	if (report->has_defaults) {
		report->extend_json_row = add_coefficients_to_json;
		if (count && models[0]->die != GERYON_UNKNOWN)
			report_add_column(report, column_require(model_columns, "die"));
	}
	if (in_full)
		describe_in_words(client->status);
	report_print(report, "models", (void **)models, count);
	if (in_full)
		print_coefficients(models);
	geryon_models_free(models);
}

static void show(struct report *report, const struct model_settings *changes)
{
	struct client client;
	bool has_energy;

	client_open(&client);
	has_energy = client.status->source != GERYON_SOURCE_NONE;
	if (changes || !client.external)
		client_require_energy(&client);
	if (changes)
		change_settings(&client, changes);
	json_object_set_new(report->members, "external", external_to_json(client.external));
	if (has_energy || !is_in_full(report))
		print_models(report, &client);
	if (is_in_full(report) && client.external) {
		if (has_energy)
			putchar('\n');
		external_print(client.external);
	}
	if (has_energy)
		client_warn_of_energy(&client, ALL_DOMAINS);
	external_warn_of_range(client.external);
	client_close(&client);
}

static int restore(void)
{
	int status = module_is_loaded() ? learned_restore() : EXIT_SUCCESS;

	return model_restore() ?: status;
}

static int run_action(char **operands, enum report_format format)
{
	const char *action = operands[0], *path = operands[1];
	bool loads = !strcmp(action, "load"), checks = !strcmp(action, "check"),
	     unloads = !strcmp(action, "unload"), saves = !strcmp(action, "save");
	const char *extra = loads && path ? operands[2] : path;

	if (!loads && !checks && !unloads && !saves && strcmp(action, "restore") != 0)
		usage_error("give load FILE, unload, save, restore or check FILE, not '%s'",
			    action);
	if ((loads || checks) && !path)
		usage_error("'model %s' needs a file, as geryon-train writes", action);
	if (extra && !checks)
		usage_error("unexpected argument '%s'", extra);
	if (no_store && !loads && !unloads)
		usage_error("--no-store goes with load or unload");
	if (loads)
		return model_load(path, !no_store);
	if (unloads)
		return model_unload(!no_store);
	if (saves)
		require_module();
	if (!checks)
		return saves ? learned_save() : restore();
	if (format == REPORT_CSV)
		usage_error("'model check' prints text, or --json");
	model_check(path, operands + 2, format == REPORT_JSON);
	return EXIT_SUCCESS;
}

static int run_model(char **operands)
{
	struct model_settings settings = { GERYON_UNCHANGED, GERYON_UNCHANGED, GERYON_UNCHANGED,
					   GERYON_UNCHANGED };
	bool changing = model_options_apply(&settings);
	int status = EXIT_SUCCESS;
	struct report report;

	report_init(&report, model_columns,
		    "pkg,domain,sharing,samples,fits,programs,dynamic,error,gained,timed", 0);
	if (operands[0] && changing)
		usage_error("the settings are the regression's, and do not go with '%s'",
			    operands[0]);
	if (operands[0])
		status = run_action(operands, report.format);
	else if (no_store)
		usage_error("--no-store goes with load or unload");
	else
		show(&report, changing ? &settings : NULL);
	report_clear(&report);
	return status;
}

const struct command model_command = {
	.name = "model",
	.operands = "[load|unload|save|restore|check] [FILE]",
	.summary = "show or tune the module's models, or load a trained one",
	.options = { trained_options, model_options, report_options },
	.columns = model_columns,
	.run = run_model,
};
