/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that print tasks have in common. */
#ifndef GERYONCTL_TASK_REPORT_H
#define GERYONCTL_TASK_REPORT_H

#include "client.h"
#include "report.h"
#include "task_row.h"

struct task_report {
	enum geryon_scope scope;
	bool watching;
	struct client client;
	struct task_view view;
	struct report report;
};

extern const struct command_option task_options[];

/* Checks the options. A table shows the task's ids, @table_columns and its name. */
void task_report_init(struct task_report *tasks, const char *table_columns, bool watching);
/* Exits with a usage error if @column could only ever be unknown. */
void task_report_require_column(const struct task_report *tasks, const struct column *column);

/* Asks the module, and warns of what it cannot know. */
void task_report_open(struct task_report *tasks);
void task_report_close(struct task_report *tasks);

#endif /* GERYONCTL_TASK_REPORT_H */
