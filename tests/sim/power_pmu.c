// SPDX-License-Identifier: GPL-2.0
/*
 * A power PMU as powercap offers it for TPMI, faults and all: a missing domain reads zero,
 * the scale is rounded down, a wrap steps back, and an event dies with its CPU.
 */
#include <linux/module.h>
#include <linux/perf_event.h>

#include "silicon.h"

static const int registers[] = {
	[1] = PHYSICS_CORES, [2] = PHYSICS_PACKAGE, [3] = PHYSICS_DRAM,
	[4] = PHYSICS_GPU,   [5] = SILICON_PSYS,
};

static u64 read_register(const struct perf_event *event)
{
	return knobs.power_pmu & BIT(event->hw.idx) ? registers_read_energy(event->hw.idx) : 0;
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (!event->attr.config || event->attr.config >= ARRAY_SIZE(registers) || event->cpu < 0)
		return -EINVAL;
	event->hw.idx = registers[event->attr.config];
	return 0;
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

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.event_init = event_init,
	.add = event_add,
	.del = event_stop,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

int power_pmu_init(void)
{
	return knobs.power_pmu ? perf_pmu_register(&pmu, "power", -1) : 0;
}

void power_pmu_exit(void)
{
	if (knobs.power_pmu)
		perf_pmu_unregister(&pmu);
}
