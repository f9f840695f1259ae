// SPDX-License-Identifier: GPL-2.0-or-later
#include <time.h>

#include "names.h"
#include "quantity.h"
#include "stat.h"

#define ALIVE_POLL_US 100000
/* The machine's figures are read last, and may be a window apart from the rest. */
#define CPU_SLACK 0.1
#define CPU_SLACK_NS (50.0 * NS_PER_MS)

/* The figures so far. */
struct reading {
	int64_t time_us;
	struct usage usage; /* of the measurement and the units */
	uint64_t processes;
	double units_uj;
	double machine_uj[GERYON_NR_DOMAINS];
	double tasks_uj; /* with tasks_ns, of all tasks */
	double tasks_ns;
	double own_ns; /* stat's */
};

struct probe {
	struct client *client; /* NULL without the module */
	const struct run_plan *plan;
	struct stat_result *result;
	struct child child;
	struct geryon_measurement *measurement; /* NULL if there are only units */
	struct family *family; /* or NULL */
	struct reading first;
	struct reading latest;
	struct unit_reading *first_units; /* NULL if there are none, as is the next */
	struct unit_reading *latest_units;
	struct meter_span span;
	GArray *series; /* or NULL; times are monotonic until the run ends */
};

static double energy_of(const struct probe *probe, const struct usage *usage)
{
	return usage->figures[FIGURE_ESTIMATES_UJ + probe->result->estimator];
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

static void add_sample(struct probe *probe, const struct reading *from, const struct reading *to)
{
	struct usage growth = usage_since(&to->usage, &from->usage);
	double interval_us = (double)(to->time_us - from->time_us);
	struct power_sample sample = {
		.time_s = (double)to->time_us / G_USEC_PER_SEC,
		.interval_s = interval_us / G_USEC_PER_SEC,
		.power_w = probe->client ? energy_of(probe, &growth) / interval_us : NAN,
		.machine_power_w =
			machine_growth_uj(from, to, probe->result->domains) / interval_us,
		.meter_power_w = probe->span.power_w,
	};

	g_array_append_val(probe->series, sample);
}

static void read_measurement(struct probe *probe, struct reading *now, unsigned int attempts)
{
	struct geryon_task *task;

	client_check(probe->client, measurement_read(probe->measurement, attempts, &task));
	usage_add(&now->usage, task, probe->result);
	now->processes = task->processes;
	geryon_task_free(task);
}

static void read_units(struct probe *probe, struct reading *now)
{
	g_free(probe->latest_units);
	probe->latest_units = units_read(probe->client, probe->result);
	for (size_t i = 0; probe->result->units[i]; i++) {
		const struct usage *usage = &probe->latest_units[i].usage;

		for (enum figure figure = 0; figure < NR_TASK_FIGURES; figure++)
			now->usage.figures[figure] += usage->figures[figure];
		now->units_uj += energy_of(probe, usage);
	}
}

static void read_books(struct probe *probe, struct reading *now)
{
	client_read_books(probe->client);
	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		now->machine_uj[domain] = NAN;
	for (struct geryon_book **each = probe->client->books; *each; each++) {
		const struct geryon_book *book = *each;

		if (book->domain >= GERYON_NR_DOMAINS || book->total_uj == GERYON_UNKNOWN)
			continue;
		now->machine_uj[book->domain] =
			fmax(now->machine_uj[book->domain], 0) + (double)book->total_uj;
		if (book_is_among(book, probe->result->domains))
			now->tasks_uj += figure_of(book->tasks_uj);
	}
	if (client_sensor_has_failed(probe->client, probe->result->domains))
		probe->result->sensor_failed = true;
}

static void read_cpu_times(struct probe *probe, struct reading *now)
{
	struct geryon_package **packages;
	struct timespec own;

	client_check(probe->client, geryon_get_packages(probe->client->geryon, &packages));
	for (struct geryon_package **package = packages; *package; package++)
		now->tasks_ns += (double)or_zero((*package)->activity->cpu_ns);
	geryon_packages_free(packages);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
	now->own_ns = (double)own.tv_sec * NS_PER_S + (double)own.tv_nsec;
}

static struct reading read_module(struct probe *probe, unsigned int attempts)
{
	struct reading now = { 0 };

	if (probe->measurement)
		read_measurement(probe, &now, attempts);
	else if (probe->client)
		client_sync(probe->client);
	now.time_us = g_get_monotonic_time();
	if (!probe->client)
		return now;
	read_books(probe, &now);
	read_cpu_times(probe, &now);
	if (probe->result->units)
		read_units(probe, &now);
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
	probe->latest = now;
}

static int64_t next_sample_us(const struct probe *probe)
{
	return probe->series ? probe->latest.time_us + probe->plan->interval_us : NO_DEADLINE;
}

static int64_t next_chore_us(const struct probe *probe)
{
	return MIN(next_sample_us(probe),
		   probe->family ? g_get_monotonic_time() + FAMILY_POLL_US : NO_DEADLINE);
}

static void do_chores(struct probe *probe)
{
	if (probe->family)
		family_poll(probe->family);
	if (g_get_monotonic_time() >= next_sample_us(probe))
		probe_read(probe, 1);
}

static void watch_for(struct probe *probe, int64_t duration_us)
{
	int64_t end_us = g_get_monotonic_time() + duration_us;

	for (;;) {
		pause_until(MIN(next_chore_us(probe), end_us));
		if (signals_interruption() || g_get_monotonic_time() >= end_us)
			return;
		do_chores(probe);
	}
}

static void watch_command(struct probe *probe)
{
	child_release(&probe->child);
	for (;;) {
		child_wait(&probe->child, next_chore_us(probe));
		if (!probe->child.running)
			return;
		do_chores(probe);
	}
}

/* The child that is not there keeps the times. */
static void watch_what_runs(struct probe *probe)
{
	const GArray *pids = probe->result->pids;

	probe->child.start_us = probe->latest.time_us;
	if (probe->plan->duration_us)
		watch_for(probe, probe->plan->duration_us);
	while (!probe->plan->duration_us && !signals_interruption() &&
	       (!pids || any_is_alive(probe->client, pids))) {
		watch_for(probe, ALIVE_POLL_US);
		do_chores(probe);
	}
}

static void raise_doubt(struct stat_result *result, char *doubt)
{
	g_free(result->doubt);
	result->doubt = doubt;
}

static void note_machine(double *figures, const struct probe *probe)
{
	const struct reading *first = &probe->first, *last = &probe->latest;
	double elapsed_us = (double)(last->time_us - first->time_us);

	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		figures[FIGURE_MACHINE_DOMAINS_UJ + domain] =
			machine_growth_uj(first, last, GERYON_DOMAIN_BIT(domain));
	figures[FIGURE_MACHINE_UJ] = machine_growth_uj(first, last, probe->result->domains);
	figures[FIGURE_MACHINE_NS] = elapsed_us * NS_PER_US;
	figures[FIGURE_MACHINE_POWER_W] = figures[FIGURE_MACHINE_UJ] / elapsed_us;
}

static void note_others(double *figures, const struct probe *probe)
{
	const struct reading *first = &probe->first, *last = &probe->latest;
	double tasks_ns = last->tasks_ns - first->tasks_ns;
	double others_ns = tasks_ns - figures[FIGURE_CPU_NS];
	double others_uj = last->tasks_uj - first->tasks_uj -
			   figures[FIGURE_ESTIMATES_UJ + GERYON_ESTIMATOR_ENERGY];

	figures[FIGURE_OTHERS_UJ] = !probe->result->domains ? NAN : others_uj < 0 ? 0 : others_uj;
	figures[FIGURE_OTHERS_CPU_NS] = fmax(others_ns - (last->own_ns - first->own_ns), 0);
	if (probe->result->units && probe->measurement &&
	    -others_ns > CPU_SLACK * tasks_ns + CPU_SLACK_NS)
		raise_doubt(
			probe->result,
			g_strdup("measured processes moved into a unit, and were counted twice; "
				 "leave that --unit out"));
}

static void note_units(struct run *run, const struct probe *probe)
{
	run->figures[FIGURE_UNITS_UJ] = probe->latest.units_uj - probe->first.units_uj;
	for (size_t i = 0; probe->result->units[i]; i++) {
		struct usage growth =
			usage_since(&probe->latest_units[i].usage, &probe->first_units[i].usage);
		g_autofree char *name = name_on_screen(probe->result->units[i]);

		if (growth.figures[FIGURE_CPU_NS] < 0)
			raise_doubt(
				probe->result,
				g_strdup_printf("the module's table of cgroups is full, and lost "
						"%s; raise max_cgroups",
						name));
		else if (!probe->latest_units[i].is_found)
			raise_doubt(
				probe->result,
				g_strdup_printf("there was no unit %s; 'geryonctl list --by unit' "
						"has the names",
						name));
		if (run->parts)
			g_ptr_array_add(run->parts,
					part_new("unit", g_strdup(probe->result->units[i]),
						 energy_of(probe, &growth),
						 growth.figures[FIGURE_CPU_NS]));
	}
}

static void add_remainder(GPtrArray *parts, double energy_uj, double cpu_ns)
{
	for (unsigned int i = 0; i < parts->len; i++) {
		energy_uj -= ((struct part *)parts->pdata[i])->energy_uj;
		cpu_ns -= ((struct part *)parts->pdata[i])->cpu_ns;
	}
	if (energy_uj > 0 || cpu_ns > 0)
		g_ptr_array_add(parts, part_new("other", g_strdup("other"), energy_uj, cpu_ns));
	parts_sort(parts);
}

static void note_module(struct run *run, const struct probe *probe)
{
	struct usage usage = usage_since(&probe->latest.usage, &probe->first.usage);

	/* A variance may shrink, and a folded unit is in doubt already. */
	for (enum figure figure = 0; figure < NR_TASK_FIGURES; figure++)
		run->figures[figure] = usage.figures[figure] < 0 ? 0 : usage.figures[figure];
	run->processes_left = probe->latest.processes;
	note_machine(run->figures, probe);
	note_others(run->figures, probe);
	if (probe->result->units)
		note_units(run, probe);
	if (run->parts)
		add_remainder(run->parts, energy_of(probe, &usage), usage.figures[FIGURE_CPU_NS]);
	run_derive(run, probe->result->estimator, run->figures[FIGURE_MACHINE_NS]);
}

static void finish(struct probe *probe)
{
	struct child *child = &probe->child;
	GPtrArray *parts = NULL;
	struct run run;

	probe_read(probe, probe->result->pids ? 1 : MAX_FINAL_READS);
	if (probe->result->split)
		parts = probe->family ? family_finish(g_steal_pointer(&probe->family)) :
					parts_new();
	/* Those that live on have been read since the total was. */
	if (parts && probe->latest.processes)
		probe_read(probe, 1);
	if (!child->pid)
		child->end_us = probe->latest.time_us;

	run = run_new(child->wait_status, child->end_us - child->start_us);
	run.parts = parts;
	run.series = probe->series ? g_array_ref(probe->series) : NULL;
	if (probe->client)
		note_module(&run, probe);
	meter_span_end(&probe->span, &run);
	stat_gpus_end(probe->result, &run);
	for (unsigned int i = 0; run.series && i < run.series->len; i++)
		g_array_index(run.series, struct power_sample, i).time_s -=
			(double)child->start_us / G_USEC_PER_SEC;
	g_array_append_val(probe->result->runs, run);
}

/* Gives the PIDs that are followed. */
static GArray *start_measurement(struct probe *probe)
{
	struct client *client = probe->client;
	GArray *pids;

	if (probe->child.pid)
		client_check(client, geryon_measure_start(client->geryon, probe->child.pid,
							  &probe->measurement));
	pids = probe->result->pids ? attach(client, probe->result->pids, &probe->measurement) :
				     g_array_new(FALSE, FALSE, sizeof(pid_t));
	for (unsigned int i = 0; i < pids->len; i++)
		units_require_apart(probe->result->units, g_array_index(pids, pid_t, i));
	if (probe->child.pid)
		g_array_append_val(pids, probe->child.pid);
	return pids;
}

static void begin(struct probe *probe)
{
	struct stat_result *result = probe->result;
	bool has_family = result->split && (result->command[0] || result->pids);
	g_autoptr(GArray) pids = NULL;

	if (result->command[0])
		child_prepare(&probe->child, result->command, probe->plan->identity);
	stat_gpus_begin(result, probe->child.pid);
	if (has_family)
		result->parts_polled = !forks_listen();
	if (probe->client)
		pids = start_measurement(probe);
	probe->first = probe->latest = read_module(probe, 1);
	probe->first_units = g_steal_pointer(&probe->latest_units);
	if (has_family)
		probe->family = family_new(probe->client, result, pids);
	meter_span_begin(&probe->span, result->meters);
}

void measure_run(struct client *client, const struct run_plan *plan, struct stat_result *result)
{
	g_autoptr(GArray) series =
		plan->interval_us ? g_array_new(FALSE, FALSE, sizeof(struct power_sample)) : NULL;
	struct probe probe = { .client = client, .plan = plan, .result = result, .series = series };

	begin(&probe);
	watch_for(&probe, plan->before_us);
	if (!result->command[0]) {
		watch_what_runs(&probe);
		finish(&probe);
	} else if (signals_interruption()) {
		child_abandon(&probe.child);
	} else {
		watch_command(&probe);
		watch_for(&probe, plan->after_us);
		finish(&probe);
	}
	if (probe.family)
		g_ptr_array_unref(family_finish(probe.family));
	forks_stop();
	g_free(probe.span.totals);
	g_free(probe.first_units);
	g_free(probe.latest_units);
	if (client)
		client_check(client, geryon_measure_stop(probe.measurement));
}
