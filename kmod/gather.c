// SPDX-License-Identifier: GPL-2.0
/* Merges a window's sheets into one runner per task, for the estimators. */
#include <linux/slab.h>
#include <linux/topology.h>

#include "accounts.h"
#include "adopt.h"
#include "cgroups.h"
#include "compat/arch.h"
#include "counters.h"
#include "gather.h"
#include "health.h"
#include "package.h"
#include "sheet.h"
#include "temperature.h"
#include "thread.h"

#define MIN_RUNNERS 256
/* Interrupts and unknown tasks, on each kind of core. */
#define NR_STANDING_RUNNERS (2 * NR_CORE_KINDS)
#define MIN_INTERRUPT_WORK_NS (2 * NSEC_PER_MSEC)

/* ledger_lock */
static struct runner *runners;
static unsigned int capacity;
static struct estimates nobodys_estimates[GERYON_NR_DOMAINS];

static DEFINE_PER_CPU(u8, core_kinds);

/* One sheet's reading. */
struct reading {
	struct workload *workload;
	struct package *package;
	enum core_kind core_kind;
	bool counted;
	fixed core_uj_per_ns;
	struct runner *interrupts;
	struct account *account; /* the last slot's, and most likely the next one's */
};

void gather_note_core_kind(void)
{
	if (arch_is_efficiency_core())
		this_cpu_write(core_kinds, CORE_EFFICIENCY);
}

/*
 * If this fails, the tasks that do not fit are unattributed. The standing runners count
 * twice, as runner_of() keeps room for them whether or not they have taken it.
 */
static int make_room(unsigned int tasks)
{
	unsigned int wanted = roundup_pow_of_two(tasks + 2 * NR_STANDING_RUNNERS);
	struct runner *larger;

	if (wanted <= capacity)
		return 0;
	larger = kvmalloc_array(wanted, sizeof(*larger), GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!larger || accounts_reserve(wanted)) {
		kvfree(larger);
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return -ENOMEM;
	}
	health_add(HEALTH_TABLE_BYTES,
		   (wanted - capacity) * (sizeof(*larger) + sizeof(struct account)));
	kvfree(runners);
	runners = larger;
	capacity = wanted;
	return 0;
}

static __always_inline struct runner *add_runner(const struct reading *reading, enum payee payee,
						 const void *task, u64 program, u64 cgroup,
						 struct estimates *estimates,
						 struct estimates *pooled)
{
	struct runner *runner = &runners[reading->workload->nr_runners++];

	runner->own_ns = runner->cpu_ns = runner->shared_ns = 0;
	runner->counted_ns = runner->core_uj = 0;
	runner->counts = (struct counts){ 0 };
	runner->program = program;
	runner->cgroup = cgroup;
	runner->task = task;
	runner->estimates = estimates;
	runner->pooled = pooled;
	runner->payee = payee;
	runner->core_kind = reading->core_kind;
	return runner;
}

/* An index left over from an earlier window does not point back, so none is ever reset. */
static __always_inline struct runner *find_runner(const struct reading *reading, unsigned int index,
						  const void *task)
{
	struct runner *runner = &runners[index];

	if (index < reading->workload->nr_runners && runner->task == task &&
	    runner->core_kind == reading->core_kind)
		return runner;
	return NULL;
}

static struct runner *standing_runner(const struct reading *reading, enum payee payee)
{
	static unsigned int indices[NR_PAYEES][NR_CORE_KINDS];
	unsigned int *index = &indices[payee][reading->core_kind];
	struct runner *runner = find_runner(reading, *index, index);

	if (runner)
		return runner;
	*index = reading->workload->nr_runners;
	/* No name's id is this small. */
	return add_runner(reading, payee, index, payee, 0, nobodys_estimates, nobodys_estimates);
}

static __always_inline void add_to_tally(struct tally *tally, const struct slot *slot,
					 u64 interrupt_ns, bool counted)
{
	unsigned int i;

	tally->cpu_ns += slot->cpu_ns;
	tally->interrupt_ns += interrupt_ns;
	if (unlikely(!counted))
		tally->uncounted_ns += slot->cpu_ns;
#pragma GCC unroll 4
	for (i = 0; i < NR_DEFAULT_COUNTERS; i++)
		tally->counts[i] += slot->counts[i];
	for (; unlikely(i < nr_counters); i++)
		tally->counts[i] += slot->counts[i];
}

static struct account *account_of(struct slot *slot, struct process *process)
{
	const struct total *name = owner_complete(&slot->owner, process);
	struct account *account = account_for(&slot->owner, process->measured);

	account->program = name->program;
	if (!account->cgroup)
		account->cgroup = total_of_cgroup(slot->owner.cgroup_id, slot->owner.maker)->id;
	return account;
}

/* A task that changed owner has a runner for each, so that its bill splits. */
static __always_inline struct runner *runner_of(struct reading *reading, struct slot *slot,
						u64 interrupt_ns)
{
	struct thread *thread = slot->thread;
	struct process *process = thread->process;
	struct account *account = reading->account;
	struct runner *runner;

	if (unlikely(reading->workload->nr_runners + NR_STANDING_RUNNERS >= capacity))
		return standing_runner(reading, PAYEE_UNKNOWN);
	if (!account || !account_is_for(account, &slot->owner, process->measured))
		reading->account = account = account_of(slot, process);
	add_to_tally(&account->bill.tally, slot, interrupt_ns, reading->counted);

	runner = find_runner(reading, thread->runner, thread);
	if (runner && runner->pooled == account->bill.tally.lanes)
		return runner;
	thread->runner = reading->workload->nr_runners;
	return add_runner(reading, PAYEE_TASK, thread,
			  account->program ?: READ_ONCE(process->name.program), account->cgroup,
			  thread->tally.lanes, account->bill.tally.lanes);
}

static void add_interrupts(struct reading *reading, const struct slot *slot, u64 interrupt_ns)
{
	struct runner *runner = reading->interrupts ?: standing_runner(reading, PAYEE_INTERRUPTS);

	reading->interrupts = runner;
	runner->own_ns += interrupt_ns;
	runner->cpu_ns += interrupt_ns;
	if (slot->shared_ns > 0)
		runner->shared_ns +=
			scale(lesser(slot->shared_ns, slot->cpu_ns), interrupt_ns, slot->cpu_ns);
	runner->core_uj += times(reading->core_uj_per_ns, interrupt_ns);
}

static __always_inline void add_slot(struct reading *reading, struct runner *runner,
				     const struct slot *slot, u64 interrupt_ns)
{
	runner->own_ns += slot->cpu_ns - interrupt_ns + slot->shifted_ns;
	runner->cpu_ns += slot->cpu_ns;
	runner->shared_ns += max(slot->shared_ns, 0LL);
	runner->core_uj += times(reading->core_uj_per_ns, slot->cpu_ns);
	if (reading->counted) {
		runner->counted_ns += slot->cpu_ns;
		runner->counts.cycles += slot->counts[model_counters.cycles];
		runner->counts.instructions += slot->counts[model_counters.instructions];
		runner->counts.misses += slot->counts[model_counters.misses];
	}
	if (interrupt_ns)
		add_interrupts(reading, slot, interrupt_ns);
}

static void read_sheet(struct reading *reading, struct sheet *sheet)
{
	struct slot *slot, *end = &sheet->slots[sheet->used];

	for (slot = sheet->slots; slot != end; slot++) {
		u64 interrupt_ns = min(slot->interrupt_ns, slot->cpu_ns);

		add_to_tally(&slot->thread->tally, slot, interrupt_ns, reading->counted);
		add_slot(reading, runner_of(reading, slot, interrupt_ns), slot, interrupt_ns);
	}
	slot = &sheet->unknown;
	if (slot->cpu_ns) {
		u64 interrupt_ns = min(slot->interrupt_ns, slot->cpu_ns);

		add_to_tally(&reading->package->activity, slot, interrupt_ns, reading->counted);
		add_slot(reading, standing_runner(reading, PAYEE_UNKNOWN), slot, interrupt_ns);
	}
}

static u64 awake_ns(const struct sheet *sheet)
{
	u64 sum_ns = sheet->unknown.cpu_ns + sheet->idle.interrupt_ns;
	unsigned int i;

	for (i = 0; i < sheet->used; i++)
		sum_ns += sheet->slots[i].cpu_ns;
	return sum_ns;
}

/* A core's sensor covers both its threads, and either may have read it. */
static fixed core_uj_per_ns(unsigned int cpu, const struct window *window)
{
	u64 energy_uj = 0, busy_ns = 0;
	unsigned int sibling;

	if (!rapl_counts_per_core())
		return 0;
	for_each_cpu_and(sibling, topology_sibling_cpumask(cpu), &window->cpus) {
		energy_uj += sheet_closed(sibling)->core_energy.recent_uj;
		busy_ns += awake_ns(sheet_closed(sibling));
	}
	return busy_ns ? min(fixed_ratio(energy_uj, busy_ns), ONE) : 0;
}

static void report_trouble(const struct sheet *sheet)
{
	if (sheet->overflows)
		health_add(HEALTH_SLOT_OVERFLOWS, sheet->overflows);
	if (sheet->outage)
		counters_note_outage();
	if (sheet->saw_stray)
		adopt_note_stray();
}

static bool has_interrupt_work(const struct sheet *sheet, u64 duration_ns)
{
	return sheet->idle_io_ns > max_t(u64, duration_ns / 100, MIN_INTERRUPT_WORK_NS);
}

/* Neither an isolated CPU nor an interrupt says when it starts work. */
static bool worked_unannounced(unsigned int cpu, const struct sheet *sheet, u64 idle_ns)
{
	return (cpu_is_undisturbed(cpu) && sheet->busy_ns > idle_ns / 1000) ||
	       has_interrupt_work(sheet, idle_ns);
}

static void survey(struct activity *activity, struct window *window)
{
	unsigned int cpu, slots = 0;

	for_each_cpu(cpu, &window->cpus) {
		const struct sheet *sheet = sheet_closed(cpu);

		slots += sheet->used;
		activity->busy_ns += sheet->busy_ns;
		if (sheet->idle_io_ns > (window->busy.duration_ns + window->idle.duration_ns) / 200)
			activity->busy_ns += sheet->idle_io_ns;
		activity->core_energy.recent_uj += sheet->core_energy.recent_uj;
		activity->core_energy.asleep_uj += sheet->core_energy.asleep_uj;
		activity->core_energy.stale_uj += sheet->core_energy.stale_uj;
		if (worked_unannounced(cpu, sheet, window->idle.duration_ns))
			stretch_move(&window->busy, &window->idle);
		report_trouble(sheet);
	}
	make_room(slots);
}

void gather(struct activity *activity, struct package *package, struct window *window)
{
	struct workload *workload = &activity->workload;
	u64 idle_interrupt_ns;
	unsigned int cpu;

	*activity = (struct activity){ 0 };
	survey(activity, window);
	workload->runners = runners;
	workload->duration_ns = window->busy.duration_ns;
	workload->cpus = window->online_cpus;
	workload->nominal_khz = arch_nominal_khz();
	workload->has_temperature = window->temperature_mc != TEMPERATURE_UNKNOWN;
	workload->temperature_mc = window->temperature_mc;
	workload_begin(workload);

	for_each_cpu(cpu, &window->cpus) {
		struct sheet *sheet = sheet_closed(cpu);
		struct reading reading = {
			.workload = workload,
			.package = package,
			.core_kind = per_cpu(core_kinds, cpu),
			.counted = sheet->counted && !sheet->outage,
			.core_uj_per_ns = core_uj_per_ns(cpu, window),
		};

		read_sheet(&reading, sheet);
		/* Those that came in an idle stretch are part of static power. */
		idle_interrupt_ns = scale(min(sheet->idle.interrupt_ns, sheet->idle.cpu_ns),
					  window->busy.duration_ns,
					  window->busy.duration_ns + window->idle.duration_ns + 1);
		if (idle_interrupt_ns)
			add_interrupts(&reading, &sheet->idle, idle_interrupt_ns);
		workload_add_cpu(workload, sheet->busy_ns + idle_interrupt_ns);
		cond_resched();
	}
	/* Geryon's own timer and worker are not billed for a window in which they ran alone. */
	if (!activity->busy_ns)
		workload->nr_runners = 0;
	health_add(HEALTH_SETTLED_TASKS, workload->nr_runners);
}

int gather_init(void)
{
	return make_room(MIN_RUNNERS - 2 * NR_STANDING_RUNNERS);
}

void gather_exit(void)
{
	accounts_free();
	kvfree(runners);
}
