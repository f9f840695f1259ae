// SPDX-License-Identifier: GPL-2.0
/*
 * Merges a window's closed buffers into one sample for each task. No other file reads their
 * samples. Gathering touches no settled figure, so only the release needs gy_ledger_lock.
 */
#include <linux/slab.h>
#include <linux/topology.h>

#include "acct/adopt.h"
#include "acct/threads.h"
#include "base/health.h"
#include "compat/arch.h"
#include "hw/counter_events.h"
#include "hw/counters.h"
#include "hw/frequency.h"
#include "hw/rapl.h"
#include "hw/temperature.h"
#include "sample/sample.h"
#include "settle/batches.h"
#include "settle/gather.h"
#include "window/package.h"

#define MIN_TASKS 256
/* Interrupts and untracked tasks, on each kind of core. */
#define NR_STANDING_SAMPLES (2 * NR_CORE_KINDS)
#define MIN_INTERRUPT_WORK_NS (2 * NSEC_PER_MSEC)

static struct task_sample *samples;
static struct gathered_task *tasks;
static unsigned int capacity;

/* The samples made so far, and what is known of the buffer being read. */
struct reading {
	unsigned int count;
	unsigned int standing[NR_ACTIVITY_KINDS][NR_CORE_KINDS]; /* places, from one */
	enum core_kind core_kind;
	bool counted;
	fixed core_uj_per_ns;
};

/*
 * If this fails, the tasks that do not fit are untracked. The standing samples count
 * twice, as place_of_task() keeps room for them whether or not they have taken it.
 */
static int make_room(unsigned int count)
{
	unsigned int wanted = roundup_pow_of_two(count + 2 * NR_STANDING_SAMPLES);
	size_t size = sizeof(*samples) + sizeof(*tasks);
	struct task_sample *larger;

	if (wanted <= capacity)
		return 0;
	larger = kvmalloc_array(wanted, size, SPARE_GFP);
	if (!larger || gy_batches_reserve(wanted)) {
		kvfree(larger);
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return -ENOMEM;
	}
	health_add(HEALTH_TABLE_BYTES, (wanted - capacity) * (size + sizeof(struct batch)));
	kvfree(samples);
	samples = larger;
	tasks = (struct gathered_task *)&larger[wanted];
	capacity = wanted;
	return 0;
}

static __always_inline unsigned int add_place(struct reading *reading,
					      enum geryon_activity_kind kind, struct thread *thread)
{
	struct task_sample *sample = &samples[reading->count];
	struct gathered_task *task = &tasks[reading->count];

	sample->own_ns = sample->cpu_ns = sample->shared_ns = 0;
	sample->counted_ns = sample->core_uj = 0;
	sample->counts = (struct counts){ 0 };
	sample->kind = kind;
	sample->core_kind = reading->core_kind;
	task->thread = thread;
	task->interrupt_ns = 0;
	memset(task->counts, 0, sizeof(task->counts));
	return reading->count++;
}

static unsigned int standing_place(struct reading *reading, enum geryon_activity_kind kind)
{
	unsigned int *place = &reading->standing[kind][reading->core_kind];

	if (!*place) {
		/* No name's id is this small. */
		samples[reading->count].program = kind;
		samples[reading->count].cgroup = 0;
		*place = add_place(reading, kind, NULL) + 1;
	}
	return *place - 1;
}

/* A task that changed owner has a sample for each, so that its bill splits. */
static __always_inline unsigned int place_of_task(struct reading *reading,
						  const struct cpu_sample *from)
{
	struct thread *thread = from->thread;
	unsigned int place = thread->sample;

	/* A place left over from an earlier window does not point back, so none is ever reset. */
	if (place < reading->count && tasks[place].thread == thread &&
	    samples[place].core_kind == reading->core_kind &&
	    owners_match(&tasks[place].owner, &from->owner))
		return place;
	if (unlikely(reading->count + NR_STANDING_SAMPLES >= capacity))
		return standing_place(reading, GERYON_ACTIVITY_KIND_UNTRACKED);
	tasks[reading->count].owner = from->owner;
	thread->sample = add_place(reading, GERYON_ACTIVITY_KIND_TASK, thread);
	return thread->sample;
}

static void add_interrupts(struct reading *reading, const struct cpu_sample *from, u64 interrupt_ns)
{
	struct task_sample *sample =
		&samples[standing_place(reading, GERYON_ACTIVITY_KIND_INTERRUPTS)];

	sample->own_ns += interrupt_ns;
	sample->cpu_ns += interrupt_ns;
	if (from->shared_ns > 0)
		sample->shared_ns +=
			scale(min((u64)from->shared_ns, from->cpu_ns), interrupt_ns, from->cpu_ns);
	sample->core_uj += times(reading->core_uj_per_ns, interrupt_ns);
}

static __always_inline void add_sample(struct reading *reading, unsigned int place,
				       const struct cpu_sample *from)
{
	u64 interrupt_ns = min(from->interrupt_ns, from->cpu_ns);
	struct task_sample *sample = &samples[place];
	struct gathered_task *task = &tasks[place];

	counts_add(task->counts, from->counts);
	task->interrupt_ns += interrupt_ns;
	sample->own_ns += from->cpu_ns - interrupt_ns + from->shifted_ns;
	sample->cpu_ns += from->cpu_ns;
	sample->shared_ns += max(from->shared_ns, 0LL);
	sample->core_uj += times(reading->core_uj_per_ns, from->cpu_ns);
	if (reading->counted) {
		sample->counted_ns += from->cpu_ns;
		sample->counts.cycles += from->counts[gy_model_counters.cycles];
		sample->counts.instructions += from->counts[gy_model_counters.instructions];
		sample->counts.misses += from->counts[gy_model_counters.misses];
	}
	if (interrupt_ns)
		add_interrupts(reading, from, interrupt_ns);
}

static void read_buffer(struct reading *reading, const struct cpu_buffer *buffer)
{
	const struct cpu_sample *from, *end = &buffer->samples[buffer->used];

	for (from = buffer->samples; from != end; from++)
		add_sample(reading, place_of_task(reading, from), from);
	if (buffer->untracked.cpu_ns)
		add_sample(reading, standing_place(reading, GERYON_ACTIVITY_KIND_UNTRACKED),
			   &buffer->untracked);
}

static u64 awake_ns(const struct cpu_buffer *buffer)
{
	u64 sum_ns = buffer->untracked.cpu_ns + buffer->idle.interrupt_ns;
	unsigned int i;

	for (i = 0; i < buffer->used; i++)
		sum_ns += buffer->samples[i].cpu_ns;
	return sum_ns;
}

/* A core's sensor covers both its threads, and either may have read it. */
static fixed core_uj_per_ns(unsigned int cpu, const struct window *window)
{
	u64 energy_uj = 0, busy_ns = 0;
	unsigned int sibling;

	if (!gy_rapl_counts_per_core())
		return 0;
	for_each_cpu_and(sibling, topology_sibling_cpumask(cpu), &window->cpus) {
		energy_uj += gy_buffer_closed(sibling)->core_energy.recent_uj;
		busy_ns += awake_ns(gy_buffer_closed(sibling));
	}
	return busy_ns ? min(fixed_ratio(energy_uj, busy_ns), ONE) : 0;
}

/* The mean over the CPUs, by busy time. Zero if cpufreq does not say. */
static u32 busy_khz(const struct window *window)
{
	u64 busy_ns = 0;
	wide_t sum = 0;
	unsigned int cpu;

	for_each_cpu(cpu, &window->cpus) {
		u64 own_ns = gy_buffer_closed(cpu)->busy_ns;
		u32 khz = own_ns ? gy_frequency_now_khz(cpu) : 0;

		if (own_ns && !khz)
			return 0;
		sum += (wide_t)own_ns * khz;
		busy_ns += own_ns;
	}
	return busy_ns ? gy_wide_divide(sum, busy_ns) : 0;
}

static void report_trouble(const struct cpu_buffer *buffer)
{
	if (buffer->overflows)
		health_add(HEALTH_BUFFER_OVERFLOWS, buffer->overflows);
	if (buffer->outage)
		gy_counters_note_outage();
	if (buffer->saw_untracked)
		gy_adopt_note_untracked();
}

static bool has_interrupt_work(const struct cpu_buffer *buffer, u64 duration_ns)
{
	return buffer->idle_io_ns > max_t(u64, duration_ns / 100, MIN_INTERRUPT_WORK_NS);
}

/* Neither an isolated CPU nor an interrupt says when it starts work. */
static bool worked_unannounced(unsigned int cpu, const struct cpu_buffer *buffer, u64 idle_ns)
{
	return (cpu_is_nohz_full(cpu) && buffer->busy_ns > idle_ns / 1000) ||
	       has_interrupt_work(buffer, idle_ns);
}

static void survey(struct gathered *gathered, struct window *window)
{
	unsigned int cpu, count = 0;

	for_each_cpu(cpu, &window->cpus) {
		const struct cpu_buffer *buffer = gy_buffer_closed(cpu);

		count += buffer->used;
		gathered->busy_ns += buffer->busy_ns;
		if (buffer->idle_io_ns >
		    (window->busy.duration_ns + window->idle.duration_ns) / 200)
			gathered->busy_ns += buffer->idle_io_ns;
		gathered->core_energy.recent_uj += buffer->core_energy.recent_uj;
		gathered->core_energy.asleep_uj += buffer->core_energy.asleep_uj;
		gathered->core_energy.stale_uj += buffer->core_energy.stale_uj;
		if (worked_unannounced(cpu, buffer, window->idle.duration_ns))
			interval_move(&window->busy, &window->idle);
		report_trouble(buffer);
	}
	make_room(count);
}

void gy_gather(struct gathered *gathered, struct window *window)
{
	struct activity *activity = &gathered->activity;
	struct reading reading = { 0 };
	u64 idle_interrupt_ns;
	unsigned int cpu;

	*gathered = (struct gathered){ 0 };
	survey(gathered, window);
	activity->duration_ns = window->busy.duration_ns;
	activity->cpus = window->online_cpus;
	activity->nominal_khz = arch_nominal_khz();
	activity->has_temperature = window->temperature_mc != TEMPERATURE_UNKNOWN;
	activity->temperature_mc = window->temperature_mc;
	activity_begin(activity);

	for_each_cpu(cpu, &window->cpus) {
		const struct cpu_buffer *buffer = gy_buffer_closed(cpu);

		reading.core_kind = buffer->on_efficiency_core ? CORE_EFFICIENCY : CORE_PERFORMANCE;
		reading.counted = buffer->counted && !buffer->outage;
		reading.core_uj_per_ns = core_uj_per_ns(cpu, window);
		read_buffer(&reading, buffer);
		/* Those that came in an idle interval are part of static power. */
		idle_interrupt_ns = scale(min(buffer->idle.interrupt_ns, buffer->idle.cpu_ns),
					  window->busy.duration_ns,
					  window->busy.duration_ns + window->idle.duration_ns + 1);
		if (idle_interrupt_ns)
			add_interrupts(&reading, &buffer->idle, idle_interrupt_ns);
		activity_add_cpu(activity, buffer->busy_ns + idle_interrupt_ns);
		cond_resched();
	}
	gathered->frequency_khz = counters_include_cycles() ? 0 : busy_khz(window);
	gathered->tasks = tasks;
	gathered->nr_tasks = reading.count;
	activity->samples = samples;
	/* Geryon's own timer and worker are not billed for a window in which they ran alone. */
	activity->nr_samples = gathered->busy_ns ? reading.count : 0;
	health_add(HEALTH_SETTLED_TASKS, activity->nr_samples);
}

void gy_gather_release(const struct window *window)
{
	unsigned int cpu;

	for_each_cpu(cpu, &window->cpus) {
		gy_buffer_clean(gy_buffer_closed(cpu));
		cond_resched();
	}
}

int gy_gather_init(void)
{
	return make_room(MIN_TASKS - 2 * NR_STANDING_SAMPLES);
}

void gy_gather_exit(void)
{
	gy_batches_free();
	kvfree(samples);
}
