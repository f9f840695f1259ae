// SPDX-License-Identifier: GPL-2.0-or-later
/* What kmod/settle does for a window of the module, for one of a trace. */
#include "window.h"

static const struct regression_settings settings = REGRESSION_DEFAULTS;

static const enum geryon_domain domains[NR_TRACE_DOMAINS] = {
	[TRACE_PACKAGE] = GERYON_DOMAIN_PACKAGE,
	[TRACE_DRAM] = GERYON_DOMAIN_DRAM,
};

static const enum geryon_activity_kind kinds[NR_TRACE_KINDS] = {
	[TRACE_TASK] = GERYON_ACTIVITY_KIND_TASK,
	[TRACE_INTERRUPTS] = GERYON_ACTIVITY_KIND_INTERRUPTS,
	[TRACE_UNTRACKED] = GERYON_ACTIVITY_KIND_UNTRACKED,
};

struct replayed_package *replayed_package_new(void)
{
	struct replayed_package *package = g_new0(struct replayed_package, 1);

	gy_attribution_init(&package->attribution);
	return package;
}

/* Returns the bill that its shares go on, if it is a task's. */
static struct replayed_bill *make_sample(struct task_sample *sample,
					 const struct trace_activity *row, struct bills *bills)
{
	const struct replayed_thread *thread =
		row->kind == TRACE_TASK ? bills_find_thread(bills, row) : NULL;

	*sample = (struct task_sample){
		.own_ns = row->own_ns,
		.cpu_ns = row->cpu_ns,
		.shared_ns = row->shared_ns,
		.counted_ns = row->counted_ns,
		.counts = { row->cycles, row->instructions, row->cache_misses },
		.core_uj = row->core_uj,
		.program = thread ? thread->program : kinds[row->kind],
		.cgroup = thread ? thread->cgroup : 0,
		.kind = kinds[row->kind],
		.core_kind = row->on_efficiency_core ? CORE_EFFICIENCY : CORE_PERFORMANCE,
	};
	return thread ? thread->bill : NULL;
}

static void make_activity(struct activity *activity, struct replayed_bill **billed,
			  const struct trace_window *window, struct bills *bills)
{
	activity->duration_ns = window->duration_ns - window->idle_ns;
	activity->cpus = window->cpus;
	activity->nominal_khz = window->nominal_khz;
	activity->has_temperature = window->has_temperature;
	activity->temperature_mc = window->temperature_mc;
	activity_begin(activity);
	for (unsigned int i = 0; i < window->nr_activity; i++) {
		billed[i] = make_sample(&activity->samples[activity->nr_samples++],
					&window->activity[i], bills);
		/* A trace does not say where a thread ran, so each stands for a CPU. */
		activity_add_cpu(activity, window->activity[i].cpu_ns);
	}
	if (window->asleep_ns != GERYON_UNKNOWN)
		activity->asleep = fixed_ratio(min(window->asleep_ns, activity->duration_ns),
					       max(activity->duration_ns, 1));
}

/* The module may have measured the level long before the recording began. */
static void follow_static_level(struct static_power *power, uint64_t level_uw)
{
	if (level_uw != GERYON_UNKNOWN)
		gy_static_power_set(power, level_uw, GERYON_STATIC_METHOD_SET);
	else if (power->method == GERYON_STATIC_METHOD_SET)
		gy_static_power_unset(power);
}

static void pay_domain(struct replayed_package *package, const struct trace_window *window,
		       enum trace_domain domain, bool neighbours_idle, struct activity *activity)
{
	const struct trace_energy *energy = &window->energy[domain];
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
	struct window_energy divided = { .domain = domains[domain], .domain_index = domain };
	struct books *books = &package->books[domain];

	package->has_domain[domain] |= is_known;
	if (!package->has_domain[domain])
		return;
	follow_static_level(&books->static_power, energy->static_uw);
	if (idle.duration_ns || idle.energy_uj)
		gy_books_divide_idle(books, &divided.entry, &idle, neighbours_idle);
	gy_window_energy_divide(&divided, books, &busy, activity);
	gy_attribution_share(&package->attribution, &settings, activity, &divided);
	gy_books_enter(books, &divided.entry);
}

void attribute_window(struct replayed_package *package, const struct trace_window *window,
		      bool neighbours_idle, struct bills *bills)
{
	struct task_sample *samples = g_new(struct task_sample, window->nr_activity + 1);
	struct replayed_bill **billed = g_new0(struct replayed_bill *, window->nr_activity + 1);
	struct activity activity = { .samples = samples };

	package->attribution.tdp_mw = window->tdp_mw;
	make_activity(&activity, billed, window, bills);
	gy_attribution_begin(&package->attribution, &settings, &activity);
	for (enum trace_domain domain = 0; domain < NR_TRACE_DOMAINS; domain++) {
		pay_domain(package, window, domain, neighbours_idle, &activity);
		for (unsigned int i = 0; i < activity.nr_samples; i++) {
			if (billed[i])
				estimates_add_to_total(&billed[i]->domains[domain],
						       &samples[i].shares[domain]);
		}
	}
	g_free(billed);
	g_free(samples);
}

uint64_t replayed_energy_uj(const struct replayed_bill *bill)
{
	return bill->domains[TRACE_PACKAGE].energy_uj + bill->domains[TRACE_DRAM].energy_uj;
}

uint64_t replayed_uncertainty_uj(const struct replayed_bill *bill)
{
	return estimates_uncertainty_uj(&bill->domains[TRACE_PACKAGE]) +
	       estimates_uncertainty_uj(&bill->domains[TRACE_DRAM]);
}
