// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/topology.h>

#include "calibration.h"
#include "health.h"
#include "package.h"
#include "params.h"

DEFINE_MUTEX(ledger_lock);
LIST_HEAD(packages);
u64 books_opened_ns;

static bool is_per_core(unsigned int lane)
{
	return lane_domains[lane] == GERYON_DOMAIN_CORES && rapl_counts_per_core();
}

bool package_has_lane(const struct package *package, unsigned int lane)
{
	return package->sensors[lane].present || is_per_core(lane) || !source_is_rapl();
}

static void open_lane(struct package *package, unsigned int lane)
{
	struct sensor *sensor = &package->sensors[lane];
	enum geryon_domain domain = lane_domains[lane];
	struct books *books = &package->books[lane];

	if (is_per_core(lane))
		sensor->present = false;
	if (domain == GERYON_DOMAIN_PSYS && sensor->present)
		sensor->present = platform_elect(package);

	books->resolution_uj = sensor->resolution_uj;
	books->may_rest = sensor->odometer.may_rest || is_per_core(lane);
}

/* The level is for a whole package, so its dies take equal parts. */
void package_set_static(struct package *package, unsigned int lane, u32 level_mw,
			enum geryon_static_method method)
{
	const struct package *other;
	unsigned int dies = 1;

	for_each_package(other)
		dies += other != package && other->id == package->id &&
			package_has_lane(other, lane);
	static_power_set(&package->books[lane].static_power, level_mw * 1000ULL / dies, method);
}

static void apply_static_parameters(struct package *package)
{
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		int level_mw = calibrated_mw(package->id, lane_domains[lane]);

		if (lane_domains[lane] == GERYON_DOMAIN_PACKAGE && params.static_mw != PARAM_UNSET)
			package_set_static(package, lane, params.static_mw,
					   GERYON_STATIC_METHOD_SET);
		else if (level_mw >= 0 && !source_is_modelled())
			package_set_static(package, lane, level_mw,
					   GERYON_STATIC_METHOD_CALIBRATED);
	}
}

struct package *package_of(unsigned int cpu)
{
	u32 die = rapl_counts_per_die() ? topology_die_id(cpu) : 0;
	/* A feed covers the whole machine. */
	u32 id = source_is_fed() ? 0 : topology_physical_package_id(cpu);
	struct package *package, *other;
	unsigned int lane;

	for_each_package(package) {
		if (package->id == id && package->die == die)
			return package;
	}
	package = kvzalloc_node(sizeof(*package), GFP_KERNEL, cpu_to_node(cpu));
	if (!package)
		return NULL;
	package->id = id;
	package->die = die;
	package->tdp_mw = source_is_modelled() ? params.tdp_mw : rapl_read_tdp_mw();
	package->settled_ns = ktime_get_ns();
	raw_spin_lock_init(&package->lock);
	attribution_init(&package->attribution);
	package->attribution.tdp_mw = package->tdp_mw;
	health_add(HEALTH_TABLE_BYTES, sizeof(*package));
	window_clock_init(&package->clock);
	for (lane = 0; lane < nr_lanes; lane++)
		sensor_probe(&package->sensors[lane], lane_domains[lane]);

	mutex_lock(&ledger_lock);
	for (lane = 0; lane < nr_lanes; lane++)
		open_lane(package, lane);
	list_add_tail_rcu(&package->list, &packages);
	for_each_package(other) {
		if (other->id == id)
			apply_static_parameters(other);
	}
	mutex_unlock(&ledger_lock);
	return package;
}

enum geryon_domain_state package_lane_state(struct package *package, unsigned int lane)
{
	enum geryon_domain_state state = GERYON_DOMAIN_STATE_LIVE;

	raw_spin_lock_irq(&package->lock);
	if (cpumask_empty(&package->online))
		state = GERYON_DOMAIN_STATE_OFFLINE;
	else if (package->sensors[lane].faulty)
		state = GERYON_DOMAIN_STATE_FAULTY;
	else if (odometer_is_stuck(&package->sensors[lane].odometer) ||
		 (source_is_fed() && !feed_is_live(&package->feed, ktime_get_ns())))
		state = GERYON_DOMAIN_STATE_STUCK;
	raw_spin_unlock_irq(&package->lock);
	return state;
}

bool lane_has_moved(unsigned int lane)
{
	const struct package *package;

	for_each_package(package) {
		if (package->books[lane].total_uj)
			return true;
	}
	return false;
}

u64 packages_settled_ns(void)
{
	u64 settled_ns = ktime_get_ns();
	struct package *package;

	for_each_package(package) {
		if (!cpumask_empty(&package->online))
			settled_ns = min(settled_ns, package->settled_ns);
	}
	return settled_ns;
}

int packages_init(void)
{
	books_opened_ns = ktime_get_ns();
	return 0;
}

void packages_exit(void)
{
	struct package *package, *next;

	list_for_each_entry_safe(package, next, &packages, list)
		kvfree(package);
}
