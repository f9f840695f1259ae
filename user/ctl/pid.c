// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>

#include "process_tree.h"
#include "task_report.h"

static const char *asked_grouping;
static bool asked_tree;

static const struct command_option pid_options[] = {
	{ "by", 'b', TASK_GROUPING_CHOICES, "what a row is (default: process)",
	  .value = &asked_grouping },
	{ "tree", 't', NULL, "add each one's live descendants to its row", .flag = &asked_tree },
	{ 0 },
};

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

static union cell get_processes(void *row, size_t unused G_GNUC_UNUSED)
{
	return (union cell){ .number = ((struct task_row *)row)->task->processes };
}

static const struct column processes_column = { "processes", "PROCESSES", COLUMN_INTEGER,
						.get = get_processes };

/* Those that have just gone are left out. */
static void add_descendants(struct client *client, GPtrArray *tasks,
			    const struct process_tree *tree, pid_t root)
{
	g_autoptr(GArray) family = process_tree_descend(tree, &root, 1);

	for (unsigned int i = 1; i < family->len; i++) {
		pid_t pid = g_array_index(family, struct kin, i).pid;
		struct geryon_task *task = client_find_process(client, pid);

		if (task)
			g_ptr_array_add(tasks, task);
	}
}

static uint64_t add_known(uint64_t a, uint64_t b)
{
	return a == GERYON_UNKNOWN || b == GERYON_UNKNOWN ? GERYON_UNKNOWN : a + b;
}

/* @root's identity, with its family's figures. It borrows @root's name. */
static struct geryon_task *sum_tree(struct client *client, const struct process_tree *tree,
				    const struct geryon_task *root)
{
	g_autoptr(GPtrArray) family = g_ptr_array_new();
	struct geryon_task *sum;

	g_ptr_array_add(family, (void *)root);
	/* An exited process's PID may be another's by now. */
	if (!root->exited)
		add_descendants(client, family, tree, (pid_t)root->pid);
	sum = geryon_tasks_sum((void *)family->pdata, family->len);
	if (!sum)
		errx(EXIT_FAILURE, "out of memory");
	*sum = *root;
	sum->processes = family->len;
	for (unsigned int i = 1; i < family->len; i++) {
		struct geryon_task *task = family->pdata[i];

		sum->threads += task->threads;
		sum->cpu_ns += task->cpu_ns;
		sum->interrupt_ns = add_known(sum->interrupt_ns, task->interrupt_ns);
		sum->uncounted_ns = add_known(sum->uncounted_ns, task->uncounted_ns);
		geryon_task_free(task);
	}
	return sum;
}

static void sum_trees(struct task_report *tasks, GPtrArray *rows, GPtrArray *owned)
{
	struct process_tree *tree = process_tree_read();

	process_tree_warn_of_gaps();
	for (unsigned int i = 0; i < rows->len; i++) {
		struct task_row *row = rows->pdata[i];

		row->task = sum_tree(&tasks->client, tree, row->task);
		g_ptr_array_add(owned, (void *)row->task);
	}
	if (tasks->report.has_defaults)
		g_ptr_array_insert(tasks->report.columns,
				   tasks->report.format == REPORT_TABLE ? 2 : -1,
				   (void *)&processes_column);
	process_tree_free(tree);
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
	if (asked_tree && grouping == BY_THREAD)
		usage_error("--tree sums processes, so it takes no --by thread");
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
	if (asked_tree)
		sum_trees(&tasks, rows, owned);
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
