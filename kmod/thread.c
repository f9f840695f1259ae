// SPDX-License-Identifier: GPL-2.0
/*
 * A record for every thread, found by the address of its task_struct: PIDs are
 * reused, and exec swaps them between threads.
 *
 *   fork         hashed, with the table's reference
 *   last switch  marked dead, without taking a lock, and put on the graveyard
 *   reaped       unhashed by the worker, which drops the table's reference
 *   finished     its last slot is settled; its tally stays with its process
 *
 * An address can be reused before its dead record is reaped. The newest record
 * is first in its bucket, so a search stops at the first match.
 */
#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include "compat/stock.h"
#include "exits.h"
#include "health.h"
#include "measurements.h"
#include "params.h"
#include "slice.h"
#include "thread.h"

#define TASKS_PER_BUCKET 8

static struct hlist_head *buckets __read_mostly;
static unsigned int bucket_bits __read_mostly;
static struct stock thread_stock, process_stock;

static DEFINE_RAW_SPINLOCK(table_lock);
static u64 last_id; /* table_lock */
static LLIST_HEAD(graveyard);

static struct hlist_head *bucket_of(const struct task_struct *task)
{
	return &buckets[hash_ptr(task, bucket_bits)];
}

struct thread *thread_find(const struct task_struct *task)
{
	struct thread *thread;

	hlist_for_each_entry_rcu(thread, bucket_of(task), hashed, rcu_read_lock_any_held()) {
		if (thread->key == task)
			return READ_ONCE(thread->dead) ? NULL : thread;
	}
	return NULL;
}

/* The leader may have exited, or never have been tracked. */
struct process *process_find(struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	struct task_struct *sibling;

	if (thread)
		return thread->process;
	for_each_thread(task, sibling) {
		thread = thread_find(sibling);
		if (thread)
			return thread->process;
	}
	return NULL;
}

/* Records are cleared as they are freed, so that a fork need not wait for it. */
static void clear_thread(void *thread)
{
	memset64(thread, 0, (offsetof(struct thread, tally) + tally_size()) / sizeof(u64));
}

static void discard_thread(struct thread *thread)
{
	clear_thread(thread);
	stock_return(&thread_stock, thread);
}

static bool insert(struct thread *thread, struct process *process, bool founds_process,
		   const struct process *creator)
{
	bool accepted;

	raw_spin_lock(&table_lock);
	accepted = !thread_find(thread->key) && (founds_process || process->unfinished);
	if (accepted) {
		thread->id = ++last_id;
		thread->process = process;
		if (founds_process) {
			process->id = thread->id;
			/* A creator that has finished has let go of its measurements. */
			process->measured =
				creator && creator->unfinished ? creator->measured : NULL;
			if (process->measured)
				refcount_inc(&process->measured->processes);
			name_count_run(&process->name);
		}
		process->unfinished++;
		list_add_rcu(&thread->siblings, &process->threads);
		hlist_add_head_rcu(&thread->hashed, bucket_of(thread->key));
	}
	raw_spin_unlock(&table_lock);
	return accepted;
}

/* Under RCU. With no process given, the thread founds one, which takes after @creator. */
static bool track(const struct task_struct *task, struct process *process,
		  const struct process *creator, bool predates_load)
{
	struct process *founded = NULL;
	struct thread *thread;
	bool tracked = false;

	if (health_read(HEALTH_THREADS) >= params.max_tasks) {
		health_count(HEALTH_TASK_TABLE_FULL);
		return false;
	}
	thread = stock_take(&thread_stock);
	if (!process)
		process = founded = stock_take(&process_stock);
	if (!thread || !process) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
		goto discard;
	}

	thread->key = task;
	thread->tid = task->pid;
	thread->predates_load = predates_load;
	refcount_set(&thread->references, 1);
	if (founded) {
		*founded = (struct process){ .predates_load = predates_load };
		name_begin(&founded->name, task, creator ? &creator->name : NULL);
		INIT_LIST_HEAD(&founded->threads);
	}
	tracked = true;
	if (!insert(thread, process, founded, creator))
		goto discard;
	health_count(HEALTH_THREADS);
	if (founded)
		health_count(HEALTH_PROCESSES);
	return true;

discard:
	if (thread)
		discard_thread(thread);
	if (founded)
		stock_return(&process_stock, founded);
	return tracked;
}

void thread_on_fork(void *unused, struct task_struct *task, clone_flags_t clone_flags)
{
	struct process *creator;
	struct thread *thread;

	rcu_read_lock();
	thread = thread_find(current);
	creator = thread ? thread->process : NULL;
	/* An untracked creator's threads wait to be adopted along with it. */
	if (!(clone_flags & CLONE_THREAD))
		track(task, NULL, creator ?: process_find(current), false);
	else if (creator)
		track(task, creator, NULL, false);
	rcu_read_unlock();
}

/* The process's other threads take the new name at their next window. */
void thread_on_rename(void *unused, struct task_struct *task, const char *name)
{
	struct process *process;
	struct thread *thread;

	if (!thread_group_leader(task))
		return;
	rcu_read_lock();
	process = process_find(task);
	if (process) {
		name_change(&process->name, task, name);
		thread = thread_find(task);
		if (thread) {
			/* A thread that calls exec takes over its leader's id. */
			WRITE_ONCE(thread->tid, task->pid);
			atomic_inc(&thread->generation);
		}
	}
	rcu_read_unlock();
	if (task == current)
		slice_split();
}

void thread_on_death(const struct task_struct *task)
{
	struct thread *thread = thread_find(task);

	if (thread && !xchg(&thread->dead, 1)) {
		atomic_inc(&thread->generation);
		llist_add(&thread->buried, &graveyard);
	}
}

static bool is_dead(const struct task_struct *task)
{
	return task_state_of(task) & TASK_DEAD;
}

bool thread_adopt(struct task_struct *task, bool predates_load)
{
	/* A new task is left to its fork probe, which knows who created it. */
	if (is_dead(task) || (task_state_of(task) & TASK_NEW) || thread_find(task))
		return true;
	if (!track(task, process_find(task), NULL, predates_load))
		return false;
	/*
	 * Pairs with the barrier in __schedule(), between setting TASK_DEAD and the
	 * probe: either the probe finds the record, or the death is seen here.
	 */
	smp_mb();
	if (is_dead(task))
		thread_on_death(task);
	return true;
}

static void free_thread(struct rcu_head *rcu)
{
	discard_thread(container_of(rcu, struct thread, rcu));
}

static void free_process(struct rcu_head *rcu)
{
	stock_return(&process_stock, container_of(rcu, struct thread, rcu)->process);
	free_thread(rcu);
}

bool process_set_ending(struct process *process, struct ending *ending)
{
	bool wanted;

	raw_spin_lock(&table_lock);
	wanted = process->unfinished && !process->ending;
	if (wanted)
		process->ending = ending;
	raw_spin_unlock(&table_lock);
	return wanted;
}

struct measured *process_swap_measured(struct process *process, struct measured *measured)
{
	raw_spin_lock(&table_lock);
	swap(process->measured, measured);
	raw_spin_unlock(&table_lock);
	return measured;
}

void thread_finish(struct thread *thread)
{
	struct process *process = thread->process;
	bool was_last;

	raw_spin_lock(&table_lock);
	was_last = !--process->unfinished;
	if (process->remains)
		list_del_rcu(&thread->siblings);
	raw_spin_unlock(&table_lock);

	/* Keeping the first record to finish spares every process a tally of its own. */
	if (process->remains) {
		tally_add(&process->remains->tally, &thread->tally);
		call_rcu(&thread->rcu, free_thread);
	} else {
		process->remains = thread;
	}
	health_add(HEALTH_THREADS, -1);
	if (was_last) {
		exits_record(process, &process->remains->tally);
		measured_put(process->measured);
		call_rcu(&process->remains->rcu, free_process);
		health_add(HEALTH_PROCESSES, -1);
	}
}

static void unhash(struct thread *thread)
{
	raw_spin_lock(&table_lock);
	hlist_del_rcu(&thread->hashed);
	raw_spin_unlock(&table_lock);
	thread_put(thread);
}

void threads_reap(void)
{
	struct thread *thread, *next;

	llist_for_each_entry_safe(thread, next, llist_del_all(&graveyard), buried) {
		unhash(thread);
		cond_resched();
	}
}

void process_sum(const struct process *process, struct tally *sum)
{
	const struct thread *thread;

	list_for_each_entry_rcu(thread, &process->threads, siblings)
		tally_add(sum, &thread->tally);
}

int threads_init(void)
{
	size_t thread_size = offsetof(struct thread, tally) + tally_size();

	bucket_bits = order_base_2(params.max_tasks / TASKS_PER_BUCKET);
	buckets = kvcalloc(BIT(bucket_bits), sizeof(*buckets), GFP_KERNEL);
	if (!buckets || stock_init(&thread_stock, "geryon_thread", thread_size, clear_thread) ||
	    stock_init(&process_stock, "geryon_process", sizeof(struct process), NULL)) {
		threads_exit();
		return -ENOMEM;
	}
	health_add(HEALTH_BYTES_PER_THREAD, kmem_cache_size(thread_stock.cache));
	health_add(HEALTH_BYTES_PER_PROCESS, kmem_cache_size(process_stock.cache));
	health_add(HEALTH_TABLE_BYTES, BIT(bucket_bits) * sizeof(*buckets));
	return 0;
}

/* The probes, the worker and the slots are gone, so the table's references are the last. */
void threads_exit(void)
{
	struct hlist_node *next;
	struct thread *thread;
	unsigned int i;

	for (i = 0; buckets && i < BIT(bucket_bits); i++) {
		hlist_for_each_entry_safe(thread, next, &buckets[i], hashed)
			unhash(thread);
		cond_resched();
	}
	rcu_barrier();
	stock_exit(&process_stock);
	stock_exit(&thread_stock);
	kvfree(buckets);
}
