// SPDX-License-Identifier: GPL-2.0
/* Brings each CPU into the accounts and out again. */
#include <linux/cpuhotplug.h>
#include <linux/topology.h>

#include "counters.h"
#include "gather.h"
#include "hotplug.h"
#include "package.h"
#include "rapl_perf.h"
#include "sheet.h"
#include "slice.h"

static int dead_state, online_state;

/* This and on_cpu_down() run on that CPU. */
static int on_cpu_up(unsigned int cpu)
{
	struct package *package = package_of(cpu);
	unsigned int sibling;
	int error;

	if (!package)
		return -ENOMEM;
	error = sheets_allocate(cpu);
	if (error)
		return error;
	gather_note_core_kind();
	core_energy_online(cpu);
	slice_start(window_nudge_of(cpu));

	/* With more than two threads to a core, each follows one of the others. */
	sibling = cpumask_any_but(topology_sibling_cpumask(cpu), cpu);
	if (sibling < nr_cpu_ids) {
		slice_pair_siblings(cpu, sibling);
		slice_pair_siblings(sibling, cpu);
	}
	slice_use_counters(counters_open(cpu));
	rapl_perf_cpu_up(package, cpu);
	window_cpu_up(package, cpu);
	return 0;
}

static int on_cpu_down(unsigned int cpu)
{
	window_cpu_down(cpu);
	rapl_perf_cpu_down(package_of(cpu), cpu);
	core_energy_offline(cpu);
	slice_use_counters(NULL);
	counters_close(cpu);
	return 0;
}

static int on_cpu_dead(unsigned int cpu)
{
	slice_note_death(cpu);
	return 0;
}

int hotplug_init(void)
{
	dead_state =
		cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "geryon:dead", NULL, on_cpu_dead);
	if (dead_state < 0)
		return dead_state;
	/* A dynamic state comes up after perf's and goes down before it. */
	online_state =
		cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "geryon:online", on_cpu_up, on_cpu_down);
	if (online_state < 0)
		cpuhp_remove_state_nocalls(dead_state);
	return min(online_state, 0);
}

void hotplug_exit(void)
{
	cpuhp_remove_state(online_state);
	cpuhp_remove_state_nocalls(dead_state);
}
