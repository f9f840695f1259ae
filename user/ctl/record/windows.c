// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "cgroups.h"
#include "record.h"

#define FORMAT_VERSION 1

static unsigned int counter_index(const struct geryon_status *status, const char *name)
{
	for (unsigned int i = 0; status->counters[i]; i++)
		if (!strcmp(status->counters[i], name))
			return i;
	return GERYON_MAX_COUNTERS;
}

void window_log_start(struct window_log *log, struct client *client)
{
	static const char *const names[NR_WINDOW_COUNTERS] = { "cycles", "instructions",
							       "cache-misses" };
	enum cgroup_layout layout = cgroup_layout_read();

	*log = (struct window_log){ .client = client, .knows_cgroups = layout != CGROUP_LAYOUT_V1 };
	for (size_t i = 0; i < NR_WINDOW_COUNTERS; i++)
		log->counters[i] = counter_index(client->status, names[i]);
	client_check(client, geryon_start_windows(client->geryon, &log->cursor));
	if (cgroup_layout_problem(layout))
		warnx("%s", cgroup_layout_problem(layout));
}

/* Each of these writes a cell other than the first. */
static void put_cell(FILE *file, enum column_type type, union cell cell)
{
	fputc(',', file);
	cell_write_csv(file, type, cell);
}

static void put_number(FILE *file, uint64_t number)
{
	put_cell(file, COLUMN_INTEGER, (union cell){ .number = number });
}

static void put_text(FILE *file, const char *text)
{
	put_cell(file, COLUMN_TEXT, (union cell){ .text = text });
}

static void write_activity(const struct window_log *log, FILE *file,
			   const struct geryon_window *window, const struct geryon_activity *row)
{
	const struct geryon_task *task = row->task;
	bool is_task = row->kind == GERYON_ACTIVITY_KIND_TASK;

	fprintf(file, "%" PRIu64, window->sequence);
	put_number(file, window->package);
	put_number(file, is_task ? task->tid : 0);
	put_text(file, is_task ? task->name : NULL);
	put_text(file, log->knows_cgroups ? task->cgroup : NULL);
	put_number(file, task->cpu_ns);
	put_number(file, row->shared_ns);
	for (size_t i = 0; i < NR_WINDOW_COUNTERS; i++)
		put_number(file, geryon_task_counter(task, log->counters[i]));
	fputs(is_task					   ? ",task" :
	      row->kind == GERYON_ACTIVITY_KIND_INTERRUPTS ? ",interrupts" :
							     ",untracked",
	      file);
	put_number(file, task->id);
	put_number(file, row->own_ns);
	put_number(file,
		   task->uncounted_ns == GERYON_UNKNOWN ? 0 : task->cpu_ns - task->uncounted_ns);
	put_number(file, row->core_uj);
	put_number(file, row->on_efficiency_core);
	put_number(file,
		   geryon_task_energy_uj(task, GERYON_DEFAULT_DOMAINS, GERYON_ESTIMATOR_ENERGY));
	fputc('\n', file);
}

/* NULL also if the reading was missed altogether. */
static const struct geryon_window_energy *find_energy(const struct geryon_window *window,
						      enum geryon_domain domain)
{
	for (const struct geryon_window_energy *const *each = window->energies; *each; each++)
		if ((*each)->domain == domain)
			return (*each)->partial && !(*each)->total_uj ? NULL : *each;
	return NULL;
}

static void put_details(FILE *file, const struct geryon_window_energy *energy)
{
	/* A level that is only an estimate is for the replay to work out. */
	bool is_measured = energy && energy->static_method != GERYON_STATIC_METHOD_EXTRAPOLATED;

	put_number(file, energy ? energy->idle_uj : GERYON_UNKNOWN);
	put_number(file, is_measured ? energy->static_uw : GERYON_UNKNOWN);
	put_number(file, energy ? energy->partial : GERYON_UNKNOWN);
}

static void write_window(FILE *file, const struct geryon_window *window, size_t rows)
{
	const struct geryon_window_energy *package = find_energy(window, GERYON_DOMAIN_PACKAGE);
	const struct geryon_window_energy *dram = find_energy(window, GERYON_DOMAIN_DRAM);

	fprintf(file, "%" PRIu64, window->sequence);
	put_number(file, window->package);
	put_number(file, window->duration_ns);
	put_number(file, window->cpus);
	put_number(file, window->nominal_khz);
	put_number(file, package ? package->total_uj : GERYON_UNKNOWN);
	put_number(file, dram ? dram->total_uj : GERYON_UNKNOWN);
	fputc(',', file);
	if (window->has_temperature)
		fprintf(file, "%" PRId32, window->temperature_mc);
	put_number(file, FORMAT_VERSION);
	put_number(file, window->die);
	put_cell(file, COLUMN_UNIX_TIME, (union cell){ .number = record_unix_us(window->end_ns) });
	put_number(file, window->missed);
	put_number(file, rows);
	put_number(file, window->tdp_mw);
	put_number(file, window->idle_ns);
	put_number(file, window->asleep_ns);
	put_details(file, package);
	put_details(file, dram);
	fputc('\n', file);
}

void window_log_drain(struct window_log *log, FILE *windows, FILE *activity)
{
	struct geryon_window **list;

	client_check(log->client, geryon_get_windows(log->client->geryon, &log->cursor, &list));
	record_clock_check();
	for (struct geryon_window **window = list; *window; window++) {
		size_t rows = 0;

		for (; (*window)->activity[rows]; rows++)
			write_activity(log, activity, *window, (*window)->activity[rows]);
		write_window(windows, *window, rows);
		if ((*window)->missed && !log->missed)
			warnx("windows are being missed; give the recorder more CPU or a faster disk");
		log->missed += (*window)->missed;
	}
	geryon_windows_free(list);
}

void window_log_stop(struct window_log *log)
{
	if (log->missed)
		warnx("missed %" PRIu64 " windows; the missed column of " WINDOWS_FILE " says when",
		      log->missed);
}
