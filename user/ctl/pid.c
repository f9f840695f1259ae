// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "quantity.h"
#include "task_report.h"

static const char *asked_grouping;

static const struct command_option pid_options[] = {
	{ "by", 'b', TASK_GROUPING_CHOICES, "what a row is (default: process)",
	  .value = &asked_grouping },
	{ 0 },
};

/* Takes what pidof and 'pgrep -d,' print, quoted or not. */
static GArray *require_pids(char **operands)
{
	g_autofree char *joined = g_strjoinv(",", operands);
	g_auto(GStrv) words = g_strsplit_set(joined, ", \n", -1);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (char **word = words; *word; word++) {
		pid_t pid;

		if (!**word)
			continue;
		if (g_ascii_isalpha(**word))
			usage_error("'%s' is not a PID; to find a name, use 'geryonctl list %s'",
				    *word, *word);
		pid = (pid_t)require_number("a PID", *word, 1, INT_MAX);
		g_array_append_val(pids, pid);
	}
	if (!pids->len)
		usage_error("give at least one PID");
	return pids;
}

/* A process's id gives all its threads, and any other thread's id that one. Returns how many. */
static unsigned int add_threads(struct task_report *tasks, GPtrArray *rows,
				struct geryon_task **threads, uint64_t pid)
{
	unsigned int before = rows->len;

	for (; *threads; threads++)
		if ((*threads)->pid == pid || (*threads)->tid == pid)
			g_ptr_array_add(rows, task_report_row(tasks, *threads));
	return rows->len - before;
}

static int compare_tids(const void *slot_a, const void *slot_b)
{
	const struct geryon_task *a = *(struct geryon_task *const *)slot_a;
	const struct geryon_task *b = *(struct geryon_task *const *)slot_b;

	return (a->tid > b->tid) - (a->tid < b->tid);
}

/* The module lists them, as /proc may hide another user's. */
static struct geryon_task **read_threads(struct client *client)
{
	struct geryon_task **threads;
	size_t count = 0;

	client_check(client, geryon_get_tasks(client->geryon, GERYON_SCOPE_THREAD, &threads));
	while (threads[count])
		count++;
	qsort(threads, count, sizeof(struct geryon_task *), compare_tids);
	return threads;
}

/* The row's @task is asked for if it is NULL, and goes into @owned. Returns an exit status. */
static int add_row(struct task_report *tasks, GPtrArray *rows, GPtrArray *owned, pid_t pid,
		   struct geryon_task *task)
{
	struct geryon *geryon = tasks->client.geryon;
	int error = 0;

	if (tasks->grouping == BY_THREAD)
		error = geryon_get_task(geryon, pid, GERYON_SCOPE_THREAD, &task);
	else if (!task)
		error = geryon_get_process_or_exit(geryon, pid, &task);
	if (error == -ESRCH) {
		warnx("no such process: %d; 'geryonctl list' shows those that are running", pid);
		return EXIT_NO_PROCESS;
	}
	if (error == -EAGAIN) {
		warnx("PID %d: %s; try again, or see 'geryonctl status' for lost detail", pid,
		      geryon_error(geryon));
		return EXIT_FAILURE;
	}
	client_check(&tasks->client, error);
	if (task->exited)
		warnx("PID %d has exited; these are its final figures", pid);
	g_ptr_array_add(owned, task);
	g_ptr_array_add(rows, task_report_row(tasks, task));
	return EXIT_SUCCESS;
}

static void note_older_tasks(const GPtrArray *rows)
{
	g_autoptr(GString) pids = g_string_new(NULL);
	uint64_t last = GERYON_UNKNOWN;

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct geryon_task *task = ((struct task_row *)rows->pdata[i])->task;

		if (!task->predates_load || task->pid == last)
			continue;
		g_string_append_printf(pids, " %" PRIu64, task->pid);
		last = task->pid;
	}
	if (pids->len)
		warnx("older than the module, so counted only from its load: PID%s", pids->str);
}

static int run_pid(char **operands)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(task_row_free);
	g_autoptr(GPtrArray) owned =
		g_ptr_array_new_with_free_func((GDestroyNotify)geryon_task_free);
	g_autoptr(GArray) pids = require_pids(operands);
	enum grouping grouping = require_grouping(asked_grouping);
	unsigned int column_flags = grouping_column_flags(grouping);
	struct geryon_task **threads = NULL, *first;
	int status = EXIT_SUCCESS;
	struct task_report tasks;

	if (grouping_has_totals(grouping))
		usage_error("a PID is a process or a thread; use 'geryonctl list --by %s'",
			    grouping_name(grouping));
	if (grouping == BY_PROCESS)
		column_flags |= COLUMN_OF_EXITS | COLUMN_WITH_PATH;
	task_report_init(&tasks, grouping, "cpu,energy,uncertainty,usage,ratio", column_flags);
	first = task_report_open(&tasks,
				 grouping == BY_PROCESS ? g_array_index(pids, pid_t, 0) : 0);
	if (grouping == BY_THREAD)
		threads = read_threads(&tasks.client);
	for (unsigned int i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		int row_status;

		if (threads && add_threads(&tasks, rows, threads, pid))
			continue;
		row_status = add_row(&tasks, rows, owned, pid, i ? NULL : first);
		status = MAX(status, row_status);
	}
	task_report_describe(&tasks, rows->len ? ((struct task_row *)rows->pdata[0])->task : NULL);
	if (rows->len)
		report_print(&tasks.report, "rows", rows->pdata, rows->len);
	if (tasks.report.format == REPORT_TABLE && tasks.report.headings)
		note_older_tasks(rows);
	geryon_tasks_free(threads);
	task_report_close(&tasks);
	return status;
}

const struct command pid_command = {
	.name = "pid",
	.operands = "PID...",
	.summary = "show the energy of the given processes",
	.options = { pid_options, task_options, report_options },
	.columns = task_columns,
	.run = run_pid,
};
