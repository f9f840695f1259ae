// SPDX-License-Identifier: GPL-2.0
/*
 * Gives records to tasks that have none: those older than the module, and those
 * born while the table was full or memory was short. They count from then on.
 */
#include <linux/jiffies.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>

#include "acct/adopt.h"
#include "acct/threads.h"
#include "base/health.h"
#include "base/params.h"

#define SCAN_INTERVAL HZ

/* Two scans at once could each found a record for the same process. */
static DEFINE_MUTEX(scan_lock);
static unsigned long next_scan;
static bool untracked_seen;

static void scan(void)
{
	struct task_struct *task;
	bool has_room = true;
	struct pid *pid;
	int nr;

	mutex_lock(&scan_lock);
	/* Unlike the task list, the PID table can be left and re-entered. */
	for (nr = 1; has_room; nr++) {
		rcu_read_lock();
		pid = idr_get_next(&init_pid_ns.idr, &nr);
		task = pid_task(pid, PIDTYPE_PID);
		if (task)
			has_room = gy_thread_adopt(task, task->se.sum_exec_runtime || task->on_cpu);
		rcu_read_unlock();
		if (!pid)
			break;
		cond_resched();
	}
	next_scan = jiffies + SCAN_INTERVAL;
	mutex_unlock(&scan_lock);
}

int gy_adopt_init(void)
{
	scan();
	/* A thread born behind the scan should not have to wait. */
	next_scan = jiffies;
	return 0;
}

void gy_adopt_note_untracked(void)
{
	untracked_seen = true;
}

void gy_adopt_untracked(void)
{
	if (!untracked_seen || time_before(jiffies, next_scan) ||
	    health_read(HEALTH_THREADS) >= gy_params.max_tasks)
		return;
	untracked_seen = false;
	scan();
}
