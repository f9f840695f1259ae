// SPDX-License-Identifier: GPL-2.0
/*
 * A record for every thread, found by the address of its task_struct: PIDs are
 * reused, and exec swaps them between threads.
 *
 *   fork         hashed, with the table's reference
 *   last switch  marked dead, without taking a lock, and put on the dead list
 *   reaped       unhashed by the worker, which drops the table's reference
 *   finished     its last sample is settled; its usage stays with its process
 *   retired      waits out a grace period, to be freed in bulk with others
 *
 * An address can be reused before its dead record is reaped. The newest record
 * is first in its bucket, so a search stops at the first match.
 */
#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include "acct/exits.h"
#include "acct/measurements.h"
#include "acct/threads.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"

#define TASKS_PER_BUCKET 8
#define FREED_AT_ONCE 32

/* A process and its first thread are one object, which lasts as long as the process. */
struct founding {
	struct process process;
	struct thread thread; /* last, as it is cut short */
};

static struct hlist_head *buckets __read_mostly;
static unsigned int bucket_bits __read_mostly;
static struct pool thread_pool, process_pool;

static DEFINE_RAW_SPINLOCK(table_lock);
static u64 last_id; /* table_lock */
static LLIST_HEAD(dead_threads);
static LLIST_HEAD(retired_threads);
static struct llist_node *in_grace;
static bool grace_is_running;

static struct hlist_head *bucket_of(const struct task_struct *task)
{
	return &buckets[hash_ptr(task, bucket_bits)];
}

struct thread *gy_thread_find(const struct task_struct *task)
{
	struct thread *thread;

	hlist_for_each_entry_rcu(thread, bucket_of(task), hashed, rcu_read_lock_any_held()) {
		if (thread->key == task)
			return READ_ONCE(thread->dead) ? NULL : thread;
	}
	return NULL;
}

/* The leader may have exited, or never have been tracked. */
struct process *gy_process_find(struct task_struct *task)
{
	struct thread *thread = gy_thread_find(task);
	struct task_struct *sibling;

	if (thread)
		return thread->process;
	for_each_thread(task, sibling) {
		thread = gy_thread_find(sibling);
		if (thread)
			return thread->process;
	}
	return NULL;
}

static size_t thread_size(void)
{
	return offsetof(struct thread, usage) + usage_size();
}

static size_t founding_size(void)
{
	return offsetof(struct founding, thread) + thread_size();
}

/* Records are cleared as they are freed, so that a fork need not wait for it. */
static void clear_thread(void *thread)
{
	memset64(thread, 0, thread_size() / sizeof(u64));
}

static void clear_founding(void *founding)
{
	memset64(founding, 0, founding_size() / sizeof(u64));
}

static struct thread *founder_of(struct process *process)
{
	return &container_of(process, struct founding, process)->thread;
}

static bool insert(struct thread *thread, const struct process *creator, bool is_forked)
{
	struct process *process = thread->process;
	bool founds_process = thread == founder_of(process);
	bool accepted;

	raw_spin_lock(&table_lock);
	/* Nobody adopts a task that is still being forked. */
	accepted = (is_forked || !gy_thread_find(thread->key)) &&
		   (founds_process || process->unfinished);
	if (accepted) {
		thread->id = ++last_id;
		if (founds_process) {
			process->id = thread->id;
			/* A creator that has finished has let go of its measurements. */
			process->measured =
				creator && creator->unfinished ? creator->measured : NULL;
			if (process->measured)
				refcount_inc(&process->measured->processes);
			gy_name_count_run(&process->name);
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
	struct pool *pool = process ? &thread_pool : &process_pool;
	struct thread *thread;
	void *object;

	if (health_read(HEALTH_THREADS) >= gy_params.max_tasks) {
		health_count(HEALTH_TASK_TABLE_FULL);
		return false;
	}
	object = gy_pool_take(pool);
	if (!object) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return false;
	}
	thread = process ? object : founder_of(object);
	thread->key = task;
	thread->tid = task->pid;
	thread->predates_load = predates_load;
	thread->process = process ?: object;
	refcount_set(&thread->references, 1);
	if (!process) {
		thread->process->predates_load = predates_load;
		gy_name_begin(&thread->process->name, task, creator ? &creator->name : NULL);
		INIT_LIST_HEAD(&thread->process->threads);
	}
	if (insert(thread, creator, task_state_of(task) & TASK_NEW)) {
		health_count(HEALTH_THREADS);
		if (!process)
			health_count(HEALTH_PROCESSES);
	} else {
		(process ? clear_thread : clear_founding)(object);
		gy_pool_return(pool, object);
	}
	return true;
}

void gy_thread_note_fork(struct task_struct *task, bool is_thread)
{
	struct process *creator;
	struct thread *thread;

	rcu_read_lock();
	thread = gy_thread_find(current);
	creator = thread ? thread->process : NULL;
	/* An untracked creator's threads wait to be adopted along with it. */
	if (!is_thread)
		track(task, NULL, creator ?: gy_process_find(current), false);
	else if (creator)
		track(task, creator, NULL, false);
	rcu_read_unlock();
}

/* The process's other threads take the new name at their next window. */
void gy_thread_note_rename(struct task_struct *task, const char *name)
{
	struct process *process;
	struct thread *thread;

	rcu_read_lock();
	process = gy_process_find(task);
	if (process) {
		gy_name_change(&process->name, task, name);
		thread = gy_thread_find(task);
		if (thread) {
			/* A thread that calls exec takes over its leader's id. */
			WRITE_ONCE(thread->tid, task->pid);
			atomic_inc(&thread->generation);
		}
	}
	rcu_read_unlock();
}

void gy_thread_note_death(const struct task_struct *task)
{
	struct thread *thread = gy_thread_find(task);

	if (thread && !xchg(&thread->dead, 1)) {
		atomic_inc(&thread->generation);
		llist_add(&thread->dead_link, &dead_threads);
	}
}

static bool is_dead(const struct task_struct *task)
{
	return task_state_of(task) & TASK_DEAD;
}

bool gy_thread_adopt(struct task_struct *task, bool predates_load)
{
	/* A new task is left to its fork probe, which knows who created it. */
	if (is_dead(task) || (task_state_of(task) & TASK_NEW) || gy_thread_find(task))
		return true;
	if (!track(task, gy_process_find(task), NULL, predates_load))
		return false;
	/*
	 * Pairs with the barrier in __schedule(), between setting TASK_DEAD and the
	 * probe: either the probe finds the record, or the death is seen here.
	 */
	smp_mb();
	if (is_dead(task))
		gy_thread_note_death(task);
	return true;
}

static void free_threads(struct llist_node *list)
{
	void *threads[FREED_AT_ONCE], *processes[FREED_AT_ONCE], *endings[FREED_AT_ONCE];

	while (list) {
		size_t nr_threads = 0, nr_processes = 0, nr_endings = 0;

		while (list && nr_threads + nr_processes < FREED_AT_ONCE) {
			struct thread *thread = llist_entry(list, struct thread, dead_link);
			struct process *process =
				thread->process; /* perhaps freed, if not its own */

			list = list->next;
			if (thread != founder_of(process)) {
				clear_thread(thread);
				threads[nr_threads++] = thread;
				continue;
			}
			if (process->ending)
				endings[nr_endings++] = process->ending;
			clear_founding(process);
			processes[nr_processes++] = process;
		}
		pool_return_many(&thread_pool, nr_threads, threads);
		pool_return_many(&process_pool, nr_processes, processes);
		gy_endings_free(nr_endings, endings);
		cond_resched();
	}
}

static void end_grace(struct rcu_head *unused)
{
	/* Pairs with the acquire below, so that the records are freed after their last reader. */
	smp_store_release(&grace_is_running, false);
}

void gy_threads_free_retired(void)
{
	static struct rcu_head grace;

	/* Pairs with end_grace(). */
	if (smp_load_acquire(&grace_is_running))
		return;
	free_threads(in_grace);
	in_grace = llist_del_all(&retired_threads);
	if (in_grace) {
		grace_is_running = true;
		/* A lazy one could wait ten seconds, with every exit since behind it. */
		call_rcu_hurry(&grace, end_grace);
	}
}

bool gy_process_set_ending(struct process *process, struct ending *ending)
{
	bool wanted;

	raw_spin_lock(&table_lock);
	wanted = process->unfinished && !process->ending;
	if (wanted)
		process->ending = ending;
	raw_spin_unlock(&table_lock);
	return wanted;
}

void gy_process_set_measured(struct process *process, struct measured *measured)
{
	lockdep_assert_held(&gy_ledger_lock);
	raw_spin_lock(&table_lock);
	swap(process->measured, measured);
	raw_spin_unlock(&table_lock);
	gy_measured_put(measured);
}

static void retire_unless_founder(struct thread *thread)
{
	if (thread != founder_of(thread->process))
		llist_add(&thread->dead_link, &retired_threads);
}

void gy_thread_finish(struct thread *thread)
{
	struct process *process = thread->process;
	bool was_last;

	lockdep_assert_held(&gy_ledger_lock);
	raw_spin_lock(&table_lock);
	was_last = !--process->unfinished;
	if (process->remains)
		list_del_rcu(&thread->siblings);
	raw_spin_unlock(&table_lock);

	/* Keeping the first record to finish spares every process a usage of its own. */
	if (process->remains) {
		gy_usage_add(&process->remains->usage, &thread->usage);
		retire_unless_founder(thread);
	} else {
		process->remains = thread;
	}
	health_add(HEALTH_THREADS, -1);
	if (was_last) {
		/* It has none if it was already on its way out when the module loaded. */
		if (process->ending)
			gy_exits_record(process->id, process->predates_load, process->ending,
					&process->remains->usage);
		gy_measured_put(process->measured);
		retire_unless_founder(process->remains);
		llist_add(&founder_of(process)->dead_link, &retired_threads);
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

void gy_threads_reap(void)
{
	struct thread *thread, *next;

	lockdep_assert_held(&gy_ledger_lock);
	llist_for_each_entry_safe(thread, next, llist_del_all(&dead_threads), dead_link) {
		unhash(thread);
		cond_resched();
	}
}

void gy_process_sum(const struct process *process, struct usage *sum)
{
	const struct thread *thread;

	lockdep_assert_held(&gy_ledger_lock);
	list_for_each_entry_rcu(thread, &process->threads, siblings)
		gy_usage_add(sum, &thread->usage);
}

int gy_threads_init(void)
{
	bucket_bits = order_base_2(gy_params.max_tasks / TASKS_PER_BUCKET);
	buckets = kvcalloc(BIT(bucket_bits), sizeof(*buckets), GFP_KERNEL);
	if (!buckets || gy_pool_init(&thread_pool, "geryon_thread", thread_size(), clear_thread) ||
	    gy_pool_init(&process_pool, "geryon_process", founding_size(), clear_founding)) {
		gy_threads_exit();
		return -ENOMEM;
	}
	health_add(HEALTH_BYTES_PER_THREAD, kmem_cache_size(thread_pool.cache));
	health_add(HEALTH_BYTES_PER_PROCESS,
		   kmem_cache_size(process_pool.cache) - kmem_cache_size(thread_pool.cache));
	health_add(HEALTH_TABLE_BYTES, BIT(bucket_bits) * sizeof(*buckets));
	return 0;
}

/* The probes, the worker and the samples are gone, so the table's references are the last. */
void gy_threads_exit(void)
{
	struct hlist_node *next;
	struct thread *thread;
	unsigned int i;

	mutex_lock(&gy_ledger_lock);
	for (i = 0; buckets && i < BIT(bucket_bits); i++) {
		hlist_for_each_entry_safe(thread, next, &buckets[i], hashed)
			unhash(thread);
		cond_resched();
	}
	mutex_unlock(&gy_ledger_lock);
	synchronize_rcu();
	rcu_barrier();
	free_threads(in_grace);
	free_threads(llist_del_all(&retired_threads));
	gy_pool_exit(&process_pool);
	gy_pool_exit(&thread_pool);
	kvfree(buckets);
}
