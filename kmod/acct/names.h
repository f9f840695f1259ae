/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_NAMES_H
#define GERYON_ACCT_NAMES_H

#include <linux/sched.h>

#include "acct/totals.h"

/* A process's name, which is its leader's. It is read and written without a lock. */
struct name {
	u64 total_id; /* zero if it got no row; the row may be gone */
	u64 program;
	uid_t maker; /* as of its last change */
	char text[TASK_COMM_LEN];
};

/* These run under RCU. @creators may be NULL. */
void gy_name_begin(struct name *name, const struct task_struct *task, const struct name *creators);
void gy_name_count_run(const struct name *name);
void gy_name_change(struct name *name, const struct task_struct *task, const char *text);

/* Under RCU or gy_ledger_lock. Gives the "other" row if the name's is gone. */
static inline struct total *total_of_name(u64 id)
{
	struct total_table *table = &gy_total_tables[GERYON_GROUPING_NAME];

	return total_by_id(table, id) ?: table->other;
}

struct total *gy_name_find_again(struct name *name);

/* The row for work that a process did under the name whose row was @id. */
static inline struct total *name_total(struct name *name, u64 id)
{
	return total_by_id(&gy_total_tables[GERYON_GROUPING_NAME], id) ?: gy_name_find_again(name);
}

#endif
