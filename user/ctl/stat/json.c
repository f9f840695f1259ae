// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/wait.h>

#include "column.h"
#include "stat.h"

#define REPORT_JSON_FLAGS (JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9))

static const struct field {
	const char *key;
	enum figure figure;
	bool fractional;
} fields[] = {
	{ "energy_uj", FIGURE_ESTIMATES_UJ + GERYON_ESTIMATOR_ENERGY, false },
	{ "uncertainty_uj", FIGURE_UNCERTAINTY_UJ, false },
	{ "usage_uj", FIGURE_ESTIMATES_UJ + GERYON_ESTIMATOR_USAGE, false },
	{ "ratio_uj", FIGURE_ESTIMATES_UJ + GERYON_ESTIMATOR_RATIO, false },
	{ "regression_uj", FIGURE_ESTIMATES_UJ + GERYON_ESTIMATOR_REGRESSION, false },
	{ "external_uj", FIGURE_ESTIMATES_UJ + GERYON_ESTIMATOR_EXTERNAL, false },
	{ "static_uj", FIGURE_STATIC_UJ, false },
	{ "cpu_ns", FIGURE_CPU_NS, false },
	{ "elapsed_ns", FIGURE_ELAPSED_NS, false },
	{ "power_w", FIGURE_POWER_W, true },
	{ "edp_js", FIGURE_EDP_JS, true },
	{ "units_uj", FIGURE_UNITS_UJ, false },
	{ "others_uj", FIGURE_OTHERS_UJ, false },
	{ "others_cpu_ns", FIGURE_OTHERS_CPU_NS, false },
	{ "others_share", FIGURE_OTHERS_SHARE, true },
	{ "machine_uj", FIGURE_MACHINE_UJ, false },
	{ "machine_ns", FIGURE_MACHINE_NS, false },
	{ "machine_power_w", FIGURE_MACHINE_POWER_W, true },
	{ "meter_uj", FIGURE_METER_UJ, false },
	{ "meter_ns", FIGURE_METER_NS, false },
	{ "meter_power_w", FIGURE_METER_POWER_W, true },
	{ "gpu_uj", FIGURE_GPU_UJ, false },
	{ "gpu_machine_uj", FIGURE_GPU_MACHINE_UJ, false },
	{ "gpu_unattributed_uj", FIGURE_GPU_UNATTRIBUTED_UJ, false },
};

static json_t *json_figure(double value, bool fractional)
{
	if (!isfinite(value))
		return json_null();
	return fractional ? json_real(value) : json_integer(llround(value));
}

static json_t *json_series(const GArray *series)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < series->len; i++) {
		const struct power_sample *sample = &g_array_index(series, struct power_sample, i);

		json_array_append_new(
			array,
			json_pack("{sf sf so so so}", "time_s", sample->time_s, "interval_s",
				  sample->interval_s, "power_w", json_figure(sample->power_w, true),
				  "machine_power_w", json_figure(sample->machine_power_w, true),
				  "meter_power_w", json_figure(sample->meter_power_w, true)));
	}
	return array;
}

static json_t *json_domains(const struct stat_result *result, const struct run *run)
{
	json_t *array = json_array();

	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++) {
		double command_uj = run->figures[FIGURE_DOMAINS_UJ + domain];
		double machine_uj = run->figures[FIGURE_MACHINE_DOMAINS_UJ + domain];

		if (result->machine_domains & GERYON_DOMAIN_BIT(domain))
			json_array_append_new(
				array, json_pack("{ss so so}", "domain", geryon_domain_name(domain),
						 "command_uj", json_figure(command_uj, false),
						 "machine_uj", json_figure(machine_uj, false)));
	}
	return array;
}

static json_t *json_meter(const char *name, const struct meter_take *take)
{
	return json_pack("{so so sI sI sI sb so}", "meter", json_text(name), "energy_uj",
			 json_figure(figure_of(take->energy_uj), false), "covered_uj",
			 (json_int_t)take->covered_uj, "gap_ns", (json_int_t)take->gap_ns,
			 "readings", (json_int_t)take->readings, "enough_readings",
			 take->readings >= METER_ENOUGH_READINGS, "problem",
			 json_text(take->gap_ns ? take->problem : NULL));
}

static json_t *json_meters(const struct stat_result *result, const struct run *run)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < result_count_meters(result); i++)
		json_array_append_new(array,
				      json_meter(meters_name(result->meters, i), &run->meters[i]));
	return array;
}

static json_t *json_parts(const GPtrArray *parts)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < parts->len; i++) {
		const struct part *part = parts->pdata[i];

		json_array_append_new(array, json_pack("{ss so so so so so}", "kind", part->kind,
						       "name", json_text(part->name), "pid",
						       json_number(part->pid), "processes",
						       json_number(part->processes), "energy_uj",
						       json_figure(part->energy_uj, false),
						       "cpu_ns", json_figure(part->cpu_ns, false)));
	}
	return array;
}

static json_t *json_pids(const GArray *pids)
{
	json_t *array = json_array();

	for (unsigned int i = 0; pids && i < pids->len; i++)
		json_array_append_new(array, json_integer(g_array_index(pids, pid_t, i)));
	return array;
}

static void add_counters(json_t *object, const struct stat_result *result, const struct run *run)
{
	json_object_set_new(object, "cycles", json_null());
	json_object_set_new(object, "instructions", json_null());
	for (unsigned int i = 0; i < GERYON_MAX_COUNTERS && result->counters[i]; i++) {
		g_autofree char *key = g_strdelimit(g_strdup(result->counters[i]), "-", '_');

		json_object_set_new(object, key,
				    json_figure(run->figures[FIGURE_COUNTERS + i], false));
	}
}

static json_t *json_run(const struct stat_result *result, const struct run *run)
{
	json_t *object = json_object();
	int status = run->wait_status;

	for (const struct field *field = fields; field < fields + G_N_ELEMENTS(fields); field++)
		json_object_set_new(object, field->key,
				    json_figure(run->figures[field->figure], field->fractional));
	add_counters(object, result, run);
	json_object_set_new(object, "exit_status", json_integer(shell_status(status)));
	json_object_set_new(object, "signal",
			    WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null());
	json_object_set_new(object, "processes_left", json_number(run->processes_left));
	json_object_set_new(object, "domains", json_domains(result, run));
	json_object_set_new(object, "meters", json_meters(result, run));
	if (run->parts)
		json_object_set_new(object, "rows", json_parts(run->parts));
	if (run->series)
		json_object_set_new(object, "series", json_series(run->series));
	return object;
}

static json_t *json_summary(const struct stat_result *result)
{
	json_t *summary = json_object();

	for (const struct field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
		struct spread spread = result_spread(result, field->figure, result->runs->len);

		json_object_set_new(summary, field->key,
				    json_pack("{so so so so}", "mean",
					      json_figure(spread.mean, field->fractional), "stddev",
					      json_figure(spread.stddev, field->fractional), "min",
					      json_figure(spread.min, field->fractional), "max",
					      json_figure(spread.max, field->fractional)));
	}
	return summary;
}

static json_t *json_verdict(const struct verdict *verdict)
{
	static const char *const outcomes[] = {
		[GATE_PASSED] = "passed",
		[GATE_UNDECIDED] = "undecided",
		[GATE_EXCEEDED] = "exceeded",
		[GATE_REFUSED] = "refused",
	};
	json_t *warnings = json_array();

	for (unsigned int i = 0; i < verdict->warnings->len; i++)
		json_array_append_new(warnings, json_text(verdict->warnings->pdata[i]));
	return json_pack("{ss so so so so so so so}", "outcome", outcomes[verdict->outcome],
			 "limit_uj", json_figure(verdict->limit_uj, false), "baseline_uj",
			 json_figure(verdict->baseline_uj, false), "change_percent",
			 json_figure(verdict->change_percent, true), "adjusted_percent",
			 json_figure(verdict->adjusted_percent, true), "error_percent",
			 json_figure(verdict->error_percent, true), "message",
			 json_text(verdict->message), "warnings", warnings);
}

void stat_write_json(FILE *stream, const struct stat_result *result, const struct verdict *verdict)
{
	g_auto(GStrv) domains = g_strsplit(result->conditions.domains, "+", -1);
	json_auto_t *report = json_object();
	json_t *runs = json_array();

	for (unsigned int i = 0; i < result->runs->len; i++)
		json_array_append_new(runs, json_run(result, result_run(result, i)));

	json_object_set_new(report, "format", json_string(STAT_FORMAT));
	json_object_set_new(report, "format_version", json_integer(STAT_FORMAT_VERSION));
	json_object_set_new(report, "command",
			    result->command[0] ? json_texts(result->command) : json_null());
	json_object_set_new(report, "pids", json_pids(result->pids));
	json_object_set_new(report, "units",
			    result->units ? json_texts(result->units) : json_array());
	json_object_set_new(report, "source", json_text(result->conditions.source));
	json_object_set_new(report, "measured",
			    result->meters_only ? json_null() : json_boolean(result->measured));
	json_object_set_new(report, "cpu", json_text(result->conditions.cpu));
	json_object_set_new(report, "estimator", json_text(result->conditions.estimator));
	json_object_set_new(report, "domains", json_texts(domains));
	json_object_set(report, "setup", result->conditions.setup ?: json_null());
	json_object_set_new(report, "modelled_by", json_text(result_modelled_by(result)));
	json_object_set_new(report, "step_uj",
			    json_figure(result->shared ? result->step_uj : NAN, false));
	json_object_set_new(report, "doubt", json_text(result->doubt));
	json_object_set_new(report, "complete", json_boolean(result->complete));
	json_object_set_new(report, "sensor_failed", json_boolean(result->sensor_failed));
	json_object_set_new(report, "summary",
			    result->complete ? json_summary(result) : json_null());
	json_object_set_new(report, "gate", verdict ? json_verdict(verdict) : json_null());
	json_object_set_new(report, "runs", runs);
	json_dumpf(report, stream, REPORT_JSON_FLAGS);
	fputc('\n', stream);
}
