// SPDX-License-Identifier: GPL-2.0-or-later
#include "names.h"
#include "task_row.h"

static bool has_task_name(const struct task_row *row)
{
	return !row->group || !g_strcmp0(row->group->owner.kind, "program");
}

/* An exited process's PID may be another's by now. */
static bool is_live(const struct task_row *row)
{
	return !row->group && !row->task->exited;
}

bool row_name_matches(const GRegex *regex, struct task_row *row)
{
	const char *name = task_row_name(row);
	g_autofree char *whole = NULL;

	if (!name)
		return false;
	if (!has_task_name(row)) {
		const char *id = row->group->owner.container;

		/* Only from its start: short words such as 'db' are somewhere in many ids. */
		return text_matches(regex, name) || text_matches(regex, row->group->names.full) ||
		       text_matches(regex, row->group->names.container) ||
		       text_matches(regex, row->group->names.pod) ||
		       (id && g_regex_match(regex, id, G_REGEX_MATCH_ANCHORED, NULL));
	}
	if (is_live(row))
		whole = task_name_read_whole(name, row->task->pid);
	return task_name_matches(regex, name, whole);
}

bool row_name_is_in_doubt(struct task_row *row)
{
	return has_task_name(row) && !is_live(row) && task_row_name(row) &&
	       task_name_may_be_cut(task_row_name(row));
}
