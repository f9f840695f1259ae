/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's figures at one moment, as the rows of any grouping. */
#ifndef GERYONCTL_SNAPSHOT_H
#define GERYONCTL_SNAPSHOT_H

#include "task_row.h"

struct snapshot {
	enum grouping grouping;
	int64_t monotonic_us;
	struct geryon_task **tasks; /* or totals, as the grouping needs */
	struct geryon_total **totals;
};

/* Does not sync. Returns libgeryon's error; the snapshot may be cleared either way. */
int snapshot_take(struct snapshot *snapshot, struct geryon *geryon, enum grouping grouping);
void snapshot_clear(struct snapshot *snapshot);

/*
 * Each is a struct task_row, for task_columns, good for as long as both snapshots are. With
 * @before, of the same grouping, this sets the view's interval and the rows have rates.
 */
GPtrArray *snapshot_rows(struct task_view *view, const struct snapshot *now,
			 const struct snapshot *before);

#endif /* GERYONCTL_SNAPSHOT_H */
