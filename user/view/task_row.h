/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process, a thread or a group of them as a row, and its columns. */
#ifndef GERYON_VIEW_TASK_ROW_H
#define GERYON_VIEW_TASK_ROW_H

#include <glib.h>
#include <libgeryon.h>

#include "column.h"
#include "grouping.h"

/* The events that the module can count: perf's generic ones. */
enum event {
	EVENT_CYCLES,
	EVENT_INSTRUCTIONS,
	EVENT_CACHE_MISSES,
	EVENT_CACHE_REFERENCES,
	EVENT_BRANCHES,
	EVENT_BRANCH_MISSES,
	EVENT_BUS_CYCLES,
	EVENT_REF_CYCLES,
	EVENT_STALLED_CYCLES_FRONTEND,
	EVENT_STALLED_CYCLES_BACKEND,

	NR_EVENTS
};

/* What all the rows of a report share. */
struct task_view {
	unsigned int domains;
	unsigned int counter_of_event[NR_EVENTS];
	GHashTable *user_names;
	uint64_t unix_time_us; /* with interval_ns, only while watching */
	uint64_t interval_ns;
	uint64_t external_settled_ns;
	uint64_t external_interval_ns; /* the trained model pays on a beat of its own */
	uint64_t modelled; /* a boolean, or GERYON_UNKNOWN */
};

struct task_row {
	struct task_view *view;
	const struct geryon_task *task;
	const struct geryon_task *before; /* an interval ago; NULL if it started since */
	struct group *group; /* NULL for a task; freed with the row */
	char *command; /* read from /proc when first asked for */
};

extern const struct column task_columns[];

void task_view_init(struct task_view *view, unsigned int domains);
void task_view_clear(struct task_view *view);
/* Returns the column that will show counter @index, or NULL if none has that name. */
const struct column *task_view_bind_counter(struct task_view *view, const char *name,
					    unsigned int index);

/* Call with each snapshot. @external may be NULL. */
void task_view_time_external(struct task_view *view, const struct geryon_external *external);

struct task_row *task_row_new(struct task_view *view, const struct geryon_task *task);
void task_row_free(void *row);
/* A task's, or whatever stands for a group: a user, a path, "idle". NULL if unknown. */
const char *task_row_name(struct task_row *row);
/* The same, but a container or a pod by the name that people use. */
const char *task_row_title(struct task_row *row);
/* NULL unless the row is an exit record or is made of cgroups. */
const char *task_row_cgroup(const struct task_row *row);
/* NULL for a group, a kernel thread, or a task that has gone. */
const char *task_row_command(struct task_row *row);

/* row_match.c: which rows a pattern picks, in list and in top. */

/* By the row's name, or by what that is short for: a program's file, or a container's id. */
bool row_name_matches(const GRegex *regex, struct task_row *row);
/* Whether the row's name may be cut, with no live process to tell the rest. */
bool row_name_is_in_doubt(struct task_row *row);

/* snapshot.c: the module's figures at one moment, as the rows of any grouping. */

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

#endif /* GERYON_VIEW_TASK_ROW_H */
