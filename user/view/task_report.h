/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that print tasks, or groups of them, have in common. */
#ifndef GERYON_VIEW_TASK_REPORT_H
#define GERYON_VIEW_TASK_REPORT_H

#include "client.h"
#include "report.h"
#include "task_row.h"

struct task_report {
	enum grouping grouping;
	unsigned int column_flags; /* those that its rows can answer for */
	bool has_wrong_cgroups; /* under cgroup v1, the module has every task in "/" */
	struct client client;
	struct task_view view;
	struct report report;
};

extern const struct command_option task_options[];

/* The flags of the columns that a grouping's rows have, without rates or exits. */
unsigned int grouping_column_flags(enum grouping grouping);

/* Whether its rows are made of cgroups. */
bool grouping_needs_cgroups(enum grouping grouping);

/* Checks the options. A table shows the row's ids, @table_columns and its name. */
void task_report_init(struct task_report *tasks, enum grouping grouping, const char *table_columns,
		      unsigned int column_flags);
/* Exits with a usage error if @column could only ever be unknown. */
void task_report_require_column(const struct task_report *tasks, const struct column *column);

/* Gives the process @pid, if that is not zero and the same request found it. The caller frees it. */
struct geryon_task *task_report_open(struct task_report *tasks, pid_t pid);
/* Fits the report to the module, and warns of what that cannot know. @any task may be NULL. */
void task_report_describe(struct task_report *tasks, const struct geryon_task *any);
/* The row of a process, a thread or an exit record, from which it takes a wrong cgroup. */
struct task_row *task_report_row(struct task_report *tasks, struct geryon_task *task);
/* What stands in for @column, which is itself unless a trained model has the only joules. */
const struct column *task_report_stand_in(const struct task_report *tasks,
					  const struct column *column);
void task_report_close(struct task_report *tasks);

#endif /* GERYON_VIEW_TASK_REPORT_H */
