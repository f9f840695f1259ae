// SPDX-License-Identifier: GPL-2.0
/*
 * The switch path. Each CPU adds the time and the counts since its last switch to
 * the outgoing task's slot on its own sheet. It allocates nothing, divides nothing
 * and, but for a task's first slice of a window, writes nothing that other cores do.
 */
#include <linux/cred.h>
#include <linux/sched/clock.h>

#include "cgroups.h"
#include "rapl.h"
#include "recorder.h"
#include "slice.h"
#include "thread.h"

#define MAX_SKEW_NS (100 * NSEC_PER_MSEC)

DEFINE_PER_CPU_ALIGNED(struct recorder, recorders);
static const s64 no_sibling;
static const struct task_struct *ignored_task __read_mostly;

static void set_busy_clock(struct recorder *recorder, u64 busy_ns)
{
	WRITE_ONCE(recorder->busy_clock,
		   recorder->busy ? (busy_ns - recorder->since_ns) << 1 | 1 : busy_ns << 1);
}

/*
 * A small step back is skew: the last stamp was taken from another CPU. A large one
 * is a guest that woke on another host, and the clock will not catch up for days.
 */
static noinline void follow_clock_back(struct recorder *recorder, u64 now_ns)
{
	u64 busy_ns = busy_ns_at(&recorder->busy_clock, recorder->since_ns);

	if (recorder->since_ns - now_ns < MAX_SKEW_NS)
		return;
	recorder->since_ns = now_ns;
	set_busy_clock(recorder, busy_ns);
}

static __always_inline void charge_time(struct recorder *recorder, u64 now_ns)
{
	u64 sibling_busy_ns = busy_ns_at(recorder->sibling_clock, now_ns);
	s64 slice_ns = now_ns - recorder->since_ns;
	struct slot *slot = recorder->running;

	if (unlikely(slice_ns < 0)) {
		follow_clock_back(recorder, now_ns);
		return;
	}
	slot->cpu_ns += slice_ns;
	slot->shared_ns += sibling_busy_ns - recorder->sibling_busy_ns;
	recorder->since_ns = now_ns;
	recorder->sibling_busy_ns = sibling_busy_ns;
}

static __always_inline void charge_counts(struct recorder *recorder)
{
	struct counter *counter = recorder->counters;
	u64 *sum = recorder->running->counts;

	for (; counter != recorder->counters_end; counter++, sum++) {
		if (unlikely(!counter_read(counter, sum)))
			recorder->open->outage = true;
	}
}

/* Where the task's slot is, or would go. */
static __always_inline struct slot **index_entry(struct sheet *sheet,
						 const struct task_struct *task)
{
	unsigned int i = hash_ptr(task, 16) & sheet_index_mask;

	while (sheet->index[i] && unlikely(sheet->index[i]->key != task))
		i = (i + 1) & sheet_index_mask;
	return &sheet->index[i];
}

static struct slot *add_slot(struct sheet *sheet, struct slot **entry, struct thread *thread,
			     const struct task_struct *task)
{
	const struct cred *credentials = rcu_dereference_sched(task->real_cred);
	struct slot *slot = &sheet->slots[sheet->used++];

	slot->key = task;
	slot->thread = thread;
	slot->cgroups = rcu_access_pointer(task->cgroups);
	slot->credentials = credentials;
	slot->generation = atomic_read_acquire(&thread->generation);
	slot->cpu_ns = slot->shared_ns = slot->interrupt_ns = slot->shifted_ns = 0;
	memset(slot->counts, 0, sizeof(slot->counts));
	slot->owner.name_id = READ_ONCE(thread->process->name.total_id);
	slot->owner.cgroup_id = cgroup_id_of(task);
	slot->owner.uid = __kuid_val(credentials->uid);
	slot->indexed_at = entry;
	*entry = slot;
	return slot;
}

static noinline struct slot *first_slot(struct recorder *recorder, struct slot **entry,
					const struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	struct sheet *sheet = recorder->open;

	/* A task must not fill the sheet by changing its name: from here on, that waits a window. */
	if (sheet->used > sheet_slots / 2 && *entry && (*entry)->thread == thread)
		return *entry;
	sheet->unknown.key = task;
	if (sheet->used == sheet_slots) {
		sheet->overflows++;
		return &sheet->unknown;
	}
	if (!thread || !refcount_inc_not_zero(&thread->references)) {
		sheet->saw_stray = true;
		return &sheet->unknown;
	}
	if (sheet->used == sheet_filling_mark())
		nudge(recorder);
	return add_slot(sheet, entry, thread, task);
}

static __always_inline struct slot *slot_for(struct recorder *recorder,
					     const struct task_struct *task)
{
	struct slot **entry = index_entry(recorder->open, task);
	struct slot *slot = *entry;

	/* A new generation is a new name, or a death: the address alone can match another task. */
	if (likely(slot && slot->generation == atomic_read(&slot->thread->generation) &&
		   slot->cgroups == rcu_access_pointer(task->cgroups) &&
		   slot->credentials == rcu_access_pointer(task->real_cred)))
		return slot;
	return first_slot(recorder, entry, task);
}

static __always_inline void mark_busy(struct recorder *recorder, bool busy)
{
	u64 busy_ns = busy_ns_at(&recorder->busy_clock, recorder->since_ns);

	recorder->busy = busy;
	set_busy_clock(recorder, busy_ns);
}

static noinline void set_busy(struct recorder *recorder, bool busy)
{
	mark_busy(recorder, busy);
	if (recorder->reads_core_energy)
		core_energy_read(&recorder->open->core_energy, recorder->since_ns, busy);
	if (recorder->watched)
		nudge(recorder);
}

static __always_inline void switch_to_task(struct recorder *recorder,
					   const struct task_struct *task)
{
	if (is_idle_task(task)) {
		recorder->running = &recorder->open->idle;
	} else {
		recorder->running = slot_for(recorder, task);
		if (likely(task != ignored_task)) {
			/* The tick after each window must not keep the next from being empty. */
			if (!recorder->busy && !stands_in_for_the_tick(task))
				set_busy(recorder, true);
			return;
		}
	}
	if (recorder->busy)
		set_busy(recorder, false);
}

/* A soft interrupt that is preempted goes off the CPU with the task that runs it. */
static __always_inline void pause_softirq(struct recorder *recorder, u64 now_ns)
{
	if (!SOFTIRQS_ARE_PREEMPTIBLE || !recorder->interrupt_depth)
		return;
	charge_interrupt(recorder, now_ns);
	if (recorder->running->thread)
		recorder->running->thread->in_softirq = true;
	recorder->interrupt_depth = 0;
	end_interrupt(recorder);
}

static __always_inline void resume_softirq(struct recorder *recorder,
					   const struct task_struct *task, u64 now_ns)
{
	struct thread *thread;

	if (!SOFTIRQS_ARE_PREEMPTIBLE)
		return;
	/* Not by its slot: with the sheet full it has none, and would keep the mark for later. */
	thread = thread_find(task);
	if (!thread || !thread->in_softirq)
		return;
	thread->in_softirq = false;
	recorder->interrupt_depth = 1;
	WRITE_ONCE(recorder->interrupted_at_ns, now_ns);
}

void slice_on_switch(void *unused, bool preempt, struct task_struct *prev,
		     struct task_struct *next MORE_SWITCH_ARGUMENTS)
{
	struct recorder *recorder = this_cpu_ptr(&recorders);

	if (unlikely(task_state_of(prev) & TASK_DEAD))
		thread_on_death(prev);

	raw_spin_lock(&recorder->lock);
	if (likely(recorder->running)) {
		u64 now_ns = local_clock();

		pause_softirq(recorder, now_ns);
		charge_time(recorder, now_ns);
		charge_counts(recorder);
		switch_to_task(recorder, next);
		resume_softirq(recorder, next, now_ns);
	}
	raw_spin_unlock(&recorder->lock);
}

void recorder_charge(struct recorder *recorder, u64 now_ns, bool is_local)
{
	charge_interrupt(recorder, now_ns);
	charge_time(recorder, now_ns);
	if (!is_local)
		return;
	charge_counts(recorder);
	if (recorder->reads_core_energy)
		core_energy_read(&recorder->open->core_energy, now_ns, !recorder->busy);
}

/* With the lock held the running task cannot switch out, let alone be freed. */
void recorder_carry_over(struct recorder *recorder)
{
	if (recorder->running == &recorder->closed->idle)
		recorder->running = &recorder->open->idle;
	else
		recorder->running = slot_for(recorder, recorder->running->key);
}

void slice_split(void)
{
	struct recorder *recorder;
	unsigned long flags;

	local_irq_save(flags);
	recorder = this_cpu_ptr(&recorders);
	raw_spin_lock(&recorder->lock);
	if (recorder->running) {
		recorder_charge(recorder, local_clock(), true);
		switch_to_task(recorder, current);
	}
	raw_spin_unlock(&recorder->lock);
	local_irq_restore(flags);
}

bool slice_is_busy(unsigned int cpu)
{
	return READ_ONCE(per_cpu(recorders, cpu).busy);
}

bool slice_watch(unsigned int cpu, bool watched)
{
	struct recorder *recorder = per_cpu_ptr(&recorders, cpu);
	bool busy;

	raw_spin_lock(&recorder->lock);
	recorder->watched = watched;
	busy = recorder->busy;
	raw_spin_unlock(&recorder->lock);
	return busy;
}

void slice_use_counters(struct perf_event **events)
{
	struct recorder *recorder = this_cpu_ptr(&recorders);
	unsigned int i, count = events ? nr_counters : 0;
	u64 before_now = 0;

	raw_spin_lock_irq(&recorder->lock);
	for (i = 0; i < count; i++) {
		recorder->counters[i].event = events[i];
		counter_read(&recorder->counters[i], &before_now);
	}
	recorder->counters_end = &recorder->counters[count];
	/* The open sheet is whole only if it began just now. */
	recorder->open->counted = count && recorder->open->used <= 1;
	raw_spin_unlock_irq(&recorder->lock);
}

void slice_pair_siblings(unsigned int cpu, unsigned int sibling)
{
	struct recorder *recorder = per_cpu_ptr(&recorders, cpu);

	raw_spin_lock_irq(&recorder->lock);
	recorder->sibling_clock = &per_cpu(recorders, sibling).busy_clock;
	recorder->sibling_busy_ns = busy_ns_at(recorder->sibling_clock, cpu_clock(cpu));
	raw_spin_unlock_irq(&recorder->lock);
}

void slice_ignore(const struct task_struct *worker)
{
	ignored_task = worker;
}

void slice_start(struct irq_work *nudge)
{
	struct recorder *recorder = this_cpu_ptr(&recorders);

	raw_spin_lock_irq(&recorder->lock);
	if (!recorder->running) {
		recorder->nudge = nudge;
		recorder->reads_core_energy = rapl_counts_per_core();
		recorder->since_ns = local_clock();
		switch_to_task(recorder, current);
	}
	raw_spin_unlock_irq(&recorder->lock);
}

void slice_note_death(unsigned int cpu)
{
	struct recorder *recorder = per_cpu_ptr(&recorders, cpu);

	raw_spin_lock_irq(&recorder->lock);
	if (recorder->running) {
		recorder_charge(recorder, cpu_clock(cpu), false);
		recorder->running = &recorder->open->idle;
		mark_busy(recorder, false);
	}
	raw_spin_unlock_irq(&recorder->lock);
}

int slices_init(void)
{
	struct recorder *recorder;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		recorder = per_cpu_ptr(&recorders, cpu);
		raw_spin_lock_init(&recorder->lock);
		recorder->sibling_clock = &no_sibling;
		recorder->counters_end = recorder->counters;
	}
	return 0;
}
