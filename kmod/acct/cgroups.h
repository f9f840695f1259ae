/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_CGROUPS_H
#define GERYON_ACCT_CGROUPS_H

#include <linux/cgroup.h>

#define CGROUP_PATH_BYTES 2048

struct total;

/* Under RCU, or with interrupts off. */
static inline u64 cgroup_id_of(const struct task_struct *task)
{
	return cgroup_id(rcu_dereference_check(task->cgroups, rcu_read_lock_any_held())->dfl_cgrp);
}

int gy_cgroups_init(void);
void gy_cgroups_exit(void);

void gy_cgroups_note_made(struct cgroup *cgroup);
void gy_cgroups_note_removed(struct cgroup *cgroup);

/* Under RCU or gy_ledger_lock. NULL if the cgroup has no row. */
struct total *gy_cgroup_find_total(u64 id);
/* Gives an ancestor's row, or "other", if it must. */
struct total *gy_total_of_cgroup(u64 id, uid_t maker);
/* @buffer holds CGROUP_PATH_BYTES. */
const char *gy_cgroup_total_path(const struct total *total, char *buffer);

#endif
