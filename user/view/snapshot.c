// SPDX-License-Identifier: GPL-2.0-or-later
#include "quantity.h"
#include "task_row.h"

int snapshot_take(struct snapshot *snapshot, struct geryon *geryon, enum grouping grouping)
{
	*snapshot = (struct snapshot){ grouping, .monotonic_us = g_get_monotonic_time() };
	if (grouping_has_totals(grouping))
		return geryon_get_totals(geryon, grouping_table(grouping), &snapshot->totals);
	return geryon_get_tasks(geryon,
				grouping == BY_THREAD ? GERYON_SCOPE_THREAD : GERYON_SCOPE_PROCESS,
				&snapshot->tasks);
}

void snapshot_clear(struct snapshot *snapshot)
{
	geryon_tasks_free(g_steal_pointer(&snapshot->tasks));
	geryon_totals_free(g_steal_pointer(&snapshot->totals));
}

static void add_tasks(GPtrArray *rows, struct task_view *view, struct geryon_task **tasks,
		      struct geryon_task **before)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (struct geryon_task **task = before; task && *task; task++)
		g_hash_table_insert(by_id, &(*task)->id, *task);
	for (; *tasks; tasks++) {
		struct task_row *row = task_row_new(view, *tasks);

		if (before)
			row->before = g_hash_table_lookup(by_id, &(*tasks)->id);
		g_ptr_array_add(rows, row);
	}
}

static void add_groups(GPtrArray *rows, struct task_view *view, const struct snapshot *now,
		       struct geryon_total **before)
{
	g_autoptr(GPtrArray) groups = groups_of_totals(now->grouping, now->totals, before);

	for (unsigned int i = 0; i < groups->len; i++) {
		struct group *group = groups->pdata[i];
		struct task_row *row = task_row_new(view, group->figures);

		row->before = group->before;
		row->group = group;
		g_ptr_array_add(rows, row);
	}
}

GPtrArray *snapshot_rows(struct task_view *view, const struct snapshot *now,
			 const struct snapshot *before)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func(task_row_free);

	if (before) {
		view->interval_ns = (now->monotonic_us - before->monotonic_us) * NS_PER_US;
		view->unix_time_us = g_get_real_time();
	}
	if (grouping_has_totals(now->grouping))
		add_groups(rows, view, now, before ? before->totals : NULL);
	else
		add_tasks(rows, view, now->tasks, before ? before->tasks : NULL);
	return rows;
}
