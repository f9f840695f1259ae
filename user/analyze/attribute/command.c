// SPDX-License-Identifier: GPL-2.0-or-later
/* Bills a recording's windows as the module would have, one after another. */
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "window.h"
#include "report.h"

/* As in the module: less than this in a window is an idle machine's housekeeping. */
#define REAL_WORK_NS (2 * NSEC_PER_MSEC)

struct timeline {
	struct replayed_package *package;
	uint64_t elapsed_ns;
	uint64_t last_step;
	uint64_t last_busy_step;
};

/* A step is all the windows that have one number. */
struct replay {
	struct bills *bills;
	uint64_t step;
	uint64_t windows;
	uint64_t missed_windows;
	unsigned int nr_packages;
	struct timeline timelines[WINDOW_TRACE_MAX_PACKAGES];
};

static const char *asked_grouping;

static const struct command_option attribute_options[] = {
	{ "by", 0, "cgroup|name|thread", "what a row is (default cgroup)",
	  .value = &asked_grouping },
	{ 0 },
};

static union cell get_name(void *row, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .text = ((const struct replayed_bill *)row)->name };
}

static union cell get_cgroup(void *row, size_t which G_GNUC_UNUSED)
{
	const struct replayed_bill *bill = row;

	return (union cell){ .text = *bill->cgroup ? bill->cgroup : NULL };
}

static union cell get_energy(void *row, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .number = replayed_energy_uj(row) };
}

static union cell get_uncertainty(void *row, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .number = replayed_uncertainty_uj(row) };
}

#define NUMBER(member) column_number_at, offsetof(struct replayed_bill, member)

static const struct column attribute_columns[] = {
	{ "tid", "TID", COLUMN_IDENTIFIER, NUMBER(tid), COLUMN_OF_THREADS, "thread id" },
	{ "name", "NAME", COLUMN_TEXT, get_name, 0, COLUMN_OF_NAMES, "the program's name" },
	{ "cgroup", "CGROUP", COLUMN_TEXT, get_cgroup, 0, COLUMN_OF_CGROUPS, "the cgroup's path" },
	{ "cpu_ns", "CPU", COLUMN_NANOSECONDS, NUMBER(cpu_ns), .help = "CPU time" },
	{ "energy_uj", "ENERGY", COLUMN_MICROJOULES, get_energy,
	  .help = "package plus DRAM, above the static level" },
	{ "uncertainty_uj", "UNCERTAINTY", COLUMN_MARGIN_MICROJOULES, get_uncertainty,
	  .help = "one standard deviation of that" },
	{ 0 },
};

static const struct {
	const char *word;
	const char *table_columns;
	unsigned int flags;
} groupings[] = {
	[BILL_BY_CGROUP] = { "cgroup", "cpu,energy,uncertainty,cgroup", COLUMN_OF_CGROUPS },
	[BILL_BY_NAME] = { "name", "cpu,energy,uncertainty,name", COLUMN_OF_NAMES },
	[BILL_BY_THREAD] = { "thread", "tid,cpu,energy,uncertainty,name,cgroup",
			     COLUMN_OF_THREADS | COLUMN_OF_NAMES | COLUMN_OF_CGROUPS },
};

static enum bill_grouping require_grouping(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++)
		if (!strcmp(asked_grouping ?: "cgroup", groupings[i].word))
			return i;
	usage_error("--by takes cgroup, name or thread, not '%s'", asked_grouping);
}

static void check_columns(const struct report *report, enum bill_grouping grouping)
{
	for (unsigned int i = 0; i < report->columns->len; i++) {
		const struct column *column = report->columns->pdata[i];

		if (column->flags & ~groupings[grouping].flags)
			usage_error("rows by %s have no %s", groupings[grouping].word, column->key);
	}
}

static void note_window(struct replay *replay, const struct trace_window *window)
{
	struct timeline *timeline = &replay->timelines[window->package];
	uint64_t cpu_ns = 0;

	if (window->package == replay->nr_packages)
		replay->timelines[replay->nr_packages++].package = replayed_package_new();
	for (unsigned int i = 0; i < window->nr_activity && cpu_ns <= REAL_WORK_NS; i++)
		cpu_ns += window->activity[i].cpu_ns;
	if (cpu_ns > REAL_WORK_NS)
		timeline->last_busy_step = replay->step;
	timeline->elapsed_ns += window->duration_ns;
	replay->windows++;
	replay->missed_windows += window->missed;
}

static bool neighbours_were_idle(const struct replay *replay, unsigned int package)
{
	for (unsigned int i = 0; i < replay->nr_packages; i++)
		if (i != package &&
		    replay->timelines[i].last_busy_step > replay->timelines[package].last_step)
			return false;
	return true;
}

static void replay_trace(struct replay *replay, const char *directory)
{
	struct window_trace *trace = window_trace_open(directory);
	const struct trace_window *windows;
	unsigned int count;

	while ((count = window_trace_next(trace, &windows))) {
		replay->step++;
		for (unsigned int i = 0; i < count; i++)
			note_window(replay, &windows[i]);
		for (const struct trace_window *window = windows; count--; window++) {
			struct timeline *timeline = &replay->timelines[window->package];

			attribute_window(timeline->package, window,
					 neighbours_were_idle(replay, window->package),
					 replay->bills);
			timeline->last_step = replay->step;
			bills_age(replay->bills, timeline->elapsed_ns);
		}
	}
	window_trace_close(trace);
}

static bool has_energy(const struct replay *replay)
{
	for (unsigned int i = 0; i < replay->nr_packages; i++)
		for (enum trace_domain domain = 0; domain < NR_TRACE_DOMAINS; domain++)
			if (replay->timelines[i].package->has_domain[domain])
				return true;
	return false;
}

static void add_member(struct report *report, const char *key, uint64_t number)
{
	json_int_t sum = json_integer_value(json_object_get(report->members, key));

	json_object_set_new(report->members, key, json_integer((json_int_t)(sum + number)));
}

static void add_books(struct report *report, const struct replay *replay)
{
	add_member(report, "windows", replay->windows);
	add_member(report, "missed_windows", replay->missed_windows);
	for (unsigned int i = 0; i < replay->nr_packages; i++) {
		for (enum trace_domain domain = 0; domain < NR_TRACE_DOMAINS; domain++) {
			const struct books *books = &replay->timelines[i].package->books[domain];

			add_member(report, "total_uj", books->total_uj);
			add_member(report, "static_uj", books->static_uj);
			add_member(report, "tasks_uj", books->tasks_uj);
			add_member(report, "interrupts_uj", books->interrupts_uj);
			add_member(report, "unattributed_uj", books->unattributed_uj);
		}
	}
}

static int compare_bills(const void *a, const void *b)
{
	uint64_t a_uj = replayed_energy_uj(*(void *const *)a);
	uint64_t b_uj = replayed_energy_uj(*(void *const *)b);

	return (a_uj < b_uj) - (a_uj > b_uj);
}

static int run_attribute(char **operands)
{
	enum bill_grouping grouping = require_grouping();
	struct replay replay = { 0 };
	struct report report;
	GPtrArray *rows;

	if (!operands[0] || operands[1])
		usage_error("give one directory, which holds windows.csv and activity.csv");
	report_init(&report, attribute_columns, groupings[grouping].table_columns,
		    groupings[grouping].flags);
	check_columns(&report, grouping);
	replay.bills = bills_new(grouping);
	replay_trace(&replay, operands[0]);
	if (!has_energy(&replay))
		errx(EXIT_FAILURE, "%s/windows.csv: no window has a package_uj or a dram_uj",
		     operands[0]);
	if (replay.missed_windows)
		warnx("the recorder missed %" PRIu64 " windows, whose energy is in no figure",
		      replay.missed_windows);

	rows = bills_list(replay.bills);
	g_ptr_array_sort(rows, compare_bills);
	add_books(&report, &replay);
	report_print(&report, "rows", rows->pdata, rows->len);
	report_clear(&report);
	for (unsigned int i = 0; i < replay.nr_packages; i++)
		g_free(replay.timelines[i].package);
	bills_free(replay.bills);
	return EXIT_SUCCESS;
}

const struct command attribute_command = {
	.name = "attribute",
	.operands = "DIR",
	.summary = "bill recorded windows with the module's arithmetic",
	.options = { attribute_options, report_options },
	.columns = attribute_columns,
	.run = run_attribute,
};
