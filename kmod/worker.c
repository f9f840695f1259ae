// SPDX-License-Identifier: GPL-2.0
/*
 * The thread that does all that the probes and the timers may not. It is a thread
 * of its own, not a work item, so that the switch path can tell it from real work.
 */
#include <linux/kthread.h>
#include <linux/sched/clock.h>

#include "adopt.h"
#include "compat/stock.h"
#include "counters.h"
#include "external.h"
#include "folding.h"
#include "health.h"
#include "package.h"
#include "settle.h"
#include "slice.h"
#include "thread.h"
#include "worker.h"

static struct task_struct *worker;

static bool has_work(void)
{
	struct package *package;

	for_each_package(package) {
		if (window_take(package))
			return true;
	}
	return false;
}

static u64 billed_ns(void)
{
	return min(packages_settled_ns(), external_model ? external_books.settled_ns : U64_MAX);
}

static void settle_package(struct package *package)
{
	struct window *window = window_take(package);
	u64 start_ns;

	if (!window)
		return;
	external_settle(window);
	mutex_lock(&ledger_lock);
	start_ns = ktime_get_ns();
	settle(package, window);
	threads_reap();
	folding_make_room(billed_ns());
	health_add(HEALTH_SETTLE_NS, ktime_get_ns() - start_ns);
	mutex_unlock(&ledger_lock);
	window_release(package);
}

/* Newer kernels let their threads run on nohz_full CPUs, and may reset a thread's affinity. */
static void keep_off_undisturbed_cpus(void)
{
	const struct cpumask *housekeepers = housekeeping_cpumask(HK_TYPE_TICK);
	static struct cpumask allowed;

	if (!cpumask_subset(current->cpus_ptr, housekeepers) &&
	    cpumask_and(&allowed, current->cpus_ptr, housekeepers))
		set_cpus_allowed_ptr(current, &allowed);
}

static int run_worker(void *unused)
{
	struct package *package;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!has_work()) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);

		keep_off_undisturbed_cpus();
		for_each_package(package)
			settle_package(package);
		stocks_refill();
		adopt_strays();
		counters_revive();
		cond_resched();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

void worker_wake(void)
{
	wake_up_process(worker);
}

int worker_init(void)
{
	worker = kthread_create(run_worker, NULL, "geryon");
	if (IS_ERR(worker))
		return PTR_ERR(worker);
	/* It has little to do, and on a loaded machine windows lengthen while it waits. */
	set_user_nice(worker, MIN_NICE);
	slice_ignore(worker);
	wake_up_process(worker);
	return 0;
}

void worker_exit(void)
{
	kthread_stop(worker);
}
