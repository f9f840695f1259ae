/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a row stands for, and the rows that the module's totals make. */
#ifndef GERYON_VIEW_GROUPING_H
#define GERYON_VIEW_GROUPING_H

#include <glib.h>
#include <libgeryon.h>

#include "cgroups.h"

#define TASK_GROUPING_CHOICES "process|thread"
#define GROUPING_CHOICES TASK_GROUPING_CHOICES "|name|user|cgroup|unit|container|pod"

enum grouping {
	BY_PROCESS,
	BY_THREAD,
	/* The rest are made of totals. */
	BY_NAME,
	BY_USER,
	BY_CGROUP,
	BY_UNIT,
	BY_CONTAINER,
	BY_POD,

	NR_GROUPINGS
};

/* By container or pod. Any may be NULL. */
struct group_names {
	char *container;
	char *image;
	char *pod;
	char *pod_namespace;
	char *full; /* such as "shop/web-0/nginx" */
};

struct group {
	struct owner owner; /* the kind may also be "program", "user", "none", "other" or "idle" */
	struct group_names names;
	uint64_t uid; /* a user has this and no name */
	uint64_t id; /* by cgroup only */
	uint64_t runs;
	bool removed; /* every one of its cgroups is */
	struct geryon_task *figures; /* by cgroup, the subtree's */
	struct geryon_task *own; /* by cgroup only */
	struct geryon_task *before; /* the figures of an interval ago; NULL if it is new */
};

const char *grouping_name(enum grouping grouping);
/* BY_PROCESS for NULL. Exits with a usage error. */
enum grouping require_grouping(const char *name);

static inline bool grouping_has_totals(enum grouping grouping)
{
	return grouping >= BY_NAME;
}

/* The module's table that @grouping is made from. */
enum geryon_grouping grouping_table(enum grouping grouping);

/* Each of @totals goes into one struct group, which the caller frees. @before may be NULL. */
GPtrArray *groups_of_totals(enum grouping grouping, struct geryon_total **totals,
			    struct geryon_total **before);
void group_free(struct group *group);

/* For figures that are not the module's. What is NULL or unknown makes a process "other". */
struct geryon_total total_of_process(enum geryon_grouping table, const char *name, uint64_t uid,
				     const char *cgroup);
/* It has no figures. */
struct group *group_of_process(enum grouping grouping, const char *name, uint64_t uid,
			       const char *cgroup);
/* The same for the same group of one grouping, however it was made. The caller frees it. */
char *group_key(const struct group *group);

#endif /* GERYON_VIEW_GROUPING_H */
