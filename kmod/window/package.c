// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/topology.h>

#include "base/calibration.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"
#include "hw/rapl.h"
#include "hw/source.h"
#include "window/package.h"

LIST_HEAD(gy_packages);
struct package *gy_psys_keeper;

static bool is_per_core(unsigned int domain_index)
{
	return gy_domain_list[domain_index] == GERYON_DOMAIN_CORES && gy_rapl_counts_per_core();
}

bool gy_package_has_domain(const struct package *package, unsigned int domain_index)
{
	return package->sensors[domain_index].present || is_per_core(domain_index) ||
	       !source_is_rapl();
}

static void open_domain(struct package *package, unsigned int domain_index)
{
	struct sensor *sensor = &package->sensors[domain_index];
	enum geryon_domain domain = gy_domain_list[domain_index];
	struct books *books = &package->books[domain_index];

	if (is_per_core(domain_index))
		sensor->present = false;
	if (domain == GERYON_DOMAIN_PSYS && sensor->present) {
		gy_psys_keeper = gy_psys_keeper ?: package;
		sensor->present = gy_psys_keeper == package;
	}

	books->resolution_uj = sensor->resolution_uj;
	books->may_rest = sensor->energy_counter.may_rest || is_per_core(domain_index);
}

/* The level is for a whole package, so its dies take equal parts. */
void gy_package_set_static(struct package *package, unsigned int domain_index, u32 level_mw,
			   enum geryon_static_method method)
{
	const struct package *other;
	unsigned int dies = 1;

	lockdep_assert_held(&gy_ledger_lock);
	for_each_package(other)
		dies += other != package && other->id == package->id &&
			gy_package_has_domain(other, domain_index);
	gy_static_power_set(&package->books[domain_index].static_power, level_mw * 1000ULL / dies,
			    method);
}

static void apply_static_parameters(struct package *package)
{
	unsigned int domain_index;

	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++) {
		int level_mw = gy_calibrated_mw(package->id, gy_domain_list[domain_index]);

		if (gy_domain_list[domain_index] == GERYON_DOMAIN_PACKAGE &&
		    gy_params.static_mw != PARAM_UNSET)
			gy_package_set_static(package, domain_index, gy_params.static_mw,
					      GERYON_STATIC_METHOD_SET);
		else if (level_mw >= 0 && !source_is_modelled())
			gy_package_set_static(package, domain_index, level_mw,
					      GERYON_STATIC_METHOD_CALIBRATED);
	}
}

struct package *gy_package_of(unsigned int cpu)
{
	u32 die = gy_rapl_counts_per_die() ? topology_die_id(cpu) : 0;
	/* A feed covers the whole machine. */
	u32 id = source_is_fed() ? 0 : topology_physical_package_id(cpu);
	struct package *package, *other;
	unsigned int domain_index;

	for_each_package(package) {
		if (package->id == id && package->die == die)
			return package;
	}
	package = kvzalloc_node(sizeof(*package), GFP_KERNEL, cpu_to_node(cpu));
	if (!package)
		return NULL;
	package->id = id;
	package->die = die;
	package->tdp_mw = source_is_modelled() ? gy_params.tdp_mw : gy_rapl_read_tdp_mw();
	package->settled_ns = ktime_get_ns();
	raw_spin_lock_init(&package->lock);
	gy_attribution_init(&package->attribution);
	package->attribution.tdp_mw = package->tdp_mw;
	health_add(HEALTH_TABLE_BYTES, sizeof(*package));
	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++)
		gy_sensor_probe(&package->sensors[domain_index], gy_domain_list[domain_index],
				&package->lock);

	mutex_lock(&gy_ledger_lock);
	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++)
		open_domain(package, domain_index);
	list_add_tail_rcu(&package->list, &gy_packages);
	for_each_package(other) {
		if (other->id == id)
			apply_static_parameters(other);
	}
	mutex_unlock(&gy_ledger_lock);
	return package;
}

enum geryon_domain_state gy_package_domain_state(struct package *package, unsigned int domain_index)
{
	enum geryon_domain_state state = GERYON_DOMAIN_STATE_LIVE;

	raw_spin_lock_irq(&package->lock);
	if (cpumask_empty(&package->online))
		state = GERYON_DOMAIN_STATE_OFFLINE;
	else if (package->sensors[domain_index].faulty)
		state = GERYON_DOMAIN_STATE_FAULTY;
	else if (energy_counter_is_stuck(&package->sensors[domain_index].energy_counter) ||
		 (source_is_fed() && !feed_is_live(&package->feed, ktime_get_ns())))
		state = GERYON_DOMAIN_STATE_STUCK;
	raw_spin_unlock_irq(&package->lock);
	return state;
}

bool gy_domain_has_moved(unsigned int domain_index)
{
	const struct package *package;

	lockdep_assert_held(&gy_ledger_lock);
	for_each_package(package) {
		if (package->books[domain_index].total_uj)
			return true;
	}
	return false;
}

u64 gy_packages_settled_ns(void)
{
	u64 settled_ns = ktime_get_ns();
	struct package *package;

	lockdep_assert_held(&gy_ledger_lock);
	for_each_package(package) {
		if (!cpumask_empty(&package->online))
			settled_ns = min(settled_ns, package->settled_ns);
	}
	return settled_ns;
}

int gy_packages_init(void)
{
	gy_books_opened_ns = ktime_get_ns();
	return 0;
}

void gy_packages_exit(void)
{
	struct package *package, *next;

	list_for_each_entry_safe(package, next, &gy_packages, list)
		kvfree(package);
}
