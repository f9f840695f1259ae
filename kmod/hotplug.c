// SPDX-License-Identifier: GPL-2.0
/* Brings each CPU into use and out again. */
#include <linux/cpuhotplug.h>
#include <linux/topology.h>

#include "hotplug.h"
#include "hw/counter_events.h"
#include "hw/rapl_perf.h"
#include "sample/sample.h"
#include "window/package.h"
#include "window/window.h"

static int dead_state, online_state;

/* This and on_cpu_down() run on that CPU. */
static int on_cpu_up(unsigned int cpu)
{
	struct package *package = gy_package_of(cpu);
	unsigned int sibling;
	int error;

	if (!package)
		return -ENOMEM;
	gy_core_energy_online(cpu);
	error = gy_sample_start(gy_window_kick_of(cpu));
	if (error) {
		gy_core_energy_offline(cpu);
		return error;
	}

	/* With more than two threads to a core, each follows one of the others. */
	sibling = cpumask_any_but(topology_sibling_cpumask(cpu), cpu);
	if (sibling < nr_cpu_ids) {
		gy_sample_pair_siblings(cpu, sibling);
		gy_sample_pair_siblings(sibling, cpu);
	}
	gy_sample_use_counters(gy_counters_open(cpu));
	gy_rapl_perf_cpu_up(package->sensors, cpu);
	gy_window_cpu_up(package, cpu);
	return 0;
}

static int on_cpu_down(unsigned int cpu)
{
	struct package *package = gy_package_of(cpu);

	gy_window_cpu_down(cpu);
	gy_rapl_perf_cpu_down(package->sensors, cpu, cpumask_first(&package->online));
	gy_core_energy_offline(cpu);
	gy_sample_use_counters(NULL);
	gy_counters_close(cpu);
	return 0;
}

static int on_cpu_dead(unsigned int cpu)
{
	gy_sample_note_cpu_death(cpu);
	return 0;
}

int gy_hotplug_init(void)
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

void gy_hotplug_exit(void)
{
	cpuhp_remove_state(online_state);
	cpuhp_remove_state_nocalls(dead_state);
}
