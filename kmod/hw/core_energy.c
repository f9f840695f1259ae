// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's cores domain has a counter in each core, which only that core can read.
 * Idle cores are not woken for it: a CPU reads it as it enters or leaves idle and
 * when it swaps its own buffers, and no more often than the counter moves.
 */
#include <linux/percpu.h>
#include <linux/spinlock.h>
#include <linux/topology.h>

#include "base/health.h"
#include "base/params.h"
#include "hw/core_energy.h"
#include "hw/rapl.h"
#include "hw/source.h"

#define UPDATE_PERIOD_NS NSEC_PER_MSEC
#define BUSY_CORE_UW 30000000

/* SMT siblings share the counter, and so one of these. */
struct core_meter {
	raw_spinlock_t lock;
	u64 tried_ns;
	struct sensor sensor;
};

static DEFINE_PER_CPU(struct core_meter, meters) = {
	.lock = __RAW_SPIN_LOCK_UNLOCKED(meters.lock),
};
static DEFINE_PER_CPU(struct core_meter *, meter_in_use);

void gy_core_energy_online(unsigned int cpu)
{
	struct core_meter *meter = NULL;
	unsigned int sibling;

	if (!gy_rapl_counts_per_core())
		return;
	for_each_cpu(sibling, topology_sibling_cpumask(cpu)) {
		if (sibling != cpu && !meter)
			meter = per_cpu(meter_in_use, sibling);
	}
	if (!meter) {
		meter = per_cpu_ptr(&meters, cpu);
		raw_spin_lock_irq(&meter->lock);
		gy_sensor_probe(&meter->sensor, GERYON_DOMAIN_CORES, &meter->lock);
		/* A sleeping core may draw too little to count. */
		meter->sensor.energy_counter.may_rest = true;
		raw_spin_unlock_irq(&meter->lock);
	}
	WRITE_ONCE(per_cpu(meter_in_use, cpu), meter);
}

/* By the time it is back, its sibling may have counted the core on another meter. */
void gy_core_energy_offline(unsigned int cpu)
{
	WRITE_ONCE(per_cpu(meter_in_use, cpu), NULL);
}

void gy_core_energy_read(struct core_energy *sum, u64 now_ns, bool was_idle)
{
	struct core_meter *meter = __this_cpu_read(meter_in_use);
	u64 *part_uj = &sum->recent_uj;
	u64 age_ns;

	lockdep_assert_irqs_disabled();
	if (!meter)
		return;
	age_ns = abs((s64)(now_ns - READ_ONCE(meter->tried_ns)));
	if (age_ns < UPDATE_PERIOD_NS)
		return;
	if (was_idle && age_ns > 2 * window_ns())
		part_uj = &sum->asleep_uj;
	else if (READ_ONCE(meter->tried_ns) + 2 * window_ns() < sum->since_ns)
		part_uj = &sum->stale_uj;

	raw_spin_lock(&meter->lock);
	/* An isolated core can spin unread past a wrap. With 32 places, a unit is the range. */
	if (!was_idle && meter->sensor.energy_counter.has_baseline &&
	    energy_uj_of(BUSY_CORE_UW, age_ns) > meter->sensor.energy_counter.unit)
		health_count(HEALTH_DISCARDED_READINGS);
	WRITE_ONCE(meter->tried_ns, now_ns);
	gy_sensor_read(&meter->sensor, now_ns, part_uj);
	raw_spin_unlock(&meter->lock);
}
