// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "names.h"
#include "stat.h"

static char *check_format(json_t *report)
{
	json_t *version = json_object_get(report, "format_version");

	if (g_strcmp0(json_string_value(json_object_get(report, "format")), STAT_FORMAT))
		return g_strdup("it is not a report of 'geryonctl stat --json'");
	if (!json_is_number(version))
		return g_strdup("\"format_version\" is missing, or is not a number");
	if (json_number_value(version) != STAT_FORMAT_VERSION)
		return g_strdup_printf("its format is version %g, and this geryonctl reads %d",
				       json_number_value(version), STAT_FORMAT_VERSION);
	return NULL;
}

static char *read_text(json_t *report, const char *key, char **text)
{
	json_t *value = json_object_get(report, key);

	if (!json_is_string(value) && !json_is_null(value))
		return g_strdup_printf("\"%s\" is missing, or is not text", key);
	*text = g_strdup(json_string_value(value));
	return NULL;
}

static char *read_domains(json_t *report, char **text)
{
	json_t *names = json_object_get(report, "domains"), *name;
	g_autoptr(GString) joined = g_string_new(NULL);
	size_t i;

	if (!json_is_array(names))
		return g_strdup("\"domains\" is missing, or is not a list");
	json_array_foreach(names, i, name) {
		if (!json_is_string(name))
			return g_strdup("\"domains\" holds something that is not a name");
		g_string_append_printf(joined, "%s%s", i ? "+" : "", json_string_value(name));
	}
	*text = g_strdup(joined->str);
	return NULL;
}

static char *read_command(json_t *report, char **text)
{
	json_t *list = json_object_get(report, "command"), *word;
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	size_t i;

	if (!list || json_is_null(list))
		return NULL;
	json_array_foreach(list, i, word)
		if (json_is_string(word))
			g_ptr_array_add(words, (void *)json_string_value(word));
	if (!words->len || words->len < json_array_size(list))
		return g_strdup("\"command\" is not a list of words");
	g_ptr_array_add(words, NULL);
	*text = quote_command((char **)words->pdata);
	return NULL;
}

/* The first reports had none, and could measure nothing but their command. */
static char *read_setup(json_t *report, json_t **setup)
{
	json_t *object = json_object_get(report, "setup"), *value;
	const char *key;

	if (object && !json_is_null(object) && !json_is_object(object))
		return g_strdup("\"setup\" is not an object");
	json_object_foreach(object, key, value)
		if (!json_is_string(value))
			return g_strdup("\"setup\" holds something that is not text");
	*setup = json_pack("{ss ss}", "units", NOTHING_INCLUDED, "pids", "0");
	json_object_update(*setup, object);
	return NULL;
}

static bool is_within(const json_t *value, double max)
{
	return json_is_number(value) && json_number_value(value) >= 0 &&
	       json_number_value(value) <= max;
}

/* A report need not have it. */
static char *read_optional(json_t *object, const char *key, double max, double *number)
{
	json_t *value = json_object_get(object, key);

	if (!value || json_is_null(value))
		return NULL;
	if (!is_within(value, max))
		return g_strdup_printf("\"%s\" is not a number from 0 to %g", key, max);
	*number = json_number_value(value);
	return NULL;
}

static char *read_run(json_t *run, size_t number, const char *field, struct sample *sample)
{
	json_t *status = json_object_get(run, "exit_status"), *energy = json_object_get(run, field);
	double others_share = NAN;
	char *problem;

	if (!json_is_number(status))
		return g_strdup_printf("run %zu: \"exit_status\" is missing, or is not a number",
				       number);
	if (json_number_value(status) != 0)
		return g_strdup_printf("run %zu failed, with status %g", number,
				       json_number_value(status));
	if (json_is_null(energy))
		return g_strdup_printf("run %zu has no energy figure", number);
	if (!is_within(energy, (double)INT64_MAX))
		return g_strdup_printf("run %zu: \"%s\" is missing, or is not microjoules", number,
				       field);
	problem = read_optional(run, "others_share", 1, &others_share);
	sample_add(sample, json_number_value(energy), others_share);
	return problem;
}

static char *read_runs(json_t *report, struct baseline *baseline)
{
	json_t *runs = json_object_get(report, "runs"), *run;
	g_autofree char *field = g_strconcat(baseline->conditions.estimator, "_uj", NULL);
	size_t i;

	if (!g_regex_match_simple("^(" ESTIMATOR_CHOICES ")\\z",
				  baseline->conditions.estimator ?: "", G_REGEX_RAW, 0))
		return g_strdup("\"estimator\" is not one of " ESTIMATOR_CHOICES);
	if (!json_array_size(runs))
		return g_strdup("it has no runs");
	json_array_foreach(runs, i, run) {
		char *problem = read_run(run, i + 1, field, &baseline->sample);

		if (problem)
			return problem;
	}
	if (!json_is_true(json_object_get(report, "complete")))
		return g_strdup("\"complete\" is not true, so its runs were cut short");
	if (json_is_true(json_object_get(report, "sensor_failed")))
		return g_strdup("an energy counter was stuck or faulty when it was made");
	if (json_is_string(json_object_get(report, "doubt")))
		return g_strdup("its figures are in doubt; its \"doubt\" says why");
	if (baseline->sample.mean_uj < 1)
		return g_strdup("its runs used no energy at all");
	return read_optional(report, "step_uj", (double)INT64_MAX, &baseline->sample.step_uj);
}

static char *read_report(json_t *report, struct baseline *baseline)
{
	struct conditions *conditions = &baseline->conditions;
	char *problem = check_format(report);

	if (!problem)
		problem = read_text(report, "source", &conditions->source);
	if (!problem)
		problem = read_text(report, "cpu", &conditions->cpu);
	if (!problem)
		problem = read_text(report, "estimator", &conditions->estimator);
	if (!problem)
		problem = read_domains(report, &conditions->domains);
	if (!problem)
		problem = read_command(report, &conditions->command);
	if (!problem)
		problem = read_setup(report, &conditions->setup);
	return problem ? problem : read_runs(report, baseline);
}

char *baseline_read(struct baseline *baseline, const char *path)
{
	FILE *file = fopen(path, "re");
	json_auto_t *report = NULL;
	json_error_t error;
	int read_errno;

	*baseline = (struct baseline){ 0 };
	if (!file)
		return g_strdup(g_strerror(errno));
	report = json_loadf(file, JSON_REJECT_DUPLICATES, &error);
	read_errno = ferror(file) ? errno : 0;
	fclose(file);
	if (read_errno)
		return g_strdup(g_strerror(read_errno));
	if (!report) {
		g_autofree char *reason = name_on_screen(error.text);

		return g_strdup_printf("line %d is not JSON, in UTF-8 with no byte-order mark: %s",
				       error.line, reason);
	}
	return read_report(report, baseline);
}
