// SPDX-License-Identifier: GPL-2.0
/*
 * The switch path. Each CPU adds the time and the counts since its last switch to
 * the outgoing task's slot on its own sheet. It allocates nothing, divides nothing
 * and, but for a task's first slice of a window, writes nothing that other cores do.
 */
#include <linux/hash.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "counters.h"
#include "health.h"
#include "params.h"
#include "slice.h"
#include "thread.h"

#define SLOTS_PER_MS 32
#define MIN_SLOTS 512U
#define MAX_SLOTS 16384U
#define MAX_SKEW_NS (100 * NSEC_PER_MSEC)

struct recorder {
	/* Another CPU takes it only to turn the sheet, once a window. */
	raw_spinlock_t lock;
	bool busy;
	bool watched;
	bool reads_core_energy;
	struct slot *running;
	struct sheet *open;
	u64 since_ns;
	const s64 *sibling_clock;
	u64 sibling_busy_ns;
	struct counter *counters_end;
	struct counter counters[GERYON_MAX_COUNTERS];

	/*
	 * Busy time so far, in one word that the sibling can read without a lock.
	 * The lowest bit says that the CPU is busy, and that the clock is to be added.
	 */
	s64 busy_clock;
	u64 busy_at_turn_ns;
	struct sheet *closed;
	struct irq_work *nudge;
};

static DEFINE_PER_CPU_ALIGNED(struct recorder, recorders);
static const s64 no_sibling;

static const struct task_struct *ignored_task __read_mostly;
static unsigned int nr_slots __read_mostly;
static unsigned int index_mask __read_mostly; /* the index is never over half full */

static __always_inline u64 busy_ns_at(const s64 *busy_clock, u64 now_ns)
{
	s64 clock = READ_ONCE(*busy_clock);

	return (clock >> 1) + (clock & 1 ? now_ns : 0);
}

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

static void nudge(struct recorder *recorder)
{
	if (recorder->nudge)
		irq_work_queue(recorder->nudge);
}

static unsigned int filling_mark(void)
{
	return nr_slots - nr_slots / 4;
}

/* Where the task's slot is, or would go. */
static __always_inline struct slot **index_entry(struct sheet *sheet,
						 const struct task_struct *task)
{
	unsigned int i = hash_ptr(task, 16) & index_mask;

	while (sheet->index[i] && unlikely(sheet->index[i]->key != task))
		i = (i + 1) & index_mask;
	return &sheet->index[i];
}

static struct slot *add_slot(struct sheet *sheet, struct slot **entry, struct thread *thread)
{
	struct slot *slot = &sheet->slots[sheet->used++];

	*slot = (struct slot){ .key = thread->key, .thread = thread, .indexed_at = entry };
	*entry = slot;
	return slot;
}

static noinline struct slot *first_slot(struct recorder *recorder, struct slot **entry,
					const struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	struct sheet *sheet = recorder->open;

	sheet->unknown.key = task;
	if (sheet->used == nr_slots) {
		sheet->overflows++;
		return &sheet->unknown;
	}
	if (!thread || !refcount_inc_not_zero(&thread->references)) {
		sheet->saw_stray = true;
		return &sheet->unknown;
	}
	if (sheet->used == filling_mark())
		nudge(recorder);
	return add_slot(sheet, entry, thread);
}

static __always_inline struct slot *slot_for(struct recorder *recorder,
					     const struct task_struct *task)
{
	struct slot **entry = index_entry(recorder->open, task);

	/* A dead thread's slot can match by address alone. */
	if (likely(*entry && !READ_ONCE((*entry)->thread->dead)))
		return *entry;
	return first_slot(recorder, entry, task);
}

static noinline void set_busy(struct recorder *recorder, bool busy)
{
	u64 now_ns = recorder->since_ns;
	u64 busy_ns = busy_ns_at(&recorder->busy_clock, now_ns);

	recorder->busy = busy;
	set_busy_clock(recorder, busy_ns);
	if (recorder->reads_core_energy)
		core_energy_read(&recorder->open->core_energy, now_ns, busy);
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
			if (!recorder->busy)
				set_busy(recorder, true);
			return;
		}
	}
	if (recorder->busy)
		set_busy(recorder, false);
}

void slice_on_switch(void *unused, bool preempt, struct task_struct *prev, struct task_struct *next,
		     unsigned int prev_state)
{
	struct recorder *recorder = this_cpu_ptr(&recorders);

	if (unlikely(READ_ONCE(prev->__state) & TASK_DEAD))
		thread_on_death(prev);

	raw_spin_lock(&recorder->lock);
	if (likely(recorder->running)) {
		charge_time(recorder, local_clock());
		charge_counts(recorder);
		switch_to_task(recorder, next);
	}
	raw_spin_unlock(&recorder->lock);
}

static bool has_counters(const struct recorder *recorder)
{
	return recorder->counters_end != recorder->counters;
}

/* The running task's slice goes on, on the new sheet. */
static struct slot *carry_over(struct recorder *recorder)
{
	struct thread *thread = recorder->running->thread;
	struct sheet *sheet = recorder->open;

	if (thread) {
		refcount_inc(&thread->references);
		return add_slot(sheet, index_entry(sheet, thread->key), thread);
	}
	if (recorder->running == &recorder->closed->idle)
		return &sheet->idle;
	/* It may have been adopted since, and it may never switch. */
	return slot_for(recorder, recorder->closed->unknown.key);
}

struct sheet *slice_turn_sheet(unsigned int cpu, bool may_refuse)
{
	struct recorder *recorder = per_cpu_ptr(&recorders, cpu);
	bool is_local = cpu == smp_processor_id();
	struct sheet *closed = NULL;
	u64 busy_ns;

	raw_spin_lock(&recorder->lock);
	/* Registers can be read only by their own CPU. */
	if (!is_local && may_refuse && recorder->busy &&
	    (has_counters(recorder) || recorder->reads_core_energy))
		goto unlock;

	charge_time(recorder, cpu_clock(cpu));
	if (is_local) {
		charge_counts(recorder);
		if (recorder->reads_core_energy)
			core_energy_read(&recorder->open->core_energy, recorder->since_ns,
					 !recorder->busy);
	}
	closed = recorder->open;
	busy_ns = busy_ns_at(&recorder->busy_clock, recorder->since_ns);
	closed->busy_ns = busy_ns - recorder->busy_at_turn_ns;
	recorder->busy_at_turn_ns = busy_ns;

	swap(recorder->open, recorder->closed);
	recorder->open->counted = has_counters(recorder);
	recorder->running = carry_over(recorder);
unlock:
	raw_spin_unlock(&recorder->lock);
	return closed;
}

struct sheet *slice_closed_sheet(unsigned int cpu)
{
	return per_cpu(recorders, cpu).closed;
}

void sheet_clean(struct sheet *sheet)
{
	struct slot *slot, *end = &sheet->slots[sheet->used];

	for (slot = sheet->slots; slot != end; slot++) {
		*slot->indexed_at = NULL;
		thread_put(slot->thread);
	}
	*sheet = (struct sheet){ .index = sheet->index };
}

bool slice_is_busy(unsigned int cpu)
{
	return READ_ONCE(per_cpu(recorders, cpu).busy);
}

bool slice_is_filling(void)
{
	struct recorder *recorder = this_cpu_ptr(&recorders);
	bool filling;

	raw_spin_lock(&recorder->lock);
	filling = recorder->open->used > filling_mark();
	raw_spin_unlock(&recorder->lock);
	return filling;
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

static size_t sheet_size(void)
{
	return sizeof(struct sheet) + nr_slots * sizeof(struct slot) +
	       (index_mask + 1) * sizeof(struct slot *);
}

static struct sheet *new_sheet(unsigned int cpu)
{
	struct sheet *sheet = kvzalloc_node(sheet_size(), GFP_KERNEL, cpu_to_node(cpu));

	if (sheet)
		sheet->index = (struct slot **)&sheet->slots[nr_slots];
	return sheet;
}

int slice_start(unsigned int cpu, struct irq_work *nudge)
{
	struct recorder *recorder = per_cpu_ptr(&recorders, cpu);

	if (recorder->running)
		return 0;
	recorder->open = recorder->open ?: new_sheet(cpu);
	recorder->closed = recorder->closed ?: new_sheet(cpu);
	if (!recorder->open || !recorder->closed)
		return -ENOMEM;

	raw_spin_lock_irq(&recorder->lock);
	recorder->nudge = nudge;
	recorder->reads_core_energy = rapl_counts_per_core();
	recorder->since_ns = local_clock();
	switch_to_task(recorder, current);
	raw_spin_unlock_irq(&recorder->lock);
	return 0;
}

int slices_init(void)
{
	struct recorder *recorder;
	unsigned int cpu;

	nr_slots =
		rounddown_pow_of_two(clamp(params.window_ms * SLOTS_PER_MS, MIN_SLOTS, MAX_SLOTS));
	index_mask = 2 * nr_slots - 1;
	for_each_possible_cpu(cpu) {
		recorder = per_cpu_ptr(&recorders, cpu);
		raw_spin_lock_init(&recorder->lock);
		recorder->sibling_clock = &no_sibling;
		recorder->counters_end = recorder->counters;
	}
	health_add(HEALTH_BYTES_PER_CPU, sizeof(*recorder) + 2 * sheet_size());
	return 0;
}

static void free_sheet(struct sheet *sheet)
{
	if (sheet)
		sheet_clean(sheet);
	kvfree(sheet);
}

void slices_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		free_sheet(per_cpu(recorders, cpu).open);
		free_sheet(per_cpu(recorders, cpu).closed);
	}
}
