// SPDX-License-Identifier: GPL-2.0
/*
 * Shares one window's energy among the tasks that ran in it. With E the energy of
 * its busy stretch and t a task's CPU time, the task gets, in each domain:
 *
 *	energy_uj = (E - static) x t / busy time
 *	ratio_uj  = E x t / busy time
 *	usage_uj  = E x t / (CPUs x duration)
 *
 * Say four CPUs drew 1000 mJ in 20 ms, 600 mJ of it static, and two tasks ran for
 * 15 ms and 5 ms. The first gets 300, 750 and 187.5 mJ.
 */
#include "adopt.h"
#include "arith/share.h"
#include "arith/wide.h"
#include "counters.h"
#include "health.h"
#include "package.h"
#include "settle.h"
#include "slice.h"
#include "thread.h"

/* Less work than this is an idle machine's housekeeping. */
#define REAL_WORK_NS (2 * NSEC_PER_MSEC)

/* What the sheets of one window say together. */
struct activity {
	struct slot *tasks; /* one slot for each thread */
	u64 cpu_ns;
	u64 unknown_ns;
	u64 busy_ns;
	u64 undisturbed_ns;
	struct core_energy core_energy;
};

struct lane_shares {
	struct share energy, usage, ratio;
	struct payout payout;
};

static void merge_slot(struct slot *into, const struct slot *slot)
{
	unsigned int i;

	into->cpu_ns += slot->cpu_ns;
	into->shared_ns += slot->shared_ns;
	into->uncounted_ns += slot->uncounted_ns;
	for (i = 0; i < nr_counters; i++)
		into->counts[i] += slot->counts[i];
}

static void read_sheet(struct activity *activity, struct sheet *sheet)
{
	bool uncounted = nr_counters && (!sheet->counted || sheet->outage);
	struct slot *slot, *end = &sheet->slots[sheet->used];

	for (slot = sheet->slots; slot != end; slot++) {
		struct thread *thread = slot->thread;

		activity->cpu_ns += slot->cpu_ns;
		if (uncounted)
			slot->uncounted_ns = slot->cpu_ns;
		if (thread->merging_into) {
			merge_slot(thread->merging_into, slot);
		} else {
			thread->merging_into = slot;
			slot->next = activity->tasks;
			activity->tasks = slot;
		}
	}
	activity->cpu_ns += sheet->unknown.cpu_ns;
	activity->unknown_ns += sheet->unknown.cpu_ns;
	activity->busy_ns += sheet->busy_ns;
	activity->core_energy.recent_uj += sheet->core_energy.recent_uj;
	activity->core_energy.asleep_uj += sheet->core_energy.asleep_uj;
	activity->core_energy.stale_uj += sheet->core_energy.stale_uj;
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

static void move_stretch(struct stretch *to, struct stretch *from)
{
	unsigned int lane;

	to->duration_ns += from->duration_ns;
	to->partial_lanes |= from->partial_lanes;
	for (lane = 0; lane < nr_lanes; lane++)
		to->energy_uj[lane] += from->energy_uj[lane];
	*from = (struct stretch){ 0 };
}

static void enter_core_energy(struct package *package, struct window *window,
			      const struct core_energy *core_energy)
{
	int lane = lane_of(GERYON_DOMAIN_CORES);

	window->busy.energy_uj[lane] += core_energy->recent_uj;
	books_enter_static(&package->books[lane], core_energy->asleep_uj);
	books_enter_unattributed(&package->books[lane], core_energy->stale_uj);
}

static bool neighbours_were_idle(const struct package *package)
{
	const struct package *other;

	for_each_package(other) {
		if (other != package && other->last_busy_ns > package->settled_ns)
			return false;
	}
	return true;
}

/* Books the static energy, and returns what each estimator has to share out. */
static struct estimates take_pots(struct package *package, const struct window *window,
				  const struct activity *activity, unsigned int lane)
{
	u64 capacity_ns = max(window->busy.duration_ns * window->online_cpus, activity->cpu_ns);
	struct books *books = &package->books[lane];
	struct power_sample idle = stretch_sample(&window->idle, lane);
	struct power_sample busy = stretch_sample(&window->busy, lane);

	busy.busy_ns = activity->cpu_ns / window->online_cpus;
	if (!package_has_lane(package, lane))
		return (struct estimates){ 0 };
	if (idle.duration_ns)
		books_enter_idle(books, &idle, neighbours_were_idle(package));
	return (struct estimates){
		.energy_uj = books_enter_busy(books, &busy),
		.usage_uj = scale(busy.energy_uj, activity->cpu_ns, capacity_ns ?: 1),
		.ratio_uj = busy.energy_uj,
	};
}

static void pay_task(const struct slot *slot, struct lane_shares *shares)
{
	struct tally *tally = &slot->thread->tally;
	u64 cpu_ns = slot->cpu_ns;
	unsigned int i;

	tally->cpu_ns += cpu_ns;
	tally->uncounted_ns += slot->uncounted_ns;
	for (i = 0; i < nr_counters; i++)
		tally->counts[i] += slot->counts[i];
	for (i = 0; i < nr_lanes; i++) {
		u64 energy_uj = share_take(&shares[i].energy, cpu_ns);

		shares[i].payout.tasks_uj += energy_uj;
		tally->lanes[i].energy_uj += energy_uj;
		tally->lanes[i].usage_uj += share_take(&shares[i].usage, cpu_ns);
		tally->lanes[i].ratio_uj += share_take(&shares[i].ratio, cpu_ns);
	}
}

static void pay(struct package *package, const struct activity *activity,
		const struct estimates *pots)
{
	/* Geryon's worker is not billed for a window in which it ran alone. */
	u64 weight = activity->busy_ns ? activity->cpu_ns : 0;
	struct lane_shares shares[GERYON_NR_DOMAINS];
	u64 number = package->windows_settled;
	unsigned int lane, tasks = 0;
	const struct slot *slot;

	for (lane = 0; lane < nr_lanes; lane++) {
		share_begin(&shares[lane].energy, pots[lane].energy_uj, weight, number);
		share_begin(&shares[lane].usage, pots[lane].usage_uj, weight, number);
		share_begin(&shares[lane].ratio, pots[lane].ratio_uj, weight, number);
		shares[lane].payout = (struct payout){
			.unattributed_uj =
				weight ? share_take(&shares[lane].energy, activity->unknown_ns) :
					 pots[lane].energy_uj,
		};
	}
	for (slot = activity->tasks; slot; slot = slot->next, tasks++) {
		pay_task(slot, shares);
		slot->thread->merging_into = NULL;
	}
	for (lane = 0; lane < nr_lanes; lane++) {
		struct package *keeper =
			lane_domains[lane] == GERYON_DOMAIN_PSYS ? platform_keeper() : package;

		if (keeper)
			books_enter_dynamic(&keeper->books[lane], pots[lane].energy_uj,
					    &shares[lane].payout);
	}
	health_add(HEALTH_SETTLED_TASKS, tasks);
}

void settle(struct package *package, struct window *window)
{
	struct estimates pots[GERYON_NR_DOMAINS];
	struct activity activity = { 0 };
	unsigned int cpu, lane;

	for_each_cpu(cpu, &window->cpus) {
		struct sheet *sheet = slice_closed_sheet(cpu);

		read_sheet(&activity, sheet);
		report_trouble(sheet);
		if (cpu_is_undisturbed(cpu))
			activity.undisturbed_ns += sheet->busy_ns;
		cond_resched();
	}
	/* An isolated CPU does not say when it starts work, so no stretch is known to be idle. */
	if (activity.undisturbed_ns > window->idle.duration_ns / 1000)
		move_stretch(&window->busy, &window->idle);
	if (activity.busy_ns > REAL_WORK_NS)
		package->last_busy_ns = window->end_ns;
	if (rapl_counts_per_core())
		enter_core_energy(package, window, &activity.core_energy);

	for (lane = 0; lane < nr_lanes; lane++) {
		if (lane_domains[lane] == GERYON_DOMAIN_PSYS)
			pots[lane] = platform_take_pots(package, window, activity.busy_ns, lane);
		else
			pots[lane] = take_pots(package, window, &activity, lane);
	}
	pay(package, &activity, pots);

	for_each_cpu(cpu, &window->cpus) {
		sheet_clean(slice_closed_sheet(cpu));
		cond_resched();
	}
	package->windows_settled++;
	WRITE_ONCE(package->settled_ns, window->end_ns);
	health_count(HEALTH_WINDOWS);
}
