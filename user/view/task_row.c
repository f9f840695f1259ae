// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <sys/wait.h>

#include "files.h"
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

void task_view_time_external(struct task_view *view, const struct geryon_external *external)
{
	uint64_t before_ns = view->external_settled_ns;

	view->external_settled_ns = external ? external->settled_ns : 0;
	view->external_interval_ns = external && before_ns ? external->settled_ns - before_ns : 0;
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
	group_free(((struct task_row *)row)->group);
	g_free(((struct task_row *)row)->command);
	g_free(row);
}

/* A program that rewrites its title pads the rest with empty words. */
static char *read_command_line(uint64_t pid)
{
	g_auto(GStrv) words = read_arguments(pid);

	for (size_t count = g_strv_length(words); count && !*words[count - 1]; count--)
		g_clear_pointer(&words[count - 1], g_free);
	return g_strjoinv(" ", words);
}

const char *task_row_command(struct task_row *row)
{
	/* An exited process's PID may be another's by now. */
	if (row->group || row->task->exited)
		return NULL;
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

static uint64_t uid_of(const struct task_row *row)
{
	return row->group ? row->group->uid : row->task->uid;
}

const char *task_row_name(struct task_row *row)
{
	if (!row->group)
		return row->task->name;
	if (row->group->uid != GERYON_UNKNOWN)
		return user_name(row->view, row->group->uid);
	return row->group->owner.name;
}

const char *task_row_title(struct task_row *row)
{
	return row->group && row->group->names.full ? row->group->names.full : task_row_name(row);
}

const char *task_row_cgroup(const struct task_row *row)
{
	return row->group ? row->group->owner.cgroup : row->task->cgroup;
}

enum task_label {
	ROW_NAME,
	USER_NAME,
	COMMAND_LINE,
	CGROUP_PATH
};

static union cell get_label(void *data, size_t label)
{
	struct task_row *row = data;

	if (label == ROW_NAME)
		return (union cell){ .text = task_row_name(row) };
	if (label == COMMAND_LINE)
		return (union cell){ .text = task_row_command(row) };
	if (label == CGROUP_PATH)
		return (union cell){ .text = task_row_cgroup(row) };
	if (uid_of(row) == GERYON_UNKNOWN)
		return (union cell){ .text = NULL };
	return (union cell){ .text = user_name(row->view, uid_of(row)) };
}

static union cell get_of_group(void *data, size_t offset)
{
	struct group *group = ((struct task_row *)data)->group;

	return group ? column_text_at(group, offset) : (union cell){ .text = NULL };
}

enum row_number {
	USER_ID,
	ROW_ID,
	RUNS,
	REMOVED
};

static union cell get_of_row(void *data, size_t which)
{
	const struct task_row *row = data;

	if (which == USER_ID)
		return (union cell){ .number = uid_of(row) };
	if (which == ROW_ID)
		return (union cell){ .number = row->group ? row->group->id : row->task->id };
	if (!row->group)
		return (union cell){ .number = GERYON_UNKNOWN };
	return (union cell){ .number = which == RUNS ? row->group->runs : row->group->removed };
}

enum ending {
	ELAPSED,
	EXIT_STATUS,
	SIGNAL
};

static union cell get_ending(void *data, size_t which)
{
	const struct geryon_task *task = ((struct task_row *)data)->task;
	int status = (int)task->wait_status;

	if (which == ELAPSED && task->start_ns != GERYON_UNKNOWN && task->end_ns != GERYON_UNKNOWN)
		return (union cell){ .number = task->end_ns - task->start_ns };
	if (which == EXIT_STATUS && task->wait_status != GERYON_UNKNOWN && WIFEXITED(status))
		return (union cell){ .number = WEXITSTATUS(status) };
	if (which == SIGNAL && task->wait_status != GERYON_UNKNOWN && WIFSIGNALED(status))
		return (union cell){ .number = WTERMSIG(status) };
	return (union cell){ .number = GERYON_UNKNOWN };
}

static union cell get_number(void *row, size_t offset)
{
	return column_number_at((void *)((struct task_row *)row)->task, offset);
}

enum time_figure {
	CPU_TIME,
	INTERRUPT_TIME,
	UNCOUNTED_TIME
};

static union cell get_time(void *data, size_t which)
{
	const struct geryon_task *task = ((struct task_row *)data)->task;

	if (which == INTERRUPT_TIME)
		return (union cell){ .number = task->interrupt_ns,
				     .high = task->interrupt_ns_high };
	if (which == UNCOUNTED_TIME)
		return (union cell){ .number = task->uncounted_ns,
				     .high = task->uncounted_ns_high };
	return (union cell){ .number = task->cpu_ns, .high = task->cpu_ns_high };
}

static union cell get_flag(void *row, size_t offset)
{
	return column_flag_at((void *)((struct task_row *)row)->task, offset);
}

static union cell get_of_view(void *row, size_t offset)
{
	return column_number_at((void *)((struct task_row *)row)->view, offset);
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

static union cell get_static(void *data, size_t which G_GNUC_UNUSED)
{
	const struct task_row *row = data;

	return (union cell){ .number = geryon_task_static_uj(row->task, row->view->domains) };
}

static union cell get_mean_power(void *data, size_t estimator)
{
	unsigned __int128 cpu_ns = cell_amount(get_time(data, CPU_TIME));
	uint64_t energy_uj = get_energy(data, estimator).number;

	if (energy_uj == GERYON_UNKNOWN || cpu_ns == GERYON_UNKNOWN || !cpu_ns)
		return (union cell){ .number = GERYON_UNKNOWN };
	return (union cell){ .number = llround((double)energy_uj * NS_PER_S / (double)cpu_ns) };
}

/* What @get gives for a cgroup's own tasks, without its descendants'. */
static union cell of_own_tasks(const struct task_row *row, union cell (*get)(void *, size_t),
			       size_t which)
{
	struct task_row own = { .view = row->view, .task = row->group ? row->group->own : NULL };

	return own.task ? get(&own, which) : (union cell){ .number = GERYON_UNKNOWN };
}

static union cell get_own_time(void *row, size_t which)
{
	return of_own_tasks(row, get_time, which);
}

static union cell get_own_energy(void *row, size_t estimator)
{
	return of_own_tasks(row, get_energy, estimator);
}

static union cell get_own_static(void *row, size_t which)
{
	return of_own_tasks(row, get_static, which);
}

static union cell get_event(void *data, size_t event)
{
	const struct task_row *row = data;
	unsigned int index = row->view->counter_of_event[event];

	return (union cell){ .number = geryon_task_counter(row->task, index),
			     .high = geryon_task_counter_high(row->task, index) };
}

/* How much a figure grew per nanosecond, times @scale. */
static union cell rate(uint64_t interval_ns, uint64_t before, uint64_t now, double scale)
{
	if (now == GERYON_UNKNOWN || before > now || !interval_ns)
		return (union cell){ .number = GERYON_UNKNOWN };
	return (union cell){
		.number = llround((double)(now - before) * scale / (double)interval_ns),
	};
}

static union cell get_power(void *data, size_t estimator)
{
	const struct task_row *row = data;
	uint64_t interval_ns = row->view->interval_ns;
	unsigned int domains = row->view->domains;

	if (interval_ns && estimator == GERYON_ESTIMATOR_EXTERNAL)
		interval_ns = row->view->external_interval_ns;
	return rate(interval_ns,
		    row->before ? geryon_task_energy_uj(row->before, domains, estimator) : 0,
		    geryon_task_energy_uj(row->task, domains, estimator), NS_PER_S);
}

static union cell get_cpu_percent(void *data, size_t which G_GNUC_UNUSED)
{
	const struct task_row *row = data;

	return rate(row->view->interval_ns, row->before ? row->before->cpu_ns : 0,
		    row->task->cpu_ns, MILLIONTHS_OF_A_PERCENT);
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
#define OF_OWNER(member) COLUMN_TEXT, get_of_group, offsetof(struct group, owner.member)
#define OF_NAMES(member) COLUMN_TEXT, get_of_group, offsetof(struct group, names.member)
#define OWN_ESTIMATOR(name)                                                        \
	"OWN_" #name, COLUMN_MICROJOULES, get_own_energy, GERYON_ESTIMATOR_##name, \
		.help = #name " without the cgroups below it", .flags = COLUMN_OF_CGROUPS
#define EVENT(name) #name, COLUMN_EVENTS, get_event, EVENT_##name
#define EXTRA_EVENT(name) \
	EVENT(name), .help = "counted if named in events=", .flags = COLUMN_ON_REQUEST

const struct column task_columns[] = {
	{ "time_s", "TIME", COLUMN_UNIX_TIME, OF_VIEW(unix_time_us),
	  .help = "when the interval ended (--watch)", .flags = COLUMN_OF_WATCH },
	{ "interval_ns", "INTERVAL", COLUMN_NANOSECONDS, OF_VIEW(interval_ns),
	  .help = "how long it was (--watch)", .flags = COLUMN_OF_WATCH },
	{ "pid", "PID", COLUMN_IDENTIFIER, NUMBER(pid), .help = "process id",
	  .flags = COLUMN_OF_TASKS },
	{ "tid", "TID", COLUMN_IDENTIFIER, NUMBER(tid), .help = "thread id (--by thread)",
	  .flags = COLUMN_OF_THREADS },
	{ "name", "NAME", COLUMN_TEXT, get_label, ROW_NAME,
	  .help = "the task's name, or the group's" },
	{ "kind", "KIND", OF_OWNER(kind),
	  .help = "such as program, unit, docker, none, other or idle", .flags = COLUMN_OF_GROUPS },
	{ "container", "CONTAINER", OF_OWNER(container), .help = "its full id (--by container)",
	  .flags = COLUMN_OF_CONTAINERS },
	{ "pod", "POD", OF_OWNER(pod), .help = "its Kubernetes pod's UID (--by container)",
	  .flags = COLUMN_OF_CONTAINERS },
	{ "container_name", "CONTAINER_NAME", OF_NAMES(container),
	  .help = "what its runtime calls it (--by container)", .flags = COLUMN_OF_CONTAINERS },
	{ "image", "IMAGE", OF_NAMES(image), .help = "what it runs (--by container)",
	  .flags = COLUMN_OF_CONTAINERS },
	{ "pod_uid", "POD_UID", OF_OWNER(pod), .help = "as POD (--by container or pod)",
	  .flags = COLUMN_OF_PODS },
	{ "pod_name", "POD_NAME", OF_NAMES(pod), .help = "its pod's name",
	  .flags = COLUMN_OF_PODS },
	{ "namespace", "NAMESPACE", OF_NAMES(pod_namespace), .help = "its pod's namespace",
	  .flags = COLUMN_OF_PODS },
	{ "known_as", "KNOWN_AS", OF_NAMES(full),
	  .help = "its name, after its namespace and its pod's", .flags = COLUMN_OF_PODS },
	{ "runs", "RUNS", COLUMN_INTEGER, get_of_row, RUNS,
	  .help = "processes of that name (--by name)", .flags = COLUMN_OF_NAMES },
	{ "command", "COMMAND", COLUMN_TEXT, get_label, COMMAND_LINE, .help = "command line",
	  .flags = COLUMN_ON_REQUEST | COLUMN_OF_TASKS },
	{ "uid", "UID", COLUMN_IDENTIFIER, get_of_row, USER_ID, .help = "real user id",
	  .flags = COLUMN_WITH_UID },
	{ "user", "USER", COLUMN_TEXT, get_label, USER_NAME, .help = "real user's name",
	  .flags = COLUMN_ON_REQUEST | COLUMN_WITH_UID },
	{ "threads", "THREADS", COLUMN_INTEGER, NUMBER(threads), .help = "live threads",
	  .flags = COLUMN_OF_PROCESSES },
	{ "cpu_ns", "CPU", COLUMN_NANOSECONDS, get_time, CPU_TIME, .help = "CPU time" },
	{ "interrupt_ns", "INTERRUPTED", COLUMN_NANOSECONDS, get_time, INTERRUPT_TIME,
	  .help = "the part of it that interrupts took" },
	{ "cpu_percent", "%CPU", COLUMN_PERCENT, get_cpu_percent, 0,
	  .help = "share of one CPU over the interval (--watch)", .flags = COLUMN_OF_WATCH },
	{ "power_w", "POWER", COLUMN_WATTS, get_power, GERYON_ESTIMATOR_ENERGY,
	  .help = "ENERGY per second over the interval (--watch)", .flags = COLUMN_OF_WATCH },
	{ "external_w", "EXTERNAL_POWER", COLUMN_WATTS, get_power, GERYON_ESTIMATOR_EXTERNAL,
	  .help = "the same of EXTERNAL (--watch)", .flags = COLUMN_OF_WATCH },
	{ "energy_uj", "ENERGY", ESTIMATOR(ENERGY),
	  .help = "its share of the energy above static" },
	{ "uncertainty_uj", "UNCERTAINTY", COLUMN_MARGIN_MICROJOULES, get_uncertainty,
	  .help = "one standard deviation of ENERGY" },
	{ "usage_uj", "USAGE", ESTIMATOR(USAGE),
	  .help = "all energy x its share of the CPUs' capacity" },
	{ "ratio_uj", "RATIO", ESTIMATOR(RATIO),
	  .help = "all energy x its share of the busy time" },
	{ "regression_uj", "REGRESSION", ESTIMATOR(REGRESSION),
	  .help = "as ENERGY, by the regression alone" },
	{ "external_uj", "EXTERNAL", ESTIMATOR(EXTERNAL),
	  .help = "by a model trained offline, if the module has one" },
	{ "modelled", "MODELLED", COLUMN_BOOLEAN, OF_VIEW(modelled),
	  .help = "the joules come from a model, not from a sensor" },
	{ "static_uj", "STATIC", COLUMN_MICROJOULES, get_static,
	  .help = "a group's share of static energy; not in ENERGY", .flags = COLUMN_OF_GROUPS },
	{ "mean_w", "MEAN", COLUMN_WATTS, get_mean_power, GERYON_ESTIMATOR_ENERGY,
	  .help = "a group's ENERGY over its CPU time", .flags = COLUMN_OF_GROUPS },
	{ "own_cpu_ns", "OWN_CPU", COLUMN_NANOSECONDS, get_own_time, CPU_TIME,
	  .help = "CPU without the cgroups below it", .flags = COLUMN_OF_CGROUPS },
	{ "own_energy_uj", OWN_ESTIMATOR(ENERGY) },
	{ "own_usage_uj", OWN_ESTIMATOR(USAGE) },
	{ "own_ratio_uj", OWN_ESTIMATOR(RATIO) },
	{ "own_regression_uj", OWN_ESTIMATOR(REGRESSION) },
	{ "own_external_uj", OWN_ESTIMATOR(EXTERNAL) },
	{ "own_static_uj", "OWN_STATIC", COLUMN_MICROJOULES, get_own_static,
	  .help = "STATIC without the cgroups below it", .flags = COLUMN_OF_CGROUPS },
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
	{ "uncounted_ns", "UNCOUNTED", COLUMN_NANOSECONDS, get_time, UNCOUNTED_TIME,
	  .help = "CPU time that the counters missed" },
	{ "kernel_thread", "KTHREAD", COLUMN_BOOLEAN, FLAG(kernel_thread),
	  .help = "it is a kernel thread", .flags = COLUMN_OF_TASKS },
	{ "predates_load", "PREDATES", COLUMN_BOOLEAN, FLAG(predates_load),
	  .help = "older than the module, so counted from the load", .flags = COLUMN_OF_TASKS },
	{ "id", "ID", COLUMN_IDENTIFIER, get_of_row, ROW_ID,
	  .help = "unlike a PID, never reused while the module is loaded",
	  .flags = COLUMN_WITH_ID },
	{ "settled_ns", "SETTLED", COLUMN_NANOSECONDS, NUMBER(settled_ns),
	  .help = "the monotonic time that the figures reach" },
	{ "cgroup", "CGROUP", COLUMN_TEXT, get_label, CGROUP_PATH, .help = "the cgroup's path",
	  .flags = COLUMN_WITH_PATH },
	{ "removed", "REMOVED", COLUMN_BOOLEAN, get_of_row, REMOVED, .help = "the cgroup is gone",
	  .flags = COLUMN_OF_GROUPS | COLUMN_WITH_PATH },
	{ "exited", "EXITED", COLUMN_BOOLEAN, FLAG(exited), .help = "the process has exited",
	  .flags = COLUMN_OF_EXITS },
	{ "exit_status", "STATUS", COLUMN_INTEGER, get_ending, EXIT_STATUS,
	  .help = "its exit status, unless a signal ended it", .flags = COLUMN_OF_EXITS },
	{ "signal", "SIGNAL", COLUMN_INTEGER, get_ending, SIGNAL,
	  .help = "the signal that ended it", .flags = COLUMN_OF_EXITS },
	{ "elapsed_ns", "ELAPSED", COLUMN_NANOSECONDS, get_ending, ELAPSED,
	  .help = "from its start to its exit", .flags = COLUMN_OF_EXITS },
	{ "start_ns", "START", COLUMN_NANOSECONDS, NUMBER(start_ns),
	  .help = "the monotonic time of its start", .flags = COLUMN_OF_EXITS },
	{ "end_ns", "END", COLUMN_NANOSECONDS, NUMBER(end_ns),
	  .help = "the monotonic time of its exit", .flags = COLUMN_OF_EXITS },
	{ "sequence", "SEQUENCE", COLUMN_IDENTIFIER, NUMBER(sequence),
	  .help = "its exit record's number", .flags = COLUMN_OF_EXITS },
	{ 0 },
};
