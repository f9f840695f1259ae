/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_CGROUPS_H
#define GERYON_CGROUPS_H

#include <linux/cgroup.h>

#define CGROUP_PATH_BYTES 2048

struct total;

/* Under RCU, or with interrupts off. */
static inline u64 cgroup_id_of(const struct task_struct *task)
{
	return cgroup_id(rcu_dereference_check(task->cgroups, rcu_read_lock_any_held())->dfl_cgrp);
}

int cgroups_init(void);
void cgroups_exit(void);

void cgroups_on_mkdir(void *unused, struct cgroup *cgroup, const char *path);
void cgroups_on_rmdir(void *unused, struct cgroup *cgroup, const char *path);
void cgroups_on_attach(void *unused, struct cgroup *cgroup, const char *path,
		       struct task_struct *task, bool whole_group);

/* Under RCU or ledger_lock. NULL if the cgroup has no row. */
struct total *cgroup_find_total(u64 id);

/* The rest need ledger_lock. This gives an ancestor's row, or "other", if it must. */
struct total *total_of_cgroup(u64 id, uid_t maker);
/* @buffer holds CGROUP_PATH_BYTES. */
const char *cgroup_total_path(const struct total *total, char *buffer);

#endif
