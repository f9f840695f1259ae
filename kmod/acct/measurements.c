// SPDX-License-Identifier: GPL-2.0
/*
 * Follows a process and its descendants, wherever they go: a child inherits its
 * creator's list of measurements, so neither a new session nor a new parent sheds it.
 * The list holds ids, not pointers, so a daemon does not keep an ended measurement.
 */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "acct/measurements.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"

/* gy_ledger_lock */
static DEFINE_XARRAY(measurements);
static LIST_HEAD(all_measured);
static u64 last_id;

void gy_measurements_add(const struct measured *measured, const struct group_usage *group)
{
	struct measurement *measurement;
	unsigned int i;

	lockdep_assert_held(&gy_ledger_lock);
	for (i = 0; i < measured->count; i++) {
		measurement = xa_load(&measurements, measured->ids[i]);
		if (measurement)
			gy_group_usage_add(&measurement->group, group);
	}
}

void gy_measured_put(struct measured *measured)
{
	lockdep_assert_held(&gy_ledger_lock);
	if (measured && refcount_dec_and_test(&measured->processes)) {
		list_del(&measured->list);
		kfree(measured);
	}
}

/* Those of @old that still run, and @id. */
static struct measured *extended(const struct measured *old, u64 id)
{
	struct measured *measured = kzalloc(sizeof(*measured), GFP_KERNEL);
	unsigned int i;

	if (!measured)
		return ERR_PTR(-ENOMEM);
	for (i = 0; old && i < old->count; i++) {
		if (xa_load(&measurements, old->ids[i]))
			measured->ids[measured->count++] = old->ids[i];
	}
	if (measured->count == ARRAY_SIZE(measured->ids)) {
		kfree(measured);
		return ERR_PTR(-E2BIG);
	}
	measured->ids[measured->count++] = id;
	refcount_set(&measured->processes, 1);
	list_add(&measured->list, &all_measured);
	return measured;
}

struct measurement *gy_measurement_start(const struct client *client, struct measured **list)
{
	struct measurement *measurement;
	struct measured *measured;

	lockdep_assert_held(&gy_ledger_lock);
	if (health_read(HEALTH_MEASUREMENTS) >= gy_params.max_measurements)
		return ERR_PTR(-ENOSPC);
	measured = extended(*list, ++last_id);
	if (IS_ERR(measured))
		return ERR_CAST(measured);
	measurement = kzalloc(sizeof(*measurement), GFP_KERNEL);
	if (!measurement || xa_insert(&measurements, last_id, measurement, GFP_KERNEL)) {
		kfree(measurement);
		gy_measured_put(measured);
		return ERR_PTR(-ENOMEM);
	}
	measurement->id = last_id;
	measurement->client = *client;
	*list = measured;
	health_count(HEALTH_MEASUREMENTS);
	return measurement;
}

struct measurement *gy_measurement_find(const struct client *client, u64 id)
{
	struct measurement *measurement = xa_load(&measurements, id);

	lockdep_assert_held(&gy_ledger_lock);
	return measurement && clients_match(&measurement->client, client) ? measurement : NULL;
}

void gy_measurement_stop(struct measurement *measurement)
{
	lockdep_assert_held(&gy_ledger_lock);
	xa_erase(&measurements, measurement->id);
	kfree(measurement);
	health_add(HEALTH_MEASUREMENTS, -1);
}

unsigned int gy_measurement_processes(const struct measurement *measurement)
{
	const struct measured *measured;
	unsigned int i, processes = 0;

	lockdep_assert_held(&gy_ledger_lock);
	list_for_each_entry(measured, &all_measured, list) {
		for (i = 0; i < measured->count; i++) {
			if (measured->ids[i] == measurement->id)
				processes += refcount_read(&measured->processes);
		}
	}
	return processes;
}

void gy_measurements_forget(const struct client *client)
{
	struct measurement *measurement;
	unsigned long id;

	if (!health_read(HEALTH_MEASUREMENTS))
		return;
	mutex_lock(&gy_ledger_lock);
	xa_for_each(&measurements, id, measurement) {
		if (clients_match(&measurement->client, client))
			gy_measurement_stop(measurement);
	}
	mutex_unlock(&gy_ledger_lock);
}

void gy_measurements_exit(void)
{
	struct measurement *measurement;
	unsigned long id;

	mutex_lock(&gy_ledger_lock);
	xa_for_each(&measurements, id, measurement)
		gy_measurement_stop(measurement);
	mutex_unlock(&gy_ledger_lock);
	xa_destroy(&measurements);
}
