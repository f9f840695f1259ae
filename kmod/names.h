/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_NAMES_H
#define GERYON_NAMES_H

#include <linux/sched.h>

#include "totals.h"

/* A process's name, which is its leader's. It is read and written without a lock. */
struct name {
	u64 total_id; /* zero if it got no row; the row may be gone */
	u64 program;
	char text[TASK_COMM_LEN];
};

/* These run under RCU. @creators may be NULL. */
void name_begin(struct name *name, const char *text, const struct name *creators, uid_t uid);
void name_count_run(const struct name *name);
void name_change(struct name *name, const char *text, uid_t uid);

/* Under RCU or ledger_lock. Gives the "other" row if the name's is gone. */
static inline struct total *total_of_name(u64 id)
{
	struct total_table *table = &total_tables[GERYON_GROUPING_NAME];

	return total_by_id(table, id) ?: table->other;
}

/* These two need ledger_lock. */
struct total *name_find_again(struct name *name, uid_t uid);

/* The row for work that a process did under the name whose row was @id. */
static inline struct total *name_total(struct name *name, u64 id, uid_t uid)
{
	return total_by_id(&total_tables[GERYON_GROUPING_NAME], id) ?: name_find_again(name, uid);
}

#endif
