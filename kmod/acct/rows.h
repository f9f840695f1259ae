/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_ROWS_H
#define GERYON_ACCT_ROWS_H

#include <linux/sched.h>

#include "acct/usage.h"

/* A thread or a process as the caller sees it: its PIDs and UID are of its namespaces. */
struct row {
	enum geryon_scope scope;
	u64 id;
	u64 start_ns;
	u32 pid;
	u32 tid;
	u32 uid;
	u32 threads;
	bool kernel_thread;
	bool predates_load;
	char name[TASK_COMM_LEN];
	struct usage usage;
};

/*
 * gy_row_get() returns -ESRCH if there is no such task, and -EAGAIN if it has no record
 * yet. gy_row_next() finds the first at or above *nr. Both take gy_ledger_lock for one row
 * and never sleep with it, so that a throttled reader does not hold up settlement.
 */
int gy_row_get(struct row *row, int nr, enum geryon_scope scope);
bool gy_row_next(struct row *row, int *nr, enum geryon_scope scope);

#endif
