// SPDX-License-Identifier: GPL-2.0
/* Enters one window in the books and in the tallies. model/attribution.c decides who gets what. */
#include "accounts.h"
#include "capture.h"
#include "counters.h"
#include "frequency.h"
#include "gather.h"
#include "health.h"
#include "package.h"
#include "params.h"
#include "settle.h"
#include "sheet.h"
#include "tdp.h"

/* A fed window is never wholly idle: under this part of one CPU's time will do. */
#define FED_IDLE_DIVISOR 50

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

/* Books the static energy. Returns the books that the rest belongs in, if there are any. */
static struct books *fill_pot(struct pot *pot, struct package *package, const struct window *window,
			      const struct activity *activity)
{
	struct power_sample idle = stretch_sample(&window->idle, pot->lane);
	struct power_sample busy = stretch_sample(&window->busy, pot->lane);
	struct books *books = &package->books[pot->lane];

	if (pot->domain == GERYON_DOMAIN_PSYS)
		return platform_fill_pot(pot, package, window, activity->busy_ns);
	if (!package_has_lane(package, pot->lane))
		return NULL;
	if (idle.duration_ns)
		books_enter_idle(books, &idle, neighbours_were_idle(package));
	if (source_is_fed() && activity->busy_ns < busy.duration_ns / FED_IDLE_DIVISOR)
		books_observe_idle(books, &busy, true);
	pot_fill(pot, books, &busy, &activity->workload);
	return books;
}

static void pay_lane(struct pot *pot, struct package *package, const struct window *window,
		     struct activity *activity)
{
	struct books *books = fill_pot(pot, package, window, activity);
	struct payout payout;

	if (!books)
		return;
	payout = attribution_pay(&package->attribution, &model_settings, &activity->workload, pot);
	books_enter_dynamic(books, pot->dynamic_uj, &payout);
}

void settle(struct package *package, struct window *window)
{
	struct pot pots[GERYON_NR_DOMAINS];
	struct activity activity;
	unsigned int cpu, lane;
	bool captured;

	gather(&activity, package, window);
	captured = capture_begin(package, &activity.workload);
	if (activity.busy_ns > REAL_WORK_NS)
		package->last_busy_ns = window->end_ns;
	if (activity.busy_ns && !counters_include_cycles())
		package->frequency_khz = frequency_busy_khz(&window->cpus);
	if (rapl_counts_per_core())
		enter_core_energy(package, window, &activity.core_energy);

	if (nr_lanes)
		attribution_begin(&package->attribution, &model_settings, &activity.workload);
	for (lane = 0; lane < nr_lanes; lane++) {
		pots[lane] = (struct pot){ .domain = lane_domains[lane], .lane = lane };
		if (source_is_modelled())
			tdp_settle(package, window, &activity.workload, &pots[lane]);
		else
			pay_lane(&pots[lane], package, window, &activity);
		cond_resched();
	}
	accounts_post(pots, activity.workload.cpu_ns, package->attribution.windows,
		      &package->activity);
	/* By now each cgroup has its row, and the accounts last until the next is gathered. */
	if (captured)
		capture_end(package, window, &activity.workload);

	for_each_cpu(cpu, &window->cpus) {
		sheet_clean(sheet_closed(cpu));
		cond_resched();
	}
	WRITE_ONCE(package->settled_ns, window->end_ns);
	health_count(HEALTH_WINDOWS);
}
