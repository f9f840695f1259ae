// SPDX-License-Identifier: GPL-2.0
/*
 * Psys covers the whole machine, but one package reads it. That package keeps its
 * books, and at each of its windows divides the energy between the packages by
 * their busy time. The others pay their part out with their next window, and only
 * then does it enter the books.
 */
#include "model/share.h"
#include "model/wide.h"
#include "package.h"

static struct package *keeper;

bool platform_elect(struct package *package)
{
	keeper = keeper ?: package;
	return keeper == package;
}

static void divide(const struct window *window, unsigned int lane)
{
	struct power_sample idle = stretch_sample(&window->idle, lane);
	struct power_sample busy = stretch_sample(&window->busy, lane);
	struct books *books = &keeper->books[lane];
	u64 busy_ns = 0, dynamic_uj, usage_uj, static_share_uj;
	struct share energy, usage, ratio, static_share;
	struct package *package;
	unsigned int cpus = 0;

	for_each_package(package) {
		busy_ns += package->platform.busy_ns;
		cpus += cpumask_weight(&package->online);
	}
	cpus = max(cpus, 1U);
	/* The keeper's idle stretch is the machine's only if the others were idle too. */
	if (busy_ns - keeper->platform.busy_ns > idle.duration_ns / 200) {
		busy.energy_uj += idle.energy_uj;
		busy.duration_ns += idle.duration_ns;
		busy.partial |= idle.partial;
	} else {
		books_enter_idle(books, &idle, true);
	}
	busy.busy_ns = min(busy_ns / cpus, busy.duration_ns);
	dynamic_uj = books_enter_busy(books, &busy);
	if (!busy_ns) {
		books_enter_unattributed(books, dynamic_uj);
		return;
	}

	usage_uj = scale(busy.energy_uj, busy.busy_ns, busy.duration_ns ?: 1);
	static_share_uj = scale(busy.energy_uj - dynamic_uj, busy.busy_ns, busy.duration_ns ?: 1);
	static_share = share_begin(static_share_uj, busy_ns, keeper->attribution.windows);
	energy = share_begin(dynamic_uj, busy_ns, keeper->attribution.windows);
	usage = share_begin(usage_uj, busy_ns, keeper->attribution.windows);
	ratio = share_begin(busy.energy_uj, busy_ns, keeper->attribution.windows);
	for_each_package(package) {
		struct platform_claim *claim = &package->platform;

		claim->owed.energy_uj += share_take(&energy, claim->busy_ns);
		claim->owed.usage_uj += share_take(&usage, claim->busy_ns);
		claim->owed.ratio_uj += share_take(&ratio, claim->busy_ns);
		claim->owed_static_uj += share_take(&static_share, claim->busy_ns);
		claim->busy_ns = 0;
	}
}

/* A package that has gone offline will settle no next window. */
static void write_off_departed(unsigned int lane)
{
	struct package *package;

	for_each_package(package) {
		if (package != keeper && cpumask_empty(&package->online)) {
			books_enter_unattributed(&keeper->books[lane],
						 package->platform.owed.energy_uj);
			package->platform.owed_static_uj = 0;
			package->platform.owed = (struct estimates){ 0 };
		}
	}
}

struct books *platform_fill_pot(struct pot *pot, struct package *package,
				const struct window *window, u64 busy_ns)
{
	struct platform_claim *claim = &package->platform;

	if (!keeper)
		return NULL;
	claim->busy_ns += busy_ns;
	if (package == keeper) {
		divide(window, pot->lane);
		write_off_departed(pot->lane);
	} else if (claim->busy_ns > REAL_WORK_NS) {
		window_hasten(keeper);
	}

	pot->dynamic_uj = pot->measured_uj = claim->owed.energy_uj;
	pot->usage_uj = claim->owed.usage_uj;
	pot->ratio_uj = claim->owed.ratio_uj;
	pot->static_share_uj = claim->owed_static_uj;
	claim->owed_static_uj = 0;
	claim->owed = (struct estimates){ 0 };
	return &keeper->books[pot->lane];
}
