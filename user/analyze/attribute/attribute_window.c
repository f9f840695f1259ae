// SPDX-License-Identifier: GPL-2.0-or-later
/* What kmod/gather.c and kmod/settle.c do for a window of the module, for one of a trace. */
#include "attribute_window.h"

static const struct regression_settings settings = REGRESSION_DEFAULTS;

static const enum geryon_domain domains[NR_TRACE_DOMAINS] = {
	[TRACE_PACKAGE] = GERYON_DOMAIN_PACKAGE,
	[TRACE_DRAM] = GERYON_DOMAIN_DRAM,
};

static const enum payee payees[NR_TRACE_KINDS] = {
	[TRACE_TASK] = PAYEE_TASK,
	[TRACE_INTERRUPTS] = PAYEE_INTERRUPTS,
	[TRACE_UNTRACKED] = PAYEE_UNKNOWN,
};

struct replayed_package *replayed_package_new(void)
{
	struct replayed_package *package = g_new0(struct replayed_package, 1);

	attribution_init(&package->attribution);
	return package;
}

static void make_runner(struct runner *runner, struct replayed_package *package,
			const struct trace_activity *row, struct bills *bills)
{
	enum payee payee = payees[row->kind];

	*runner = (struct runner){
		.own_ns = row->own_ns,
		.cpu_ns = row->cpu_ns,
		.shared_ns = row->shared_ns,
		.counted_ns = row->counted_ns,
		.counts = { row->cycles, row->instructions, row->cache_misses },
		.core_uj = row->core_uj,
		.program = payee,
		.estimates = package->nobodys,
		.pooled = package->nobodys,
		.payee = payee,
		.core_kind = row->on_efficiency_core ? CORE_EFFICIENCY : CORE_PERFORMANCE,
	};
	if (payee == PAYEE_TASK) {
		struct replayed_thread *thread = bills_find_thread(bills, row);

		runner->program = thread->program;
		runner->cgroup = thread->cgroup;
		runner->pooled = thread->bill->lanes;
	}
}

static void make_workload(struct workload *workload, struct replayed_package *package,
			  const struct trace_window *window, struct bills *bills)
{
	workload->duration_ns = window->duration_ns - window->idle_ns;
	workload->cpus = window->cpus;
	workload->nominal_khz = window->nominal_khz;
	workload->has_temperature = window->has_temperature;
	workload->temperature_mc = window->temperature_mc;
	workload_begin(workload);
	for (unsigned int i = 0; i < window->nr_activity; i++) {
		make_runner(&workload->runners[workload->nr_runners++], package,
			    &window->activity[i], bills);
		/* A trace does not say where a thread ran, so each stands for a CPU. */
		workload_add_cpu(workload, window->activity[i].cpu_ns);
	}
	if (window->asleep_ns != GERYON_UNKNOWN)
		workload->asleep = fixed_ratio(lesser(window->asleep_ns, workload->duration_ns),
					       greater(workload->duration_ns, 1));
}

/* The module may have measured the level long before the recording began. */
static void follow_static_level(struct static_power *power, uint64_t level_uw)
{
	if (level_uw != GERYON_UNKNOWN)
		static_power_set(power, level_uw, GERYON_STATIC_METHOD_SET);
	else if (power->method == GERYON_STATIC_METHOD_SET)
		static_power_unset(power);
}

static void pay_lane(struct replayed_package *package, const struct trace_window *window,
		     enum trace_domain lane, bool neighbours_idle, struct workload *workload)
{
	const struct trace_energy *energy = &window->energy[lane];
	bool is_known = energy->total_uj != GERYON_UNKNOWN;
	struct power_sample idle = {
		.energy_uj = energy->idle_uj,
		.duration_ns = window->idle_ns,
		.partial = energy->partial || !is_known,
	};
	struct power_sample busy = {
		.energy_uj = is_known ? energy->total_uj - energy->idle_uj : 0,
		.duration_ns = window->duration_ns - window->idle_ns,
		.partial = idle.partial,
	};
	struct pot pot = { .domain = domains[lane], .lane = lane };
	struct books *books = &package->books[lane];
	struct payout payout;

	package->has_domain[lane] |= is_known;
	if (!package->has_domain[lane])
		return;
	follow_static_level(&books->static_power, energy->static_uw);
	if (idle.duration_ns || idle.energy_uj)
		books_enter_idle(books, &idle, neighbours_idle);
	pot_fill(&pot, books, &busy, workload);
	payout = attribution_pay(&package->attribution, &settings, workload, &pot);
	books_enter_dynamic(books, pot.dynamic_uj, &payout);
}

void attribute_window(struct replayed_package *package, const struct trace_window *window,
		      bool neighbours_idle, struct bills *bills)
{
	g_autofree struct runner *runners = g_new(struct runner, window->nr_activity + 1);
	struct workload workload = { .runners = runners };

	package->attribution.tdp_mw = window->tdp_mw;
	make_workload(&workload, package, window, bills);
	attribution_begin(&package->attribution, &settings, &workload);
	for (enum trace_domain lane = 0; lane < NR_TRACE_DOMAINS; lane++)
		pay_lane(package, window, lane, neighbours_idle, &workload);
}

uint64_t replayed_energy_uj(const struct replayed_bill *bill)
{
	return bill->lanes[TRACE_PACKAGE].energy_uj + bill->lanes[TRACE_DRAM].energy_uj;
}

uint64_t replayed_uncertainty_uj(const struct replayed_bill *bill)
{
	return estimates_uncertainty_uj(&bill->lanes[TRACE_PACKAGE]) +
	       estimates_uncertainty_uj(&bill->lanes[TRACE_DRAM]);
}
