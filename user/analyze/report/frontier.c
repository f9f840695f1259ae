// SPDX-License-Identifier: GPL-2.0-or-later
/* The report on what "frontier --json" printed. */
#include <err.h>
#include <string.h>
#include <sys/stat.h>

#include "frontier.h"
#include "names.h"
#include "parts.h"
#include "sheet.h"

#define MAX_FILE_MIB 256
#define MAX_GROUPS_SHOWN 50
#define MAX_MEMBERS_SHOWN 12

struct result {
	const char *file;
	json_t *root;
	json_t *rows;
	json_t *catalog;
	json_t *periods;
};

static _Noreturn void refuse(const struct result *result, const char *key)
{
	errx(EXIT_FAILURE,
	     "%s: '%s' is missing or wrong; save all that 'frontier --json' prints, without --catalog or --output",
	     result->file, key);
}

static json_t *require(const struct result *result, const json_t *object, const char *key,
		       json_type type)
{
	json_t *value = json_object_get(object, key);

	if (!value || json_typeof(value) != type)
		refuse(result, key);
	return value;
}

static const char *text_of(const struct result *result, const json_t *object, const char *key)
{
	return json_string_value(require(result, object, key, JSON_STRING));
}

static double number_of(const struct result *result, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (!json_is_number(value))
		refuse(result, key);
	return json_number_value(value);
}

static json_t *load(const char *path, const char *file)
{
	FILE *stream = strcmp(path, "-") ? fopen(path, "r") : stdin;
	json_error_t error;
	struct stat status;
	json_t *root;

	if (!stream || fstat(fileno(stream), &status))
		err(EXIT_FAILURE, "cannot open %s", file);
	if (status.st_size > MAX_FILE_MIB << 20)
		errx(EXIT_FAILURE, "%s is larger than %d MiB", file, MAX_FILE_MIB);
	root = json_loadf(stream, 0, &error);
	fclose(stream);
	if (!root)
		errx(EXIT_FAILURE,
		     "%s, line %d: %s; give a recording's directory, or what 'frontier --json' printed",
		     file, error.line, name_on_screen(error.text));
	return root;
}

static struct result read_result(const char *path)
{
	struct result result = { .file = sheet_name(path) };
	double version;

	result.root = load(path, result.file);
	if (g_strcmp0(json_string_value(json_object_get(result.root, "format")), FRONTIER_FORMAT))
		errx(EXIT_FAILURE,
		     "%s is no Frontier result; give a recording's directory, or what 'frontier --json' printed",
		     result.file);
	version = number_of(&result, result.root, "version");
	if (version > FRONTIER_VERSION)
		errx(EXIT_FAILURE, "%s has version %g, and this program reads up to %d; upgrade it",
		     result.file, version, FRONTIER_VERSION);
	result.rows = require(&result, result.root, "rows", JSON_ARRAY);
	result.catalog = require(&result, result.root, "catalog", JSON_ARRAY);
	result.periods = require(&result, result.root, "periods", JSON_ARRAY);
	if (!json_array_size(result.periods))
		refuse(&result, "periods");
	return result;
}

static double *read_periods(const struct result *result, const char *key, double *values)
{
	for (size_t i = 0; i < json_array_size(result->periods); i++)
		values[i] = number_of(result, json_array_get(result->periods, i), key);
	return values;
}

static void add_job(const struct result *result, const json_t *row, double *layer_w)
{
	const json_t *powers = require(result, row, "power_w", JSON_ARRAY);
	size_t count = json_array_size(powers);
	double first = count ? number_of(result, row, "first_period") : 0;

	if (first < 0 || first + count > json_array_size(result->periods))
		refuse(result, "first_period");
	for (size_t i = 0; i < count; i++) {
		if (!json_is_number(json_array_get(powers, i)))
			refuse(result, "power_w");
		layer_w[(size_t)first + i] += json_number_value(json_array_get(powers, i));
	}
}

static void draw_power(GString *page, const struct result *result, const GArray *consumers,
		       struct time_chart *chart)
{
	g_autoptr(GHashTable) layers = g_hash_table_new(g_str_hash, g_str_equal);
	double *others_w;

	read_periods(result, "static_w", chart_add(chart, "Static", COLOUR_STATIC, false));
	for (size_t i = 0; i < MIN(consumers->len, NR_CHART_COLOURS); i++) {
		const char *name = g_array_index(consumers, struct consumer, i).name;

		g_hash_table_insert(layers, (void *)name,
				    chart_add(chart, name, chart_colours[i], false));
	}
	others_w = chart_add(chart, "Other programs", COLOUR_OTHERS, false);
	read_periods(result, "unattributed_w",
		     chart_add(chart, "Unattributed", COLOUR_UNATTRIBUTED, false));
	for (size_t i = 0; i < json_array_size(result->rows); i++) {
		const json_t *row = json_array_get(result->rows, i);

		add_job(result, row,
			g_hash_table_lookup(layers, text_of(result, row, "name")) ?: others_w);
	}
	page_heading(page, "Power over time");
	chart_draw(page, chart);
}

static GArray *read_consumers(const struct result *result)
{
	GArray *consumers = g_array_new(FALSE, FALSE, sizeof(struct consumer));

	for (size_t i = 0; i < json_array_size(result->catalog); i++) {
		const json_t *program = json_array_get(result->catalog, i);
		struct consumer consumer = {
			.name = text_of(result, program, "name"),
			.runs = number_of(result, program, "runs"),
			.energy_j = number_of(result, program, "energy_j"),
		};

		consumer.time_s = consumer.runs * number_of(result, program, "mean_duration_s");
		g_array_append_val(consumers, consumer);
	}
	return consumers;
}

static void group_row(GString *page, const struct result *result, size_t group)
{
	g_autoptr(GString) names = g_string_new(NULL);
	double energy_j = 0;
	size_t members = 0;

	for (size_t i = 0; i < json_array_size(result->rows); i++) {
		const json_t *row = json_array_get(result->rows, i);

		if (json_number_value(json_object_get(row, "group")) != group)
			continue;
		energy_j += number_of(result, row, "energy_j");
		if (++members <= MAX_MEMBERS_SHOWN)
			g_string_append_printf(names, "%s%s", members > 1 ? ", " : "",
					       text_of(result, row, "name"));
	}
	if (members > MAX_MEMBERS_SHOWN)
		g_string_append(names, ", \u2026");
	page_row(page, names->str);
	page_number(page, members, 0, "");
	page_energy(page, energy_j);
}

static void list_groups(GString *page, const struct result *result)
{
	double groups = number_of(result, result->root, "groups");

	if (groups < 1)
		return;
	page_heading(page, "Jobs that cannot be told apart");
	page_paragraph(page, "Starts and stops show only what each of these groups drew together. "
			     "Within one, power is shared as evenly as they allow.");
	page_begin_table(page, "groups", "Names|Jobs|Energy");
	for (size_t group = 1; group <= MIN(groups, MAX_GROUPS_SHOWN); group++)
		group_row(page, result, group);
	page_end_table(page);
	if (groups > MAX_GROUPS_SHOWN)
		page_paragraph(page, "There are %.0f groups in all.", groups);
}

static void introduce(GString *page, const struct result *result)
{
	size_t unmetered = 0;

	page_paragraph(page,
		       "%zu jobs, whose shares are estimated from their starts and stops by the "
		       "Frontier policy. Static power is %.1f W, %s.",
		       json_array_size(result->rows), number_of(result, result->root, "static_w"),
		       json_is_true(json_object_get(result->root, "static_given")) ?
			       "as given" :
			       "the mean while no job ran");
	if (json_is_false(json_object_get(result->root, "measured")))
		page_notice(page, "These figures are modelled, not measured.");
	for (size_t i = 0; i < json_array_size(result->rows); i++)
		unmetered +=
			json_is_null(json_object_get(json_array_get(result->rows, i), "energy_j"));
	if (unmetered)
		page_notice(page, "Jobs left out, as the meter does not cover them: %zu.",
			    unmetered);
}

void page_of_frontier(GString *page, const char *path, const struct page_request *request)
{
	struct result result = read_result(path);
	size_t count = json_array_size(result.periods);
	g_autofree double *starts_s = read_periods(&result, "start_s", g_new0(double, count));
	g_autofree double *ends_s = read_periods(&result, "end_s", g_new0(double, count));
	struct time_chart chart = { "Power (W)", count, starts_s, ends_s, .nr_series = 0 };
	g_autoptr(GArray) consumers = read_consumers(&result);
	double metered_s = number_of(&result, result.root, "metered_s");
	double total_j = number_of(&result, result.root, "total_j");
	bool is_meter = !strcmp(text_of(&result, result.root, "source"), "meter");
	const struct energy_line totals[] = {
		{ is_meter ? "Meter" : "Package and DRAM", total_j, metered_s },
		{ 0 },
	};
	const struct energy_line books[] = {
		{ "Static", number_of(&result, result.root, "static_j"), metered_s },
		{ "Jobs", number_of(&result, result.root, "jobs_j"), metered_s },
		{ "Unattributed", number_of(&result, result.root, "unattributed_j"), metered_s },
		{ "Total", total_j, metered_s },
		{ 0 },
	};

	if (ends_s[count - 1] <= starts_s[0])
		refuse(&result, "periods");
	section_period(page, starts_s[0], ends_s[count - 1]);
	introduce(page, &result);
	section_totals(page, totals, request);
	draw_power(page, &result, consumers, &chart);
	section_consumers(page, consumers, "Runs|Run time", request);
	section_books(page, books, request);
	list_groups(page, &result);
	json_decref(result.root);
}
