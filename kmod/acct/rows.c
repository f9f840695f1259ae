// SPDX-License-Identifier: GPL-2.0
/*
 * Joins the kernel's idea of who a task is to Geryon's of what it used. Going by
 * the caller's PID table makes namespaces, and resuming a listing, come for free.
 */
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "acct/rows.h"
#include "acct/threads.h"
#include "base/ledger.h"

static bool fill_figures(struct row *row, struct task_struct *task)
{
	const struct process *process;
	const struct thread *thread;

	memset(&row->usage, 0, usage_size());
	if (row->scope == GERYON_SCOPE_THREAD) {
		thread = gy_thread_find(task);
		if (!thread)
			return false;
		row->id = thread->id;
		row->predates_load = thread->predates_load;
		gy_usage_add(&row->usage, &thread->usage);
	} else {
		process = gy_process_find(task);
		if (!process)
			return false;
		row->id = process->id;
		row->predates_load = process->predates_load;
		gy_process_sum(process, &row->usage);
	}
	return true;
}

/* Under RCU. */
static int fill(struct row *row, struct task_struct *task, enum geryon_scope scope)
{
	struct pid_namespace *namespace = task_active_pid_ns(current);

	if (!task)
		return -ESRCH;
	row->scope = scope;
	row->pid = task_tgid_nr_ns(task, namespace);
	row->tid = task_pid_nr_ns(task, namespace);
	if (!row->pid || !row->tid)
		return -ESRCH;
	if (!fill_figures(row, task))
		return task->flags & PF_EXITING ? -ESRCH : -EAGAIN;

	row->uid = from_kuid_munged(current_user_ns(), task_uid(task));
	row->start_ns = task->start_time;
	row->threads = get_nr_threads(task);
	row->kernel_thread = task->flags & PF_KTHREAD;
	get_task_comm(row->name, task);
	return 0;
}

int gy_row_get(struct row *row, int nr, enum geryon_scope scope)
{
	struct task_struct *task;
	int error;

	mutex_lock(&gy_ledger_lock);
	rcu_read_lock();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	if (task && scope == GERYON_SCOPE_PROCESS)
		task = pid_task(find_vpid(task_tgid_vnr(task)), PIDTYPE_TGID);
	error = fill(row, task, scope);
	rcu_read_unlock();
	mutex_unlock(&gy_ledger_lock);
	return error;
}

bool gy_row_next(struct row *row, int *nr, enum geryon_scope scope)
{
	enum pid_type type = scope == GERYON_SCOPE_THREAD ? PIDTYPE_PID : PIDTYPE_TGID;
	struct pid *pid;
	bool found;

	for (;; ++*nr) {
		cond_resched();
		mutex_lock(&gy_ledger_lock);
		rcu_read_lock();
		pid = idr_get_next(&task_active_pid_ns(current)->idr, nr);
		found = !fill(row, pid_task(pid, type), scope);
		rcu_read_unlock();
		mutex_unlock(&gy_ledger_lock);
		if (found || !pid)
			return found;
	}
}
