// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>

#include "domains.h"
#include "task_report.h"

#define SCOPE_CHOICES "process|thread"
#define ESTIMATOR_COLUMNS "energy,uncertainty,regression,usage,ratio,external"

static struct {
	const char *by;
	const char *domain;
	bool estimators;
} asked;

const struct command_option task_options[] = {
	{ "by", 'b', SCOPE_CHOICES, "what a row is (default: process)", .value = &asked.by },
	{ "domain", 'd', DOMAIN_CHOICES, "whose energy to show (default: package+dram)",
	  .value = &asked.domain },
	{ "estimators", 'e', NULL, "show all the estimators side by side",
	  .flag = &asked.estimators },
	{ 0 },
};

static enum geryon_scope require_scope(const char *name)
{
	if (!name || !g_ascii_strcasecmp(name, "process") || !g_ascii_strcasecmp(name, "processes"))
		return GERYON_SCOPE_PROCESS;
	if (!g_ascii_strcasecmp(name, "thread") || !g_ascii_strcasecmp(name, "threads"))
		return GERYON_SCOPE_THREAD;
	usage_error("unknown --by '%s'; choose from " SCOPE_CHOICES, name);
}

void task_report_require_column(const struct task_report *tasks, const struct column *column)
{
	if ((column->flags & COLUMN_OF_WATCH) && !tasks->watching)
		usage_error("the column %s needs 'list --watch INTERVAL'", column->heading);
	if ((column->flags & COLUMN_OF_THREADS) && tasks->scope != GERYON_SCOPE_THREAD)
		usage_error("the column %s needs '--by thread'", column->heading);
	if ((column->flags & COLUMN_OF_PROCESSES) && tasks->scope != GERYON_SCOPE_PROCESS)
		usage_error("the column %s needs '--by process'", column->heading);
}

void task_report_init(struct task_report *tasks, const char *table_columns, bool watching)
{
	enum geryon_scope scope = require_scope(asked.by);
	bool by_thread = scope == GERYON_SCOPE_THREAD;
	g_autofree char *columns =
		g_strconcat(by_thread ? "pid,tid," : "pid,", table_columns,
			    asked.estimators ? "," ESTIMATOR_COLUMNS : "", ",name", NULL);

	*tasks = (struct task_report){ .scope = scope, .watching = watching };
	task_view_init(&tasks->view,
		       asked.domain ? require_domain_set(asked.domain) : GERYON_DEFAULT_DOMAINS);
	report_init(&tasks->report, task_columns, columns,
		    (by_thread ? COLUMN_OF_THREADS : COLUMN_OF_PROCESSES) |
			    (watching ? COLUMN_OF_WATCH : 0));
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
	if (!missing || tasks->client.status->source == GERYON_SOURCE_NONE)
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

void task_report_open(struct task_report *tasks)
{
	client_open(&tasks->client);
	bind_counters(tasks);
	client_warn_of_energy(&tasks->client, tasks->view.domains);
	warn_of_missing_domains(tasks);
	json_object_set_new(tasks->report.members, "measured",
			    json_boolean(tasks->client.status->measured));
	json_object_set_new(tasks->report.members, "domains", counted_domains(tasks));
}

void task_report_close(struct task_report *tasks)
{
	report_clear(&tasks->report);
	task_view_clear(&tasks->view);
	client_close(&tasks->client);
}
