/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_THREAD_H
#define GERYON_THREAD_H

#include <linux/list.h>
#include <linux/llist.h>
#include <linux/refcount.h>
#include <linux/sched.h>

#include "model/workload.h"
#include "names.h"
#include "tally.h"

struct ending;
struct measured;

/* A process's figures are the sum over its list of threads. */
struct process {
	u64 id;
	struct name name;
	struct measured *measured; /* table_lock and ledger_lock to change */
	struct ending *ending; /* table_lock */
	bool predates_load;
	unsigned int unfinished; /* table_lock: threads that may still be billed */
	struct list_head threads; /* table_lock to add; ledger_lock as well to remove; RCU */
	struct thread *remains; /* ledger_lock: a finished thread that sums all such */
};

struct thread {
	struct hlist_node hashed; /* table_lock; RCU */
	const struct task_struct *key; /* compared, never followed */
	int dead; /* set once, after which key may name another task */
	atomic_t generation; /* of its slots */
	bool predates_load;
	bool in_softirq; /* it was preempted in one; only its own switches touch this */
	refcount_t references; /* the table's, and one per slot */
	struct process *process;
	struct list_head siblings;
	union {
		struct llist_node buried;
		struct rcu_head rcu;
	};
	u64 id;
	pid_t tid; /* in the initial namespace */

	/* ledger_lock */
	unsigned int runner; /* in the window being settled, if it ran there */
	unsigned int claim; /* on the external model's interval, if it ran in that */
	struct tally tally; /* last: it is cut short */
};

int threads_init(void);
void threads_exit(void);

/* The caller is in an RCU read-side section, or has interrupts off. */
struct thread *thread_find(const struct task_struct *task);
struct process *process_find(struct task_struct *task);

void thread_on_fork(void *unused, struct task_struct *task, clone_flags_t clone_flags);
void thread_on_rename(void *unused, struct task_struct *task, const char *name);
void thread_on_death(const struct task_struct *task);
/* Under RCU. Returns false if there was no room or no memory. */
bool thread_adopt(struct task_struct *task, bool predates_load);

/* Under RCU. Returns false if it has one already, or is past needing one. */
bool process_set_ending(struct process *process, struct ending *ending);

/* The rest need ledger_lock. */
struct measured *process_swap_measured(struct process *process, struct measured *measured);
void thread_finish(struct thread *thread);
void threads_reap(void);
void process_sum(const struct process *process, struct tally *sum);

static inline void thread_put(struct thread *thread)
{
	if (refcount_dec_and_test(&thread->references))
		thread_finish(thread);
}

#endif
