// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>

#include "cgroups.h"
#include "choices.h"
#include "column.h"
#include "task_report.h"

#define ESTIMATOR_COLUMNS "energy,uncertainty,regression,usage,ratio,external"

static struct {
	const char *domain;
	bool estimators;
} asked;

const struct command_option task_options[] = {
	{ "domain", 'd', DOMAIN_CHOICES, "whose energy to show (default: package+dram)",
	  .value = &asked.domain },
	{ "estimators", 'e', NULL, "show all the estimators side by side",
	  .flag = &asked.estimators },
	{ 0 },
};

#define OF_TASKS (COLUMN_OF_TASKS | COLUMN_WITH_UID | COLUMN_WITH_ID)
#define OF_PATHS (COLUMN_OF_GROUPS | COLUMN_WITH_PATH)

static const struct {
	const char *first_columns;
	const char *last_columns;
	unsigned int column_flags;
} layouts[NR_GROUPINGS] = {
	[BY_PROCESS] = { "pid,user,", ",name", OF_TASKS | COLUMN_OF_PROCESSES },
	[BY_THREAD] = { "pid,tid,user,", ",name", OF_TASKS | COLUMN_OF_THREADS },
	[BY_NAME] = { "runs,", ",mean,static,kind,name", COLUMN_OF_GROUPS | COLUMN_OF_NAMES },
	[BY_USER] = { "uid,", ",static,kind,name", COLUMN_OF_GROUPS | COLUMN_WITH_UID },
	[BY_CGROUP] = { "", ",own_energy,static,removed,kind,name",
			OF_PATHS | COLUMN_OF_CGROUPS | COLUMN_WITH_ID },
	[BY_UNIT] = { "", ",static,removed,kind,name", OF_PATHS },
	[BY_CONTAINER] = { "", ",static,removed,kind,name,known_as,image",
			   OF_PATHS | COLUMN_OF_CONTAINERS | COLUMN_OF_PODS },
	[BY_POD] = { "", ",static,removed,kind,name,namespace,pod_name",
		     OF_PATHS | COLUMN_OF_PODS },
};

static const struct {
	enum column_flag flag;
	const char *remedy;
} needs[] = {
	{ COLUMN_OF_WATCH, "'list --watch INTERVAL'" },
	{ COLUMN_OF_THREADS, "'--by thread'" },
	{ COLUMN_OF_PROCESSES, "'--by process', and live ones" },
	{ COLUMN_OF_TASKS, "'--by process' or '--by thread'" },
	{ COLUMN_OF_EXITS, "'list --exited'" },
	{ COLUMN_OF_NAMES, "'list --by name'" },
	{ COLUMN_OF_CGROUPS, "'list --by cgroup'" },
	{ COLUMN_OF_CONTAINERS, "'list --by container'" },
	{ COLUMN_OF_PODS, "'list --by container|pod'" },
	{ COLUMN_WITH_PATH, "'list --by cgroup|unit|container|pod'" },
	{ COLUMN_OF_GROUPS, "'list --by name|user|cgroup|unit|container|pod'" },
	{ COLUMN_WITH_UID, "'--by process|thread|user'" },
	{ COLUMN_WITH_ID, "'--by process|thread|cgroup'" },
};

unsigned int grouping_column_flags(enum grouping grouping)
{
	return layouts[grouping].column_flags;
}

bool grouping_needs_cgroups(enum grouping grouping)
{
	return layouts[grouping].column_flags & COLUMN_WITH_PATH;
}

void task_report_require_column(const struct task_report *tasks, const struct column *column)
{
	for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
		if (column->flags & ~tasks->column_flags & needs[i].flag)
			usage_error("the column %s needs %s", column->heading, needs[i].remedy);
}

void task_report_init(struct task_report *tasks, enum grouping grouping, const char *table_columns,
		      unsigned int column_flags)
{
	g_autofree char *columns = g_strconcat(layouts[grouping].first_columns, table_columns,
					       asked.estimators ? "," ESTIMATOR_COLUMNS : "",
					       layouts[grouping].last_columns, NULL);

	*tasks = (struct task_report){ .grouping = grouping, .column_flags = column_flags };
	task_view_init(&tasks->view, require_domain_set(asked.domain));
	report_init(&tasks->report, task_columns, columns, column_flags);
	if (grouping == BY_USER && tasks->report.has_defaults &&
	    tasks->report.format != REPORT_TABLE)
		report_add_columns(&tasks->report, task_columns, "user");
	if (asked.estimators)
		report_add_columns(&tasks->report, task_columns, ESTIMATOR_COLUMNS);
	for (unsigned int i = 0; i < tasks->report.columns->len; i++)
		task_report_require_column(tasks, tasks->report.columns->pdata[i]);
}

static void bind_counters(struct task_report *tasks)
{
	char **names = tasks->client.status->counters;

	for (unsigned int i = 0; names[i]; i++) {
		const struct column *column = task_view_bind_counter(&tasks->view, names[i], i);

		if (column && tasks->report.has_defaults && tasks->report.format != REPORT_TABLE)
			report_add_column(&tasks->report, column);
	}
}

static void warn_of_missing_domains(const struct task_report *tasks)
{
	unsigned int missing = tasks->view.domains & ~client_domains(&tasks->client);
	g_autofree char *names = NULL;

	/* Many machines have no DRAM counter, and the default does without it. */
	if (!asked.domain)
		missing &= ~GERYON_DOMAIN_BIT(GERYON_DOMAIN_DRAM);
	if (!missing || tasks->client.status->source == GERYON_SOURCE_NONE ||
	    client_feed_problem(&tasks->client))
		return;
	names = format_domain_set(missing);
	warnx("this machine reports no %s energy; 'geryonctl status' lists its domains", names);
}

static json_t *counted_domains(const struct task_report *tasks)
{
	unsigned int domains = tasks->view.domains & client_domains(&tasks->client);
	json_t *names = json_array();

	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		if (domains & GERYON_DOMAIN_BIT(domain))
			json_array_append_new(names, json_string(geryon_domain_name(domain)));
	return names;
}

static const struct column *external_twin(const struct column *column)
{
	static const char *const twins[][2] = {
		{ "energy_uj", "external_uj" },
		{ "own_energy_uj", "own_external_uj" },
		{ "power_w", "external_w" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(twins); i++)
		if (!strcmp(column->key, twins[i][0]))
			return column_find(task_columns, twins[i][1]);
	return NULL;
}

const struct column *task_report_stand_in(const struct task_report *tasks,
					  const struct column *column)
{
	const struct column *twin = external_twin(column);

	return twin && client_has_only_external(&tasks->client) ? twin : column;
}

/* Whether a column of the usual table could only be empty with this source. */
static bool is_idle_column(const struct task_report *tasks, const struct column *column)
{
	static const char *const of_a_source[] = { "energy_uj", "own_energy_uj",
						   "power_w",	"usage_uj",
						   "ratio_uj",	"static_uj",
						   "mean_w",	NULL };

	if (!strcmp(column->key, "uncertainty_uj"))
		return tasks->view.modelled == true;
	return client_has_only_external(&tasks->client) &&
	       g_strv_contains(of_a_source, column->key);
}

/* Columns that the user added come after the name, and stay as they are. */
static void fit_table_to_source(struct task_report *tasks)
{
	g_autoptr(GPtrArray) usual = g_steal_pointer(&tasks->report.columns);
	bool is_default = true;

	tasks->report.columns = g_ptr_array_new();
	for (unsigned int i = 0; i < usual->len; i++) {
		const struct column *column = usual->pdata[i];

		if (!strcmp(column->key, "name")) {
			if (tasks->view.modelled == true)
				report_add_columns(&tasks->report, task_columns, "modelled");
			is_default = false;
		}
		if (!is_default || asked.estimators || !is_idle_column(tasks, column))
			report_add_column(&tasks->report, column);
		if (is_default && !asked.estimators && tasks->client.external &&
		    external_twin(column))
			report_add_column(&tasks->report, external_twin(column));
	}
}

static void describe_source(struct task_report *tasks)
{
	const struct client *client = &tasks->client;
	json_t *members = tasks->report.members;

	json_object_set_new(members, "source",
			    json_text(geryon_source_name(client->status->source)));
	json_object_set_new(members, "measured", json_boolean(client->status->measured));
	json_object_set_new(members, "external_model",
			    json_text(client->external ? client->external->name : NULL));
	json_object_set_new(members, "domains", counted_domains(tasks));
}

/* JSON and CSV have the column unasked. */
static bool asks_for_cgroups(const struct report *report)
{
	return (report->format == REPORT_TABLE || !report->has_defaults) &&
	       g_ptr_array_find(report->columns, column_find(task_columns, "cgroup"), NULL);
}

struct geryon_task *task_report_open(struct task_report *tasks, pid_t pid)
{
	struct client *client = &tasks->client;
	struct geryon_task *task = NULL;

	*client = client_connect_only();
	client_sync(client);
	if (!pid || geryon_get_process_and_machine(client->geryon, pid, &task, &client->status,
						   &client->books)) {
		client_read_status(client);
		client_read_books(client);
	}
	if (grouping_needs_cgroups(tasks->grouping) || asks_for_cgroups(&tasks->report))
		cgroup_layout_require();
	tasks->has_wrong_cgroups = cgroup_layout_read() == CGROUP_LAYOUT_V1;
	return task;
}

void task_report_describe(struct task_report *tasks, const struct geryon_task *any)
{
	/* While a trained model is loaded, every task has its figure. */
	if (!any || geryon_task_energy_uj(any, 0, GERYON_ESTIMATOR_EXTERNAL) != GERYON_UNKNOWN)
		client_read_external(&tasks->client);
	bind_counters(tasks);
	client_warn_of_energy(&tasks->client, tasks->view.domains);
	warn_of_missing_domains(tasks);
	describe_source(tasks);
	tasks->view.modelled = client_is_modelled(&tasks->client);
	if (tasks->report.format == REPORT_TABLE && tasks->report.has_defaults)
		fit_table_to_source(tasks);
}

struct task_row *task_report_row(struct task_report *tasks, struct geryon_task *task)
{
	if (tasks->has_wrong_cgroups)
		task->cgroup = NULL;
	return task_row_new(&tasks->view, task);
}

void task_report_close(struct task_report *tasks)
{
	report_clear(&tasks->report);
	task_view_clear(&tasks->view);
	client_close(&tasks->client);
}
