// SPDX-License-Identifier: GPL-2.0
/* Maps the guest's CPUs, all of which must be online at load, onto simulated packages. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/topology.h>

#include "silicon.h"

/* Fans, disks and conversion losses, as a share of what the packages and DRAM draw. */
#define PSYS_OVERHEAD_DIVISOR 4

DEFINE_PER_CPU(struct silicon_cpu, silicon_cpus);
struct silicon_package *packages;
unsigned int nr_packages;

unsigned long package_lock_and_advance(struct silicon_package *package) __acquires(&package->lock)
{
	unsigned long flags;

	/*
	 * Queueing would hand the lock to CPUs that the host is not running, and with more
	 * CPUs than host cores the queue then moves slower than interrupts join it.
	 */
	local_irq_save(flags);
	while (!raw_spin_trylock(&package->lock))
		cpu_relax();
	physics_advance(&package->physics, ktime_get_mono_fast_ns());
	return flags;
}

void package_unlock(struct silicon_package *package, unsigned long flags) __releases(&package->lock)
{
	raw_spin_unlock_irqrestore(&package->lock, flags);
}

u64 machine_read_event(enum physics_event event)
{
	struct silicon_cpu *cpu = raw_cpu_ptr(&silicon_cpus);
	unsigned long flags = package_lock_and_advance(cpu->package);
	u64 count = cpu->thread->milli_events[event] / 1000;

	package_unlock(cpu->package, flags);
	return count;
}

u64 machine_psys_pj(void)
{
	u64 sum_pj = 0;

	for (unsigned int i = 0; i < nr_packages; i++) {
		unsigned long flags = package_lock_and_advance(&packages[i]);

		sum_pj += packages[i].physics.shown_pj[PHYSICS_PACKAGE] +
			  packages[i].physics.shown_pj[PHYSICS_DRAM];
		package_unlock(&packages[i], flags);
	}
	return sum_pj + sum_pj / PSYS_OVERHEAD_DIVISOR;
}

static struct silicon_package *find_or_add_package(int id, int die)
{
	struct silicon_package *package;
	u64 now_ns = ktime_get_mono_fast_ns();

	for (package = packages; package < packages + nr_packages; package++)
		if (package->id == id && package->die == die)
			return package;

	raw_spin_lock_init(&package->lock);
	package->id = id;
	package->die = die;
	package->physics = (struct physics_package){
		.settings = knobs.physics,
		.threads = kcalloc(nr_cpu_ids, sizeof(struct physics_thread), GFP_KERNEL),
		.now_ns = now_ns,
		.tick = now_ns / PHYSICS_TICK_NS,
		.random = (u64)knobs.seed << 32 | nr_packages,
	};
	if (!package->physics.threads)
		return NULL;
	nr_packages++;
	return package;
}

static int add_cpu_to_package(int number)
{
	struct silicon_cpu *cpu = per_cpu_ptr(&silicon_cpus, number);
	int first_sibling = cpumask_first(topology_sibling_cpumask(number));

	cpu->package = find_or_add_package(topology_physical_package_id(number),
					   knobs.per_die ? topology_die_id(number) : 0);
	if (!cpu->package)
		return -ENOMEM;
	cpumask_set_cpu(number, &cpu->package->cpus);
	cpu->thread = &cpu->package->physics.threads[cpu->package->physics.nr_threads++];
	/* With nothing hooked, a CPU counts as always busy. */
	cpu->thread->context = knobs.clock_only ? PHYSICS_TASK : PHYSICS_IDLE;
	cpu->thread->task = physics_task_load("compute", number, knobs.seed);
	if (first_sibling != number) {
		cpu->thread->sibling = per_cpu(silicon_cpus, first_sibling).thread;
		cpu->thread->sibling->sibling = cpu->thread;
	}
	return 0;
}

int machine_init(void)
{
	int number, error = 0;

	if (num_online_cpus() != num_possible_cpus())
		return -ENODEV;

	/* The knobs walk the packages, under this lock. */
	kernel_param_lock(THIS_MODULE);
	packages = kcalloc(nr_cpu_ids, sizeof(*packages), GFP_KERNEL);
	for_each_possible_cpu(number) {
		error = packages ? add_cpu_to_package(number) : -ENOMEM;
		if (error)
			break;
	}
	kernel_param_unlock(THIS_MODULE);

	if (error)
		machine_exit();
	return error;
}

void machine_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	while (nr_packages)
		kfree(packages[--nr_packages].physics.threads);
	kfree(packages);
	kernel_param_unlock(THIS_MODULE);
}
