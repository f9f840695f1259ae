// SPDX-License-Identifier: GPL-2.0
/*
 * A power PMU as powercap offers it for TPMI, faults and all: a missing domain reads zero,
 * the scale is rounded down, a wrap steps back, and an event dies with its CPU. Unbinding a
 * package frees what its events read, and binding one with a new domain registers the PMU afresh.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/vmalloc.h>

#include "silicon.h"

static const int registers[] = {
	[1] = PHYSICS_CORES, [2] = PHYSICS_PACKAGE, [3] = PHYSICS_DRAM,
	[4] = PHYSICS_GPU,   [5] = SILICON_PSYS,
};

/* Unmapped when freed, so that a late read faults on any kernel. */
struct bound_package {
	struct list_head list;
	const struct silicon_package *package;
	unsigned int domains;
};

static DEFINE_MUTEX(binding_lock);
static LIST_HEAD(bound_packages);
static unsigned int registered_domains;

static u64 read_register(const struct perf_event *event)
{
	const struct bound_package *bound = event->pmu_private;

	return bound->domains & BIT(event->hw.idx) ? registers_read_energy(event->hw.idx) : 0;
}

static int event_init(struct perf_event *event)
{
	struct bound_package *bound;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (!event->attr.config || event->attr.config >= ARRAY_SIZE(registers) || event->cpu < 0)
		return -EINVAL;
	event->hw.idx = registers[event->attr.config];
	list_for_each_entry(bound, &bound_packages, list) {
		if (cpumask_test_cpu(event->cpu, &bound->package->cpus))
			event->pmu_private = bound;
	}
	return event->pmu_private ? 0 : -ENODEV;
}

static void event_read(struct perf_event *event)
{
	u64 unit_nj = NSEC_PER_SEC >> registers_unit_shift(event->hw.idx);
	u64 count = read_register(event);

	local64_add((count - local64_xchg(&event->hw.prev_count, count)) *
			    ((unit_nj << 32) / NSEC_PER_SEC),
		    &event->count);
}

static void event_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, read_register(event));
}

static int event_add(struct perf_event *event, int flags)
{
	event_start(event, flags);
	return 0;
}

static void event_stop(struct perf_event *event, int flags)
{
	event_read(event);
}

static const struct pmu blank_pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.event_init = event_init,
	.add = event_add,
	.del = event_stop,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

static struct pmu pmu;

static void unregister_pmu(void)
{
	if (registered_domains)
		perf_pmu_unregister(&pmu);
	memset(&pmu, 0, sizeof(pmu));
	registered_domains = 0;
}

int power_pmu_bind(struct device *device, unsigned int index)
{
	struct bound_package *bound = vzalloc(sizeof(*bound));
	unsigned int domains;
	int error = 0;

	if (!bound)
		return -ENOMEM;
	bound->package = &packages[index];
	bound->domains = knobs.power_pmu;
	if (bound->package->id != knobs.psys_package)
		bound->domains &= ~BIT(SILICON_PSYS);

	mutex_lock(&binding_lock);
	domains = registered_domains | bound->domains;
	if (domains != registered_domains) {
		unregister_pmu();
		pmu = blank_pmu;
		error = perf_pmu_register(&pmu, "power", -1);
	}
	if (error) {
		vfree(bound);
	} else {
		registered_domains = domains;
		list_add(&bound->list, &bound_packages);
		dev_set_drvdata(device, bound);
	}
	mutex_unlock(&binding_lock);
	return error;
}

void power_pmu_unbind(struct device *device)
{
	struct bound_package *bound = dev_get_drvdata(device);

	mutex_lock(&binding_lock);
	list_del(&bound->list);
	if (list_empty(&bound_packages))
		unregister_pmu();
	mutex_unlock(&binding_lock);
	vfree(bound);
	vm_unmap_aliases();
}
