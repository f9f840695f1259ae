// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <unistd.h>

#include "column.h"
#include "files.h"
#include "quantity.h"
#include "stat.h"

#define PARAMETERS "/sys/module/" MODULE_NAME "/parameters"
#define FIRST_POLICY "/sys/devices/system/cpu/cpufreq/policy0"
/* A process's last switch comes just after wait() returns, and a daemon's may never come. */
#define MAX_FINAL_READS 5

/* Takes over @text. What is not known is left out, and so is not compared. */
static void add(json_t *setup, const char *key, char *text)
{
	if (text)
		json_object_set_new(setup, key, json_text(text));
	g_free(text);
}

static void describe_machine(json_t *setup)
{
	uint64_t cap_uw = read_power_cap_uw(POWERCAP);

	add(setup, "cpus", g_strdup_printf("%ld", sysconf(_SC_NPROCESSORS_ONLN)));
	add(setup, "governor", sysfs_read_text(FIRST_POLICY, "scaling_governor"));
	if (cap_uw != GERYON_UNKNOWN)
		add(setup, "power_cap_uw", g_strdup_printf("%" PRIu64, cap_uw));
}

static void describe_tdp_model(json_t *setup, const struct geryon_status *status)
{
	static const char *const parameters[] = { "tdp_mw", "vcpu_mw", "voltages" };

	for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
		add(setup, parameters[i], sysfs_read_text(PARAMETERS, parameters[i]));
	/* Cycles give the model each task's frequency. */
	add(setup, "counters", g_strdup(status->counters[0] ? "on" : "off"));
}

/* The level drifts with heat, so it is not compared. While there is none, tasks pay for it. */
static bool knows_static_power(const struct client *client, unsigned int domains)
{
	for (struct geryon_book **book = client->books; *book; book++)
		if (book_is_among(*book, domains) &&
		    (*book)->static_method == GERYON_STATIC_METHOD_UNKNOWN)
			return false;
	return true;
}

json_t *setup_describe(const struct client *client, const struct stat_result *result,
		       int64_t after_us)
{
	bool is_above_static = result->estimator == GERYON_ESTIMATOR_ENERGY ||
			       result->estimator == GERYON_ESTIMATOR_REGRESSION;
	json_t *setup = json_object();

	describe_machine(setup);
	add(setup, "after_ns", g_strdup_printf("%" PRIu64, (uint64_t)(after_us * NS_PER_US)));
	add(setup, "interrupts", g_strdup(client->status->interrupts_apart ? "apart" : "billed"));
	if (result->estimator == GERYON_ESTIMATOR_EXTERNAL) {
		/* A model trained again may keep its name, but its limit comes from the data. */
		if (client->external)
			add(setup, "external_model",
			    g_strdup_printf("%s, up to %" PRIu64 " mW", client->external->name,
					    client->external->limit_mw));
	} else if (client->status->source == GERYON_SOURCE_TDP_MODEL) {
		describe_tdp_model(setup, client->status);
	} else if (is_above_static) {
		add(setup, "static_power",
		    g_strdup(knows_static_power(client, result->domains) ? "known" : "unknown"));
	}
	return setup;
}

/* The figures so far. */
struct reading {
	int64_t time_us;
	struct geryon_task *command; /* NULL without the module */
	double machine_uj[GERYON_NR_DOMAINS];
};

struct probe {
	struct client *client; /* NULL without the module */
	struct stat_result *result;
	struct geryon_measurement *measurement;
	struct reading latest;
	struct meter_span span;
	GArray *series; /* or NULL; times are monotonic until the run ends */
};

static bool sensor_has_failed(const struct client *client, unsigned int domains)
{
	for (struct geryon_book **book = client->books; *book; book++)
		if (book_is_among(*book, domains) && (*book)->total_uj != GERYON_UNKNOWN &&
		    book_has_failed(*book))
			return true;
	return false;
}

static void describe_module(struct stat_result *result, const struct client *client,
			    unsigned int domains)
{
	result->machine_domains = client_domains(client);
	result->domains = domains & result->machine_domains;
	result->counters = g_strdupv(client->status->counters);
	result->measured = client->status->measured;
	result->sensor_failed = sensor_has_failed(client, result->domains);
	result->has_external = client->external;
}

void result_describe_machine(struct stat_result *result, const struct client *client,
			     unsigned int domains)
{
	result->meters_only = !client;
	if (client)
		describe_module(result, client, domains);
	else
		result->counters = g_new0(char *, 1);
	result->conditions = (struct conditions){
		.source = client ? g_strdup(geryon_source_name(client->status->source)) : NULL,
		.cpu = read_cpu_field("model name"),
		.estimator = g_strdup(estimator_name(result->estimator)),
		.domains = format_domain_set(result->domains),
		.command = quote_command(result->command),
	};
}

static double machine_total_uj(const struct client *client, enum geryon_domain domain)
{
	double sum_uj = NAN;

	for (struct geryon_book **book = client->books; *book; book++)
		if ((*book)->domain == domain && (*book)->total_uj != GERYON_UNKNOWN)
			sum_uj = (isnan(sum_uj) ? 0 : sum_uj) + (double)(*book)->total_uj;
	return sum_uj;
}

static double machine_growth_uj(const struct reading *from, const struct reading *to,
				unsigned int domains)
{
	double sum_uj = domains ? 0 : NAN;

	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		if (domains & GERYON_DOMAIN_BIT(domain))
			sum_uj += to->machine_uj[domain] - from->machine_uj[domain];
	return sum_uj;
}

static double command_uj(const struct probe *probe, const struct reading *reading,
			 unsigned int domains)
{
	if (!reading->command)
		return NAN;
	return figure_of(
		geryon_task_energy_uj(reading->command, domains, probe->result->estimator));
}

static void add_sample(struct probe *probe, const struct reading *from, const struct reading *to)
{
	unsigned int domains = probe->result->domains;
	double interval_us = (double)(to->time_us - from->time_us);
	struct power_sample sample = {
		.time_s = (double)to->time_us / G_USEC_PER_SEC,
		.interval_s = interval_us / G_USEC_PER_SEC,
		.power_w = (command_uj(probe, to, domains) - command_uj(probe, from, domains)) /
			   interval_us,
		.machine_power_w = machine_growth_uj(from, to, domains) / interval_us,
		.meter_power_w = probe->span.power_w,
	};

	g_array_append_val(probe->series, sample);
}

/* Reads up to @attempts times, while processes are left. */
static struct reading read_module(struct probe *probe, unsigned int attempts)
{
	struct reading now = { .time_us = g_get_monotonic_time() };

	if (!probe->client)
		return now;
	do {
		geryon_task_free(now.command);
		client_check(probe->client, geryon_measure_read(probe->measurement, &now.command));
	} while (--attempts && now.command->processes);
	now.time_us = g_get_monotonic_time();
	client_read_books(probe->client);
	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		now.machine_uj[domain] = machine_total_uj(probe->client, domain);
	if (sensor_has_failed(probe->client, probe->result->domains))
		probe->result->sensor_failed = true;
	return now;
}

/* The meters come first, so that they do not count the wait for the module. */
static void probe_read(struct probe *probe, unsigned int attempts)
{
	struct reading now;

	meter_span_step(&probe->span);
	now = read_module(probe, attempts);
	if (probe->series)
		add_sample(probe, &probe->latest, &now);
	geryon_task_free(probe->latest.command);
	probe->latest = now;
}

static int64_t next_sample_us(const struct probe *probe, const struct run_plan *plan)
{
	return probe->series ? probe->latest.time_us + plan->interval_us : NO_DEADLINE;
}

static void sample_for(struct probe *probe, const struct run_plan *plan, int64_t duration_us)
{
	int64_t end_us = g_get_monotonic_time() + duration_us;

	for (;;) {
		pause_until(MIN(next_sample_us(probe, plan), end_us));
		if (signals_interruption() || g_get_monotonic_time() >= end_us)
			return;
		probe_read(probe, 1);
	}
}

static void sample_until_exit(struct probe *probe, const struct run_plan *plan, struct child *child)
{
	for (;;) {
		child_wait(child, next_sample_us(probe, plan));
		if (!child->running)
			return;
		probe_read(probe, 1);
	}
}

static void note_command(double *figures, const struct probe *probe, const struct child *child)
{
	const struct geryon_task *task = probe->latest.command;
	unsigned int domains = probe->result->domains;
	double elapsed_us = (double)(child->end_us - child->start_us);
	double energy_uj = command_uj(probe, &probe->latest, domains);

	for (enum geryon_estimator estimator = 0; estimator < NR_ESTIMATORS; estimator++)
		figures[FIGURE_ESTIMATES_UJ + estimator] =
			figure_of(geryon_task_energy_uj(task, domains, estimator));
	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		figures[FIGURE_DOMAINS_UJ + domain] =
			command_uj(probe, &probe->latest, GERYON_DOMAIN_BIT(domain));
	for (unsigned int i = 0; i < GERYON_MAX_COUNTERS; i++)
		figures[FIGURE_COUNTERS + i] = figure_of(geryon_task_counter(task, i));
	figures[FIGURE_UNCERTAINTY_UJ] = figure_of(geryon_task_uncertainty_uj(task, domains));
	figures[FIGURE_STATIC_UJ] = figure_of(geryon_task_static_uj(task, domains));
	figures[FIGURE_CPU_NS] = figure_of(task->cpu_ns);
	figures[FIGURE_POWER_W] = energy_uj / elapsed_us;
	figures[FIGURE_EDP_JS] = energy_uj / 1e6 * elapsed_us / G_USEC_PER_SEC;
}

static void note_machine(double *figures, const struct probe *probe, const struct reading *first)
{
	double elapsed_us = (double)(probe->latest.time_us - first->time_us);

	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		figures[FIGURE_MACHINE_DOMAINS_UJ + domain] =
			machine_growth_uj(first, &probe->latest, GERYON_DOMAIN_BIT(domain));
	figures[FIGURE_MACHINE_UJ] =
		machine_growth_uj(first, &probe->latest, probe->result->domains);
	figures[FIGURE_MACHINE_NS] = elapsed_us * NS_PER_US;
	figures[FIGURE_MACHINE_POWER_W] = figures[FIGURE_MACHINE_UJ] / elapsed_us;
}

static void add_run(struct probe *probe, const struct reading *first, const struct child *child)
{
	struct run run = {
		.wait_status = child->wait_status,
		.processes_left = GERYON_UNKNOWN,
		.series = probe->series ? g_array_ref(probe->series) : NULL,
	};

	for (enum figure figure = 0; figure < NR_FIGURES; figure++)
		run.figures[figure] = NAN;
	run.figures[FIGURE_ELAPSED_NS] = (double)(child->end_us - child->start_us) * NS_PER_US;
	if (probe->latest.command) {
		run.processes_left = probe->latest.command->processes;
		note_command(run.figures, probe, child);
		note_machine(run.figures, probe, first);
	}
	meter_span_end(&probe->span, &run);
	for (unsigned int i = 0; run.series && i < run.series->len; i++)
		g_array_index(run.series, struct power_sample, i).time_s -=
			(double)child->start_us / G_USEC_PER_SEC;
	g_array_append_val(probe->result->runs, run);
}

void measure_run(struct client *client, const struct run_plan *plan, struct stat_result *result)
{
	g_autoptr(GArray) series =
		plan->interval_us ? g_array_new(FALSE, FALSE, sizeof(struct power_sample)) : NULL;
	struct probe probe = { .client = client, .result = result, .series = series };
	struct reading first;
	struct child child;

	child_prepare(&child, result->command, plan->identity);
	if (client)
		client_check(client,
			     geryon_measure_start(client->geryon, child.pid, &probe.measurement));
	first = probe.latest = read_module(&probe, 1);
	first.command = NULL; /* the next reading frees it */
	meter_span_begin(&probe.span, result->meters);

	sample_for(&probe, plan, plan->before_us);
	if (signals_interruption()) {
		child_abandon(&child);
		g_free(probe.span.totals);
	} else {
		child_release(&child);
		sample_until_exit(&probe, plan, &child);
		sample_for(&probe, plan, plan->after_us);
		probe_read(&probe, MAX_FINAL_READS);
		add_run(&probe, &first, &child);
	}
	geryon_task_free(probe.latest.command);
	if (client)
		client_check(client, geryon_measure_stop(probe.measurement));
}
