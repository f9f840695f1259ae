// SPDX-License-Identifier: GPL-2.0
/*
 * Pays one window. model/attribution.c decides each sample's shares, and this adds them up:
 *
 *	a domain's energy -> the samples' shares -> their threads
 *	                  \                      \-> their batches -> totals and measurements
 *	                   \-> the books
 *
 * Say a window drew 1000 mJ, 600 of it static, and two threads of one service were given 300 and
 * 100. The books gain 1000 = 600 + 400, and the service's name, user and cgroup each gain 400.
 */
#include "acct/threads.h"
#include "base/ledger.h"
#include "base/params.h"
#include "hw/counters.h"
#include "settle/batches.h"
#include "settle/energy.h"
#include "settle/gather.h"
#include "settle/pay.h"
#include "settle/stream.h"
#include "window/package.h"

static __always_inline void add_time(struct usage *usage, const struct task_sample *sample,
				     const struct gathered_task *task)
{
	usage->cpu_ns += sample->cpu_ns;
	usage->interrupt_ns += task->interrupt_ns;
	usage->uncounted_ns += sample->cpu_ns - sample->counted_ns;
	counts_add(usage->counts, task->counts);
}

/* Finds each task's batch, which knows its workload, and adds its time and counts. */
static void identify_tasks(struct package *package, struct gathered *gathered)
{
	struct gathered_task *task, *end = gathered->tasks + gathered->nr_tasks;
	struct task_sample *sample = gathered->activity.samples;
	struct batch *batch = NULL; /* the last task's is most likely the next one's */

	for (task = gathered->tasks; task != end; task++, sample++) {
		struct process *process;

		if (unlikely(!task->thread)) {
			if (sample->kind == GERYON_ACTIVITY_KIND_UNTRACKED) {
				struct usage usage = { 0 };

				add_time(&usage, sample, task);
				gy_usage_add_activity(&package->activity, &usage);
			}
			continue;
		}
		process = task->thread->process;
		if (!batch || !batch_is_for(batch, &task->owner, process->measured)) {
			batch = gy_batch_for(&task->owner, process);
			cond_resched();
		}
		task->batch = batch;
		sample->program = batch->program ?: READ_ONCE(process->name.program);
		sample->cgroup = batch->cgroup;
		add_time(&task->thread->usage, sample, task);
		add_time(&batch->group.usage, sample, task);
	}
}

static void add_shares(const struct gathered *gathered)
{
	const struct gathered_task *task = gathered->tasks;
	unsigned int i, domains = gy_nr_domains;

	for_each_sample(sample, &gathered->activity) {
		struct thread *thread = task->thread;
		struct batch *batch = task++->batch;

		if (unlikely(!thread))
			continue;
		for (i = 0; i < domains; i++) {
			struct estimates shares = sample->shares[i];

			estimates_add_to_thread(&thread->usage.domains[i], &shares);
			estimates_add(&batch->group.usage.domains[i], &shares);
		}
	}
}

void gy_pay_window(struct package *package, const struct window *window, struct gathered *gathered)
{
	struct window_energy energies[GERYON_NR_DOMAINS];
	unsigned int i;

	lockdep_assert_held(&gy_ledger_lock);
	if (gathered->busy_ns > REAL_WORK_NS)
		package->last_busy_ns = window->end_ns;
	if (gathered->busy_ns)
		package->frequency_khz = gathered->frequency_khz;

	identify_tasks(package, gathered);
	if (gy_nr_domains)
		gy_attribution_begin(&package->attribution, &gy_model_settings,
				     &gathered->activity);
	for (i = 0; i < gy_nr_domains; i++) {
		struct books *books;

		energies[i] =
			(struct window_energy){ .domain = gy_domain_list[i], .domain_index = i };
		books = gy_energy_share(&energies[i], package, window, gathered);
		if (books)
			gy_books_enter(books, &energies[i].entry);
		cond_resched();
	}
	add_shares(gathered);
	gy_batches_post(energies, gathered->activity.cpu_ns, &package->activity);
	gy_stream_add_window(package, window, gathered, energies);
	WRITE_ONCE(package->settled_ns, window->end_ns);
}
