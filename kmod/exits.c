// SPDX-License-Identifier: GPL-2.0
/*
 * A ring of the latest processes to have ended. A record is written once the last of
 * the process's slices has been settled, so its figures are final. Readers keep their
 * own cursors: none can hold the ring up, and a slow one sees the sequence jump.
 */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "cgroups.h"
#include "compat/stock.h"
#include "exits.h"
#include "health.h"
#include "params.h"
#include "thread.h"

static struct stock ending_stock;

/* ledger_lock */
static struct exit_record *ring;
static u64 next_sequence = 1;

static void describe(struct ending *ending, struct task_struct *task)
{
	const struct task_struct *leader = task->group_leader;
	const struct signal_struct *signal = task->signal;
	const struct pid *pid = task_tgid(task);
	unsigned int level;

	*ending = (struct ending){
		.start_ns = leader->start_time,
		.end_ns = ktime_get_ns(),
		.cgroup_id = cgroup_id_of(task),
		.uid = task_uid(task),
		.wait_status = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code :
								   leader->exit_code,
		.kernel_thread = task->flags & PF_KTHREAD,
	};
	memcpy(ending->name, leader->comm, sizeof(ending->name) - 1);
	for (level = 0; level <= pid->level && level < EXIT_NAMESPACE_LEVELS; level++) {
		ending->pids[level].namespace = pid->numbers[level].ns->ns.inum;
		ending->pids[level].nr = pid->numbers[level].nr;
	}
}

void exits_on_process_exit(void *unused, struct task_struct *task MORE_EXIT_ARGUMENTS)
{
	struct process *process;
	struct ending *ending;

	if (atomic_read(&task->signal->live))
		return;
	rcu_read_lock();
	process = process_find(task);
	ending = process ? stock_take(&ending_stock) : NULL;
	if (ending) {
		describe(ending, task);
		/* Threads that exit together may each see that none is left. */
		if (!process_set_ending(process, ending))
			stock_return(&ending_stock, ending);
	} else if (process) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
	}
	rcu_read_unlock();
}

void exits_record(struct process *process, const struct tally *tally)
{
	struct exit_record *record = &ring[next_sequence % params.max_exits];

	/* It was already on its way out when the module loaded. */
	if (!process->ending)
		return;
	record->sequence = next_sequence;
	record->id = process->id;
	record->predates_load = process->predates_load;
	record->ending = *process->ending;
	tally_copy(&record->tally, tally);
	WRITE_ONCE(next_sequence, next_sequence + 1);
	stock_return(&ending_stock, process->ending);
}

u64 exits_oldest(void)
{
	return next_sequence > params.max_exits ? next_sequence - params.max_exits : 1;
}

u64 exits_next(void)
{
	return READ_ONCE(next_sequence);
}

const struct exit_record *exit_record_at(u64 sequence)
{
	return &ring[sequence % params.max_exits];
}

/* A namespace's number is reused, so one that began after the process did is another. */
static bool began_before(struct pid_namespace *namespace, u64 time_ns)
{
	struct task_struct *init;
	bool before;

	rcu_read_lock();
	init = pid_task(find_pid_ns(1, namespace), PIDTYPE_PID);
	before = init && init->start_time <= time_ns;
	rcu_read_unlock();
	return before;
}

pid_t exit_record_pid(const struct exit_record *record)
{
	struct pid_namespace *namespace = task_active_pid_ns(current);
	const struct ending *ending = &record->ending;
	unsigned int level = namespace->level;

	if (level && (level >= EXIT_NAMESPACE_LEVELS ||
		      ending->pids[level].namespace != namespace->ns.inum ||
		      !began_before(namespace, ending->start_ns)))
		return 0;
	return ending->pids[level].nr;
}

const struct exit_record *exit_record_find(pid_t pid)
{
	u64 sequence;

	for (sequence = next_sequence - 1; pid && sequence >= exits_oldest(); sequence--) {
		if (exit_record_pid(exit_record_at(sequence)) == pid)
			return exit_record_at(sequence);
	}
	return NULL;
}

int exits_init(void)
{
	ring = kvmalloc_array(params.max_exits, sizeof(*ring), GFP_KERNEL);
	health_add(HEALTH_TABLE_BYTES, params.max_exits * sizeof(*ring));
	if (ring && !stock_init(&ending_stock, "geryon_ending", sizeof(struct ending), NULL))
		return 0;
	kvfree(ring);
	return -ENOMEM;
}

void exits_exit(void)
{
	stock_exit(&ending_stock);
	kvfree(ring);
}
