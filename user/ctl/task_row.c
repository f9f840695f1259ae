// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pwd.h>

#include "quantity.h"
#include "task_row.h"

#define NOT_COUNTED UINT_MAX
#define MILLIONTHS_OF_A_PERCENT 1e8

void task_view_init(struct task_view *view, unsigned int domains)
{
	*view = (struct task_view){
		.domains = domains,
		.user_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	for (size_t event = 0; event < NR_EVENTS; event++)
		view->counter_of_event[event] = NOT_COUNTED;
}

void task_view_clear(struct task_view *view)
{
	g_hash_table_unref(view->user_names);
}

struct task_row *task_row_new(struct task_view *view, const struct geryon_task *task)
{
	struct task_row *row = g_new0(struct task_row, 1);

	row->view = view;
	row->task = task;
	return row;
}

void task_row_free(void *row)
{
	g_free(((struct task_row *)row)->command);
	g_free(row);
}

static char *read_command_line(uint64_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/cmdline", pid);
	gsize length;
	char *line;

	if (!g_file_get_contents(path, &line, &length, NULL))
		return g_strdup("");
	while (length && !line[length - 1])
		length--;
	for (gsize i = 0; i < length; i++)
		if (!line[i])
			line[i] = ' ';
	return line;
}

const char *task_row_command(struct task_row *row)
{
	if (!row->command)
		row->command = read_command_line(row->task->pid);
	return row->command[0] ? row->command : NULL;
}

static const char *user_name(struct task_view *view, uid_t uid)
{
	char *name = g_hash_table_lookup(view->user_names, GUINT_TO_POINTER(uid));

	if (!name) {
		const struct passwd *user = getpwuid(uid);

		name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
		g_hash_table_insert(view->user_names, GUINT_TO_POINTER(uid), name);
	}
	return name;
}

enum task_label {
	TASK_NAME,
	USER_NAME,
	COMMAND_LINE
};

static union cell get_label(void *data, size_t label)
{
	struct task_row *row = data;

	if (label == TASK_NAME)
		return (union cell){ .text = row->task->name };
	if (label == COMMAND_LINE)
		return (union cell){ .text = task_row_command(row) };
	if (row->task->uid == GERYON_UNKNOWN)
		return (union cell){ .text = NULL };
	return (union cell){ .text = user_name(row->view, row->task->uid) };
}

static union cell get_number(void *data, size_t offset)
{
	const struct task_row *row = data;

	return (union cell){ .number = *(const uint64_t *)((const char *)row->task + offset) };
}

static union cell get_flag(void *data, size_t offset)
{
	const struct task_row *row = data;

	return (union cell){ .number = *(const bool *)((const char *)row->task + offset) };
}

static union cell get_of_view(void *data, size_t offset)
{
	const struct task_row *row = data;

	return (union cell){ .number = *(const uint64_t *)((const char *)row->view + offset) };
}

static union cell get_energy(void *data, size_t estimator)
{
	const struct task_row *row = data;
	uint64_t energy_uj = geryon_task_energy_uj(row->task, row->view->domains, estimator);

	return (union cell){ .number = energy_uj };
}

static union cell get_uncertainty(void *data, size_t which G_GNUC_UNUSED)
{
	const struct task_row *row = data;

	return (union cell){ .number = geryon_task_uncertainty_uj(row->task, row->view->domains) };
}

static union cell get_event(void *data, size_t event)
{
	const struct task_row *row = data;
	uint64_t count = geryon_task_counter(row->task, row->view->counter_of_event[event]);

	return (union cell){ .number = count };
}

/* How much a figure grew per nanosecond of the interval, times @scale. */
static union cell rate(const struct task_row *row, uint64_t before, uint64_t now, double scale)
{
	if (now == GERYON_UNKNOWN || before > now || !row->view->interval_ns)
		return (union cell){ .number = GERYON_UNKNOWN };
	return (union cell){
		.number = llround((double)(now - before) * scale / (double)row->view->interval_ns),
	};
}

static union cell get_power(void *data, size_t estimator)
{
	const struct task_row *row = data;
	unsigned int domains = row->view->domains;

	return rate(row, row->before ? geryon_task_energy_uj(row->before, domains, estimator) : 0,
		    geryon_task_energy_uj(row->task, domains, estimator), NS_PER_S);
}

static union cell get_cpu_percent(void *data, size_t which G_GNUC_UNUSED)
{
	const struct task_row *row = data;

	return rate(row, row->before ? row->before->cpu_ns : 0, row->task->cpu_ns,
		    MILLIONTHS_OF_A_PERCENT);
}

const struct column *task_view_bind_counter(struct task_view *view, const char *name,
					    unsigned int index)
{
	const struct column *column = column_find(task_columns, name);

	if (!column || column->get != get_event)
		return NULL;
	view->counter_of_event[column->which] = index;
	return column;
}

#define NUMBER(member) get_number, offsetof(struct geryon_task, member)
#define FLAG(member) get_flag, offsetof(struct geryon_task, member)
#define OF_VIEW(member) get_of_view, offsetof(struct task_view, member)
#define ESTIMATOR(name) COLUMN_MICROJOULES, get_energy, GERYON_ESTIMATOR_##name
#define EVENT(name) #name, COLUMN_EVENTS, get_event, EVENT_##name
#define EXTRA_EVENT(name) \
	EVENT(name), .help = "counted if named in events=", .flags = COLUMN_ON_REQUEST

const struct column task_columns[] = {
	{ "time_s", "TIME", COLUMN_UNIX_TIME, OF_VIEW(unix_time_us),
	  .help = "when the interval ended (--watch)", .flags = COLUMN_OF_WATCH },
	{ "interval_ns", "INTERVAL", COLUMN_NANOSECONDS, OF_VIEW(interval_ns),
	  .help = "how long it was (--watch)", .flags = COLUMN_OF_WATCH },
	{ "pid", "PID", COLUMN_IDENTIFIER, NUMBER(pid), .help = "process id" },
	{ "tid", "TID", COLUMN_IDENTIFIER, NUMBER(tid), .help = "thread id (--by thread)",
	  .flags = COLUMN_OF_THREADS },
	{ "name", "NAME", COLUMN_TEXT, get_label, TASK_NAME, .help = "the task's name" },
	{ "command", "COMMAND", COLUMN_TEXT, get_label, COMMAND_LINE, .help = "command line",
	  .flags = COLUMN_ON_REQUEST },
	{ "uid", "UID", COLUMN_IDENTIFIER, NUMBER(uid), .help = "real user id" },
	{ "user", "USER", COLUMN_TEXT, get_label, USER_NAME, .help = "real user's name",
	  .flags = COLUMN_ON_REQUEST },
	{ "threads", "THREADS", COLUMN_INTEGER, NUMBER(threads), .help = "live threads",
	  .flags = COLUMN_OF_PROCESSES },
	{ "cpu_ns", "CPU", COLUMN_NANOSECONDS, NUMBER(cpu_ns), .help = "CPU time" },
	{ "interrupt_ns", "INTERRUPTED", COLUMN_NANOSECONDS, NUMBER(interrupt_ns),
	  .help = "the part of it that interrupts took" },
	{ "cpu_percent", "%CPU", COLUMN_PERCENT, get_cpu_percent, 0,
	  .help = "share of one CPU over the interval (--watch)", .flags = COLUMN_OF_WATCH },
	{ "power_w", "POWER", COLUMN_WATTS, get_power, GERYON_ESTIMATOR_ENERGY,
	  .help = "ENERGY per second over the interval (--watch)", .flags = COLUMN_OF_WATCH },
	{ "energy_uj", "ENERGY", ESTIMATOR(ENERGY),
	  .help = "its share of the energy above static" },
	{ "uncertainty_uj", "UNCERTAINTY", COLUMN_MARGIN_MICROJOULES, get_uncertainty,
	  .help = "one standard deviation of ENERGY" },
	{ "usage_uj", "USAGE", ESTIMATOR(USAGE),
	  .help = "all energy x its share of the CPUs' capacity" },
	{ "ratio_uj", "RATIO", ESTIMATOR(RATIO),
	  .help = "all energy x its share of the busy time" },
	{ "regression_uj", "REGRESSION", ESTIMATOR(REGRESSION),
	  .help = "as ENERGY, by the learned model with no gains" },
	{ "external_uj", "EXTERNAL", ESTIMATOR(EXTERNAL),
	  .help = "by a model trained offline, if the module has one" },
	{ "cycles", EVENT(CYCLES), .help = "CPU cycles" },
	{ "instructions", EVENT(INSTRUCTIONS), .help = "instructions retired" },
	{ "cache_misses", EVENT(CACHE_MISSES), .help = "last-level cache misses" },
	{ "cache_references", EXTRA_EVENT(CACHE_REFERENCES) },
	{ "branches", EXTRA_EVENT(BRANCHES) },
	{ "branch_misses", EXTRA_EVENT(BRANCH_MISSES) },
	{ "bus_cycles", EXTRA_EVENT(BUS_CYCLES) },
	{ "ref_cycles", EXTRA_EVENT(REF_CYCLES) },
	{ "stalled_cycles_frontend", EXTRA_EVENT(STALLED_CYCLES_FRONTEND) },
	{ "stalled_cycles_backend", EXTRA_EVENT(STALLED_CYCLES_BACKEND) },
	{ "uncounted_ns", "UNCOUNTED", COLUMN_NANOSECONDS, NUMBER(uncounted_ns),
	  .help = "CPU time that the counters missed" },
	{ "kernel_thread", "KTHREAD", COLUMN_BOOLEAN, FLAG(kernel_thread),
	  .help = "it is a kernel thread" },
	{ "predates_load", "PREDATES", COLUMN_BOOLEAN, FLAG(predates_load),
	  .help = "older than the module, so counted from the load" },
	{ "id", "ID", COLUMN_IDENTIFIER, NUMBER(id),
	  .help = "unlike a PID, never reused while the module is loaded" },
	{ "settled_ns", "SETTLED", COLUMN_NANOSECONDS, NUMBER(settled_ns),
	  .help = "the monotonic time that the figures reach" },
	{ 0 },
};
