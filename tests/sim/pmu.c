// SPDX-License-Identifier: GPL-2.0
/* A counting-only PMU for perf's generic hardware events. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>

#include "silicon.h"

/* The physics has five events; the rest are fixed multiples of those. */
static const struct generic_event {
	enum physics_event source;
	unsigned int permille;
} generic_events[PERF_COUNT_HW_MAX] = {
	[PERF_COUNT_HW_CPU_CYCLES] = { PHYSICS_CYCLES, 1000 },
	[PERF_COUNT_HW_INSTRUCTIONS] = { PHYSICS_INSTRUCTIONS, 1000 },
	[PERF_COUNT_HW_CACHE_REFERENCES] = { PHYSICS_CACHE_MISSES, 4000 },
	[PERF_COUNT_HW_CACHE_MISSES] = { PHYSICS_CACHE_MISSES, 1000 },
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = { PHYSICS_INSTRUCTIONS, 180 },
	[PERF_COUNT_HW_BRANCH_MISSES] = { PHYSICS_INSTRUCTIONS, 4 },
	[PERF_COUNT_HW_BUS_CYCLES] = { PHYSICS_REF_CYCLES, 40 },
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = { PHYSICS_CYCLES, 100 },
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = { PHYSICS_STALLED_CYCLES, 1000 },
	[PERF_COUNT_HW_REF_CPU_CYCLES] = { PHYSICS_REF_CYCLES, 1000 },
};

static DEFINE_PER_CPU(unsigned int, counters_in_use);

static u64 read_counter(const struct perf_event *event)
{
	const struct generic_event *generic = &generic_events[event->attr.config];

	if (unlikely(knobs.pmu_read_us))
		udelay(knobs.pmu_read_us);
	if (knobs.clock_only)
		return sched_clock();
	return machine_read_event(generic->source) * generic->permille / 1000;
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE || event->attr.config >= PERF_COUNT_HW_MAX)
		return -ENOENT;
	if (READ_ONCE(knobs.pmu_mediated) && !event->attr.exclude_guest)
		return -EOPNOTSUPP;
	if (READ_ONCE(knobs.pmu_errno))
		return -READ_ONCE(knobs.pmu_errno);
	return is_sampling_event(event) ? -EOPNOTSUPP : 0;
}

static void event_read(struct perf_event *event)
{
	unsigned int shift = min(READ_ONCE(knobs.count_shift), 63U);
	u64 count;

	if (event->hw.state & PERF_HES_STOPPED)
		return;
	count = read_counter(event);
	local64_add((count - local64_read(&event->hw.prev_count)) << shift, &event->count);
	local64_set(&event->hw.prev_count, count);
}

static void event_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, read_counter(event));
	event->hw.state = 0;
}

static void event_stop(struct perf_event *event, int flags)
{
	event_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int event_add(struct perf_event *event, int flags)
{
	if (this_cpu_read(counters_in_use) >= READ_ONCE(knobs.pmu_counters))
		return -EAGAIN;
	this_cpu_inc(counters_in_use);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		event_start(event, flags);
	return 0;
}

static void event_del(struct perf_event *event, int flags)
{
	event_stop(event, flags);
	this_cpu_dec(counters_in_use);
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
#ifdef PERF_PMU_CAP_HETEROGENEOUS_CPUS
	/* Without this, 6.1 lets only one hardware PMU register per boot. */
	.capabilities = PERF_PMU_CAP_HETEROGENEOUS_CPUS,
#endif
	.event_init = event_init,
	.add = event_add,
	.del = event_del,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

int pmu_init(void)
{
	return knobs.pmu ? perf_pmu_register(&pmu, "cpu", PERF_TYPE_RAW) : 0;
}

void pmu_exit(void)
{
	if (knobs.pmu)
		perf_pmu_unregister(&pmu);
}
