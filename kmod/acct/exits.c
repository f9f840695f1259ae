// SPDX-License-Identifier: GPL-2.0
/*
 * A ring of the latest processes to have ended. A record is written once the last of
 * the process's slices has been settled, so its figures are final. Readers keep their
 * own cursors: none can hold the ring up, and a slow one sees the sequence jump.
 */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "acct/cgroups.h"
#include "acct/exits.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"
#include "base/pool.h"

static struct pool ending_pool;

static struct exit_record *ring;
static u64 next_sequence = 1;

struct ending *gy_ending_new(struct task_struct *task)
{
	struct ending *ending = gy_pool_take(&ending_pool);
	const struct task_struct *leader = task->group_leader;
	const struct signal_struct *signal = task->signal;
	const struct pid *pid = task_tgid(task);
	unsigned int level;

	if (!ending) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return NULL;
	}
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
	return ending;
}

void gy_ending_free(struct ending *ending)
{
	gy_pool_return(&ending_pool, ending);
}

void gy_endings_free(size_t count, void **endings)
{
	pool_return_many(&ending_pool, count, endings);
}

void gy_exits_record(u64 id, bool predates_load, const struct ending *ending,
		     const struct usage *usage)
{
	struct exit_record *record = &ring[next_sequence % gy_params.max_exits];

	lockdep_assert_held(&gy_ledger_lock);
	record->sequence = next_sequence;
	record->id = id;
	record->predates_load = predates_load;
	record->ending = *ending;
	gy_usage_copy(&record->usage, usage);
	WRITE_ONCE(next_sequence, next_sequence + 1);
}

u64 gy_exits_oldest(void)
{
	lockdep_assert_held(&gy_ledger_lock);
	return next_sequence > gy_params.max_exits ? next_sequence - gy_params.max_exits : 1;
}

u64 gy_exits_next(void)
{
	return READ_ONCE(next_sequence);
}

const struct exit_record *gy_exit_record_at(u64 sequence)
{
	lockdep_assert_held(&gy_ledger_lock);
	return &ring[sequence % gy_params.max_exits];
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

pid_t gy_exit_record_pid(const struct exit_record *record)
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

const struct exit_record *gy_exit_record_find(pid_t pid)
{
	u64 sequence;

	for (sequence = next_sequence - 1; pid && sequence >= gy_exits_oldest(); sequence--) {
		if (gy_exit_record_pid(gy_exit_record_at(sequence)) == pid)
			return gy_exit_record_at(sequence);
	}
	return NULL;
}

int gy_exits_init(void)
{
	ring = kvmalloc_array(gy_params.max_exits, sizeof(*ring), GFP_KERNEL);
	health_add(HEALTH_TABLE_BYTES, gy_params.max_exits * sizeof(*ring));
	if (ring &&
	    !gy_pool_init(&ending_pool, "geryon_ending", sizeof(struct ending), pool_leave_as_is))
		return 0;
	kvfree(ring);
	return -ENOMEM;
}

void gy_exits_exit(void)
{
	gy_pool_exit(&ending_pool);
	kvfree(ring);
}
