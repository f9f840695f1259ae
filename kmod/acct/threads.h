/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_THREADS_H
#define GERYON_ACCT_THREADS_H

#include <linux/list.h>
#include <linux/llist.h>
#include <linux/refcount.h>
#include <linux/sched.h>

#include "acct/names.h"

struct ending;
struct measured;

/* A process's figures are the sum over its list of threads. */
struct process {
	u64 id;
	struct name name;
	struct measured *measured; /* table_lock and gy_ledger_lock to change */
	struct ending *ending; /* table_lock */
	bool predates_load;
	unsigned int unfinished; /* table_lock: threads that may still be billed */
	struct list_head threads; /* table_lock to add; gy_ledger_lock as well to remove; RCU */
	struct thread *remains; /* gy_ledger_lock: a finished thread that sums all such */
};

struct thread {
	struct hlist_node hashed; /* table_lock; RCU */
	const struct task_struct *key; /* compared, never followed */
	int dead; /* set once, after which key may name another task */
	atomic_t generation; /* of its per-CPU samples */
	bool predates_load;
	bool in_softirq; /* it was preempted in one; only its own switches touch this */
	refcount_t references; /* the table's, each per-CPU sample's and a pending usage's */
	struct process *process;
	struct list_head siblings;
	struct llist_node dead_link; /* in the dead list, and then among the retired */
	u64 id;
	pid_t tid; /* in the initial namespace */

	unsigned int sample; /* gather.c's: its place in this window, if it ran there */
	unsigned int pending; /* external.c's: its place among the pending usages, if it has one */
	struct usage usage; /* gy_ledger_lock; last, as it is cut short */
};

int gy_threads_init(void);
void gy_threads_exit(void);

/* The caller is in an RCU read-side section, or has interrupts off. */
struct thread *gy_thread_find(const struct task_struct *task);
struct process *gy_process_find(struct task_struct *task);

/* Of a task that the caller has just made. */
void gy_thread_note_fork(struct task_struct *task, bool is_thread);
void gy_thread_note_rename(struct task_struct *task, const char *name);
void gy_thread_note_death(const struct task_struct *task);
/* Under RCU. Returns false if there was no room or no memory. */
bool gy_thread_adopt(struct task_struct *task, bool predates_load);
/* Under RCU. Returns false if it has one already, or is past needing one. */
bool gy_process_set_ending(struct process *process, struct ending *ending);

/* Drops its reference to the list that it had. */
void gy_process_set_measured(struct process *process, struct measured *measured);
void gy_thread_finish(struct thread *thread);
void gy_threads_reap(void);
/* For the worker alone. */
void gy_threads_free_retired(void);
void gy_process_sum(const struct process *process, struct usage *sum);

static inline void thread_put(struct thread *thread)
{
	if (refcount_dec_and_test(&thread->references))
		gy_thread_finish(thread);
}

#endif
