// SPDX-License-Identifier: GPL-2.0
/*
 * The thread that does all that the probes and the timers may not. It is a thread
 * of its own, not a work item, so that the switch path can tell it from real work.
 */
#include <linux/kthread.h>

#include "acct/adopt.h"
#include "acct/folding.h"
#include "acct/threads.h"
#include "base/health.h"
#include "base/ledger.h"
#include "hw/counter_events.h"
#include "sample/sample.h"
#include "settle/external.h"
#include "settle/gather.h"
#include "settle/pay.h"
#include "settle/worker.h"
#include "window/package.h"
#include "window/window.h"

static struct task_struct *worker;

static bool has_work(void)
{
	struct package *package;

	for_each_package(package) {
		if (gy_window_take(package))
			return true;
	}
	return false;
}

static u64 billed_ns(void)
{
	return min(gy_packages_settled_ns(),
		   gy_external_model ? gy_external_books.settled_ns : U64_MAX);
}

static void settle_package(struct package *package)
{
	struct window *window = gy_window_take(package);
	struct gathered gathered;
	u64 start_ns;

	if (!window)
		return;
	start_ns = ktime_get_ns();
	gy_gather(&gathered, window);
	gy_external_settle(window, &gathered);
	health_add(HEALTH_SETTLE_NS, ktime_get_ns() - start_ns);

	mutex_lock(&gy_ledger_lock);
	start_ns = ktime_get_ns();
	gy_pay_window(package, window, &gathered);
	gy_gather_release(window);
	gy_threads_reap();
	gy_folding_make_room(billed_ns());
	health_count(HEALTH_WINDOWS);
	health_add(HEALTH_SETTLE_NS, ktime_get_ns() - start_ns);
	mutex_unlock(&gy_ledger_lock);
	gy_window_release(package);
}

/* Newer kernels let their threads run on nohz_full CPUs, and may reset a thread's affinity. */
static void keep_off_nohz_full_cpus(void)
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
		swait_event_idle_exclusive(gy_window_closed_queue,
					   has_work() || kthread_should_stop());
		if (kthread_should_stop())
			return 0;
		keep_off_nohz_full_cpus();
		for_each_package(package)
			settle_package(package);
		gy_threads_free_retired();
		gy_pools_refill();
		gy_adopt_untracked();
		gy_counters_revive();
		cond_resched();
	}
}

int gy_worker_init(void)
{
	worker = kthread_create(run_worker, NULL, "geryon");
	if (IS_ERR(worker))
		return PTR_ERR(worker);
	/* It has little to do, and on a loaded machine windows lengthen while it waits. */
	set_user_nice(worker, MIN_NICE);
	gy_sample_ignore(worker);
	wake_up_process(worker);
	return 0;
}

void gy_worker_exit(void)
{
	kthread_stop(worker);
}
