// SPDX-License-Identifier: GPL-2.0
/*
 * The switch path. Each CPU adds the time and the counts since its last switch to the
 * outgoing task's sample, in a buffer of its own. It allocates nothing, divides nothing
 * and, but for a task's first slice of a window, writes nothing that other cores do.
 *
 * A CPU has two buffers, and writes in one while settlement reads the other.
 *
 * A sample also says how much of its time went to hard and soft interrupts, on idle
 * CPUs too. Only the outermost is timed, and no counter is read for it.
 */
#include <linux/cred.h>
#include <linux/hash.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "acct/cgroups.h"
#include "acct/threads.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"
#include "compat/arch.h"
#include "hw/counters.h"
#include "hw/rapl.h"
#include "sample/sample.h"

#define MAX_SKEW_NS (100 * NSEC_PER_MSEC)
#define SAMPLES_PER_MS 32
#define MIN_SAMPLES 512U
#define MIN_FED_SAMPLES 8192U /* its windows last from one reading to the next */
#define MAX_SAMPLES 16384U

struct cpu_state {
	/* Another CPU takes it only to swap the buffers, once a window. */
	raw_spinlock_t lock;
	bool busy;
	bool watched;
	bool reads_core_energy;
	u8 nr_counters;
	struct cpu_sample *running;
	struct cpu_buffer *open;
	u64 since_ns;
	const s64 *sibling_clock;
	u64 sibling_busy_ns;
	struct counter counters[GERYON_MAX_COUNTERS];

	/*
	 * Busy time so far, in one word that the sibling can read without a lock.
	 * The lowest bit says that the CPU is busy, and that the clock is to be added.
	 */
	s64 busy_clock;
	u64 busy_at_swap_ns;
	u64 swap_due_ns; /* when the window ended, if this CPU has yet to swap its buffers */
	struct cpu_buffer *closed;
	struct irq_work *kick;
	bool is_efficiency_core;

	/* Written without the lock, by this CPU alone. */
	unsigned int interrupt_depth;
	bool interrupted_for_io;
	u64 interrupted_at_ns; /* zero outside an interrupt */
};

static DEFINE_PER_CPU_ALIGNED(struct cpu_state, cpu_states);
static const s64 no_sibling;
static const struct task_struct *ignored_task __read_mostly;
static unsigned int buffer_capacity __read_mostly;
static unsigned int buffer_index_mask __read_mostly; /* the index is never over half full */
static unsigned int buffer_index_shift __read_mostly;

static unsigned int buffer_filling_mark(void)
{
	return buffer_capacity - buffer_capacity / 4;
}

static __always_inline u64 busy_ns_at(const s64 *busy_clock, u64 now_ns)
{
	s64 clock = READ_ONCE(*busy_clock);

	return clock & 1 ? clock + now_ns : clock;
}

static void kick(struct cpu_state *state)
{
	if (state->kick)
		irq_work_queue(state->kick);
}

static bool would_be_idle(const struct cpu_state *state)
{
	return SOFTIRQS_ARE_PREEMPTIBLE ? !state->busy : state->running == &state->open->idle;
}

/* The part before the slice began is in the previous buffer. */
static void charge_interrupt(struct cpu_state *state, u64 now_ns)
{
	u64 start_ns = READ_ONCE(state->interrupted_at_ns);
	u64 span_ns = surplus(now_ns, max(start_ns, state->since_ns));

	if (!start_ns)
		return;
	state->running->interrupt_ns += span_ns;
	if (READ_ONCE(state->interrupted_for_io) && would_be_idle(state))
		state->open->idle_io_ns += span_ns;
}

static void end_interrupt(struct cpu_state *state)
{
	WRITE_ONCE(state->interrupted_at_ns, 0);
	WRITE_ONCE(state->interrupted_for_io, false);
}

static void set_busy_clock(struct cpu_state *state, u64 busy_ns)
{
	/* Both round up, so that the clock never goes back. */
	WRITE_ONCE(state->busy_clock,
		   state->busy ? (busy_ns - state->since_ns) | 1 : round_up(busy_ns, 2));
}

/*
 * A small step back is skew: the last stamp was taken from another CPU. A large one
 * is a guest that woke on another host, and the clock will not catch up for days.
 */
static noinline void follow_clock_back(struct cpu_state *state, u64 now_ns)
{
	u64 busy_ns = busy_ns_at(&state->busy_clock, state->since_ns);

	if (state->since_ns - now_ns < MAX_SKEW_NS)
		return;
	state->since_ns = now_ns;
	set_busy_clock(state, busy_ns);
}

static __always_inline void charge_time(struct cpu_state *state, u64 now_ns)
{
	u64 sibling_busy_ns = busy_ns_at(state->sibling_clock, now_ns);
	s64 slice_ns = now_ns - state->since_ns;
	struct cpu_sample *sample = state->running;

	if (unlikely(slice_ns < 0)) {
		follow_clock_back(state, now_ns);
		return;
	}
	sample->cpu_ns += slice_ns;
	sample->shared_ns += take_rise(&state->sibling_busy_ns, sibling_busy_ns);
	state->since_ns = now_ns;
}

static __always_inline void charge_count(struct cpu_state *state, unsigned int index)
{
	struct counter *counter = &state->counters[index];

	if (likely(counter_update(counter)))
		state->running->counts[index] += counter_take(counter);
	else
		state->open->outage = true;
}

static noinline void charge_each_count(struct cpu_state *state)
{
	unsigned int i;

	for (i = 0; i < state->nr_counters; i++)
		charge_count(state, i);
}

static __always_inline void charge_counts(struct cpu_state *state)
{
	unsigned int i;

	if (!state->nr_counters)
		return;
	if (unlikely(state->nr_counters != NR_DEFAULT_COUNTERS)) {
		charge_each_count(state);
		return;
	}
#pragma GCC unroll 4
	for (i = 0; i < NR_DEFAULT_COUNTERS; i++)
		charge_count(state, i);
}

static __always_inline size_t first_place_of(const struct task_struct *task)
{
	return __hash_32((uintptr_t)task) >> buffer_index_shift;
}

/* Where the task's sample is, or would go. */
static struct cpu_sample **index_entry(struct cpu_buffer *buffer, const struct task_struct *task)
{
	size_t i = first_place_of(task);

	while (buffer->index[i] && buffer->index[i]->key != task)
		i = (i + 1) & buffer_index_mask;
	return &buffer->index[i];
}

/* A new generation is a new name, or a death: the address alone can match another task. */
static __always_inline bool is_sample_for(const struct cpu_sample *sample,
					  const struct task_struct *task)
{
	return sample && sample->key == task &&
	       sample->generation == atomic_read(&sample->thread->generation) &&
	       sample->cgroups == rcu_access_pointer(task->cgroups) &&
	       sample->credentials == rcu_access_pointer(task->real_cred);
}

static struct cpu_sample *add_sample(struct cpu_buffer *buffer, struct cpu_sample **entry,
				     struct thread *thread, const struct task_struct *task)
{
	const struct cred *credentials = rcu_dereference_sched(task->real_cred);
	struct cpu_sample *sample = &buffer->samples[buffer->used++];

	sample->key = task;
	sample->thread = thread;
	sample->cgroups = rcu_access_pointer(task->cgroups);
	sample->credentials = credentials;
	sample->generation = atomic_read_acquire(&thread->generation);
	sample->cpu_ns = sample->shared_ns = sample->interrupt_ns = sample->shifted_ns = 0;
	memset(sample->counts, 0, sizeof(sample->counts));
	sample->owner.name_id = READ_ONCE(thread->process->name.total_id);
	sample->owner.cgroup_id = cgroup_id_of(task);
	sample->owner.uid = __kuid_val(credentials->uid);
	sample->indexed_at = entry;
	*entry = sample;
	return sample;
}

static noinline struct cpu_sample *find_or_add_sample(struct cpu_state *state,
						      const struct task_struct *task)
{
	struct cpu_buffer *buffer = state->open;
	struct cpu_sample **entry = index_entry(buffer, task);
	struct thread *thread;

	if (is_sample_for(*entry, task))
		return *entry;
	thread = gy_thread_find(task);
	/* A task must not fill the buffer by changing its name: from here on, that waits a window. */
	if (buffer->used > buffer_capacity / 2 && *entry && (*entry)->thread == thread)
		return *entry;
	buffer->untracked.key = task;
	if (buffer->used == buffer_capacity) {
		buffer->overflows++;
		return &buffer->untracked;
	}
	if (!thread || !refcount_inc_not_zero(&thread->references)) {
		buffer->saw_untracked = true;
		return &buffer->untracked;
	}
	if (buffer->used == buffer_filling_mark())
		kick(state);
	return add_sample(buffer, entry, thread, task);
}

static __always_inline struct cpu_sample *sample_for(struct cpu_state *state,
						     const struct task_struct *task)
{
	struct cpu_sample *sample = state->open->index[first_place_of(task)];

	return likely(is_sample_for(sample, task)) ? sample : find_or_add_sample(state, task);
}

static __always_inline void mark_busy(struct cpu_state *state, bool busy)
{
	u64 busy_ns = busy_ns_at(&state->busy_clock, state->since_ns);

	state->busy = busy;
	set_busy_clock(state, busy_ns);
}

static noinline void set_busy(struct cpu_state *state, bool busy)
{
	mark_busy(state, busy);
	if (state->reads_core_energy)
		gy_core_energy_read(&state->open->core_energy, state->since_ns, busy);
	if (state->watched)
		kick(state);
}

static noinline void switch_to_kernel_thread(struct cpu_state *state,
					     const struct task_struct *task)
{
	bool busy = !is_idle_task(task) && task != ignored_task;

	state->running = is_idle_task(task) ? &state->open->idle : sample_for(state, task);
	/* The tick after each window must not keep the next from being empty. */
	if (busy != state->busy && !(busy && stands_in_for_the_tick(task)))
		set_busy(state, busy);
}

static __always_inline void switch_to_task(struct cpu_state *state, const struct task_struct *task)
{
	if (task->flags & (PF_KTHREAD | PF_IDLE)) {
		switch_to_kernel_thread(state, task);
		return;
	}
	state->running = sample_for(state, task);
	if (!state->busy)
		set_busy(state, true);
}

/* A soft interrupt that is preempted goes off the CPU with the task that runs it. */
static __always_inline void pause_softirq(struct cpu_state *state, u64 now_ns)
{
	if (!SOFTIRQS_ARE_PREEMPTIBLE || !state->interrupt_depth)
		return;
	charge_interrupt(state, now_ns);
	if (state->running->thread)
		state->running->thread->in_softirq = true;
	state->interrupt_depth = 0;
	end_interrupt(state);
}

static __always_inline void resume_softirq(struct cpu_state *state, const struct task_struct *task,
					   u64 now_ns)
{
	struct thread *thread;

	if (!SOFTIRQS_ARE_PREEMPTIBLE)
		return;
	/* Not by its sample: with the buffer full it has none, and would keep the mark for later. */
	thread = gy_thread_find(task);
	if (!thread || !thread->in_softirq)
		return;
	thread->in_softirq = false;
	state->interrupt_depth = 1;
	WRITE_ONCE(state->interrupted_at_ns, now_ns);
}

/* Interrupts and preemption are off already, and the usual two calls are a tenth of a switch. */
#if defined(CONFIG_DEBUG_SPINLOCK) || defined(CONFIG_QUEUED_SPINLOCKS_TRACE_CONTENDED_RELEASE)
#define lock_in_switch raw_spin_lock
#define unlock_in_switch raw_spin_unlock
#else
#define lock_in_switch do_raw_spin_lock
#define unlock_in_switch do_raw_spin_unlock
#endif

void gy_sample_switch(const struct task_struct *next)
{
	struct cpu_state *state = this_cpu_ptr(&cpu_states);

	lock_in_switch(&state->lock);
	if (likely(state->running)) {
		u64 now_ns = local_clock();

		pause_softirq(state, now_ns);
		charge_time(state, now_ns);
		charge_counts(state);
		switch_to_task(state, next);
		resume_softirq(state, next, now_ns);
	}
	unlock_in_switch(&state->lock);
}

/* Counts and registers can be read only by their own CPU. */
static void charge(struct cpu_state *state, u64 now_ns, bool is_local)
{
	lockdep_assert_held(&state->lock);
	charge_interrupt(state, now_ns);
	charge_time(state, now_ns);
	if (!is_local)
		return;
	charge_each_count(state);
	if (state->reads_core_energy)
		gy_core_energy_read(&state->open->core_energy, now_ns, !state->busy);
}

void gy_sample_enter_interrupt(bool for_io)
{
	if (this_cpu_inc_return(cpu_states.interrupt_depth) == 1)
		this_cpu_write(cpu_states.interrupted_at_ns, local_clock());
	if (for_io)
		this_cpu_write(cpu_states.interrupted_for_io, true);
}

static void leave_outermost_interrupt(struct cpu_state *state)
{
	raw_spin_lock(&state->lock);
	if (likely(state->running)) {
		u64 before_ns = state->open->idle_io_ns;

		charge_interrupt(state, local_clock());
		if (state->watched && before_ns < INTERRUPT_WORK_NS &&
		    state->open->idle_io_ns >= INTERRUPT_WORK_NS)
			kick(state);
	}
	end_interrupt(state);
	raw_spin_unlock(&state->lock);
}

void gy_sample_leave_interrupt(void)
{
	struct cpu_state *state;
	unsigned long flags;

	local_irq_save(flags);
	state = this_cpu_ptr(&cpu_states);
	/* An exit comes without its entry while the probes are being attached. */
	if (state->interrupt_depth && !--state->interrupt_depth)
		leave_outermost_interrupt(state);
	local_irq_restore(flags);
}

void gy_sample_split(void)
{
	struct cpu_state *state;
	unsigned long flags;

	local_irq_save(flags);
	state = this_cpu_ptr(&cpu_states);
	raw_spin_lock(&state->lock);
	if (state->running) {
		charge(state, local_clock(), true);
		switch_to_task(state, current);
	}
	raw_spin_unlock(&state->lock);
	local_irq_restore(flags);
}

bool gy_sample_cpu_is_busy(unsigned int cpu)
{
	return READ_ONCE(per_cpu(cpu_states, cpu).busy);
}

bool gy_sample_watch(unsigned int cpu, bool watched)
{
	struct cpu_state *state = per_cpu_ptr(&cpu_states, cpu);
	bool busy;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&state->lock);
	state->watched = watched;
	busy = state->busy;
	raw_spin_unlock(&state->lock);
	return busy;
}

void gy_sample_use_counters(struct perf_event **events)
{
	struct cpu_state *state = this_cpu_ptr(&cpu_states);
	unsigned int i, count = events ? gy_nr_counters : 0;

	raw_spin_lock_irq(&state->lock);
	for (i = 0; i < count; i++) {
		state->counters[i].event = events[i];
		counter_update(&state->counters[i]);
		counter_take(&state->counters[i]);
	}
	state->nr_counters = count;
	/* The open buffer is whole only if it began just now. */
	state->open->counted = count && state->open->used <= 1;
	raw_spin_unlock_irq(&state->lock);
}

void gy_sample_pair_siblings(unsigned int cpu, unsigned int sibling)
{
	struct cpu_state *state = per_cpu_ptr(&cpu_states, cpu);

	raw_spin_lock_irq(&state->lock);
	state->sibling_clock = &per_cpu(cpu_states, sibling).busy_clock;
	state->sibling_busy_ns = busy_ns_at(state->sibling_clock, cpu_clock(cpu));
	raw_spin_unlock_irq(&state->lock);
}

void gy_sample_ignore(const struct task_struct *worker)
{
	ignored_task = worker;
}

void gy_sample_note_cpu_death(unsigned int cpu)
{
	struct cpu_state *state = per_cpu_ptr(&cpu_states, cpu);

	raw_spin_lock_irq(&state->lock);
	if (state->running) {
		charge(state, cpu_clock(cpu), false);
		state->running = &state->open->idle;
		mark_busy(state, false);
	}
	raw_spin_unlock_irq(&state->lock);
}

/*
 * A CPU that swaps its own buffers does so after the energy was read, so the end of its
 * slice is paid for in the next window. Left in this one, it would be time that comes and
 * goes while the power stands still, and the models would learn that the task is free.
 */
static u64 overrun_ns_since(const struct cpu_state *state, u64 began_ns, u64 now_ns)
{
	const struct cpu_sample *sample = state->running;

	if (!state->swap_due_ns || !state->busy)
		return 0;
	return min3(surplus(now_ns, max(state->swap_due_ns, began_ns)),
		    surplus(sample->cpu_ns, sample->interrupt_ns), (u64)S32_MAX);
}

struct cpu_buffer *gy_buffer_swap(unsigned int cpu, bool may_refuse)
{
	struct cpu_state *state = per_cpu_ptr(&cpu_states, cpu);
	bool is_local = cpu == smp_processor_id();
	u64 now_ns, began_ns, overrun_ns, busy_ns;
	struct cpu_buffer *closed = NULL;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&state->lock);
	now_ns = cpu_clock(cpu);
	if (!is_local && may_refuse && state->busy &&
	    (state->nr_counters || state->reads_core_energy)) {
		state->swap_due_ns = now_ns;
		goto unlock;
	}

	began_ns = state->since_ns;
	charge(state, now_ns, is_local);
	overrun_ns = overrun_ns_since(state, began_ns, now_ns);
	state->swap_due_ns = 0;
	closed = state->open;
	closed->on_efficiency_core = state->is_efficiency_core;
	busy_ns = busy_ns_at(&state->busy_clock, state->since_ns) - overrun_ns;
	closed->busy_ns = busy_ns - state->busy_at_swap_ns;
	state->busy_at_swap_ns = busy_ns;
	state->running->shifted_ns -= overrun_ns;

	swap(state->open, state->closed);
	state->open->counted = state->nr_counters;
	state->open->core_energy.since_ns = state->since_ns;
	/* With the lock held the running task cannot switch out, let alone be freed. */
	state->running = state->running == &closed->idle ? &state->open->idle :
							   sample_for(state, state->running->key);
	state->running->shifted_ns = overrun_ns;
unlock:
	raw_spin_unlock(&state->lock);
	return closed;
}

bool gy_buffer_is_filling(void)
{
	return __this_cpu_read(cpu_states.open)->used > buffer_filling_mark();
}

u64 gy_buffer_idle_io_ns(void)
{
	return __this_cpu_read(cpu_states.open)->idle_io_ns;
}

struct cpu_buffer *gy_buffer_closed(unsigned int cpu)
{
	return per_cpu(cpu_states, cpu).closed;
}

void gy_buffer_clean(struct cpu_buffer *buffer)
{
	struct cpu_sample *sample, *end = &buffer->samples[buffer->used];

	lockdep_assert_held(&gy_ledger_lock);
	for (sample = buffer->samples; sample != end; sample++) {
		*sample->indexed_at = NULL;
		thread_put(sample->thread);
	}
	*buffer = (struct cpu_buffer){ .index = buffer->index };
}

static size_t buffer_size(void)
{
	return sizeof(struct cpu_buffer) + buffer_capacity * sizeof(struct cpu_sample) +
	       (buffer_index_mask + 1) * sizeof(struct cpu_sample *);
}

static struct cpu_buffer *new_buffer(void)
{
	struct cpu_buffer *buffer = kvzalloc_node(buffer_size(), GFP_KERNEL, numa_node_id());

	if (buffer)
		buffer->index = (struct cpu_sample **)&buffer->samples[buffer_capacity];
	return buffer;
}

int gy_sample_start(struct irq_work *kick)
{
	struct cpu_state *state = this_cpu_ptr(&cpu_states);

	/* Once recording has begun, the two are swapped under a lock that is not held here. */
	if (state->running)
		return 0;
	state->open = state->open ?: new_buffer();
	state->closed = state->closed ?: new_buffer();
	if (!state->open || !state->closed)
		return -ENOMEM;

	raw_spin_lock_irq(&state->lock);
	state->kick = kick;
	state->reads_core_energy = gy_rapl_counts_per_core();
	state->is_efficiency_core = arch_is_efficiency_core();
	state->since_ns = local_clock();
	switch_to_task(state, current);
	raw_spin_unlock_irq(&state->lock);
	return 0;
}

int gy_samples_init(void)
{
	unsigned int cpu, fewest = source_is_fed() ? MIN_FED_SAMPLES : MIN_SAMPLES;

	buffer_capacity = rounddown_pow_of_two(
		clamp(gy_params.window_ms * SAMPLES_PER_MS, fewest, MAX_SAMPLES));
	buffer_index_mask = 2 * buffer_capacity - 1;
	buffer_index_shift = 32 - ilog2(2 * buffer_capacity);
	health_add(HEALTH_BYTES_PER_CPU, sizeof(struct cpu_state) + 2 * buffer_size());
	for_each_possible_cpu(cpu) {
		struct cpu_state *state = per_cpu_ptr(&cpu_states, cpu);

		raw_spin_lock_init(&state->lock);
		state->sibling_clock = &no_sibling;
	}
	return 0;
}

static void free_buffer(struct cpu_buffer *buffer)
{
	if (buffer)
		gy_buffer_clean(buffer);
	kvfree(buffer);
}

void gy_samples_exit(void)
{
	unsigned int cpu;

	mutex_lock(&gy_ledger_lock);
	for_each_possible_cpu(cpu) {
		free_buffer(per_cpu(cpu_states, cpu).open);
		free_buffer(per_cpu(cpu_states, cpu).closed);
	}
	mutex_unlock(&gy_ledger_lock);
}
