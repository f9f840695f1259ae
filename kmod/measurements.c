// SPDX-License-Identifier: GPL-2.0
/*
 * Follows a process and its descendants, wherever they go: a child inherits its
 * creator's list of measurements, so neither a new session nor a new parent sheds it.
 * The list holds ids, not pointers, so a daemon does not keep an ended measurement.
 */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "health.h"
#include "measurements.h"
#include "package.h"
#include "params.h"
#include "thread.h"

/* ledger_lock */
static DEFINE_XARRAY(measurements);
static LIST_HEAD(all_measured);
static u64 last_id;

void measurements_add(const struct measured *measured, const struct bill *bill)
{
	struct measurement *measurement;
	unsigned int i;

	for (i = 0; i < measured->count; i++) {
		measurement = xa_load(&measurements, measured->ids[i]);
		if (measurement)
			bill_add(&measurement->bill, bill);
	}
}

void measured_put(struct measured *measured)
{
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

struct measurement *measurement_start(const struct asker *asker, struct process *process)
{
	struct measurement *measurement;
	struct measured *measured;

	if (health_read(HEALTH_MEASUREMENTS) >= params.max_measurements)
		return ERR_PTR(-ENOSPC);
	measured = extended(process->measured, ++last_id);
	if (IS_ERR(measured))
		return ERR_CAST(measured);
	measurement = kzalloc(sizeof(*measurement), GFP_KERNEL);
	if (!measurement || xa_insert(&measurements, last_id, measurement, GFP_KERNEL)) {
		kfree(measurement);
		measured_put(measured);
		return ERR_PTR(-ENOMEM);
	}
	measurement->id = last_id;
	measurement->asker = *asker;
	measured_put(process_swap_measured(process, measured));
	health_count(HEALTH_MEASUREMENTS);
	return measurement;
}

struct measurement *measurement_find(const struct asker *asker, u64 id)
{
	struct measurement *measurement = xa_load(&measurements, id);

	return measurement && askers_match(&measurement->asker, asker) ? measurement : NULL;
}

void measurement_stop(struct measurement *measurement)
{
	xa_erase(&measurements, measurement->id);
	kfree(measurement);
	health_add(HEALTH_MEASUREMENTS, -1);
}

unsigned int measurement_processes(const struct measurement *measurement)
{
	const struct measured *measured;
	unsigned int i, processes = 0;

	list_for_each_entry(measured, &all_measured, list) {
		for (i = 0; i < measured->count; i++) {
			if (measured->ids[i] == measurement->id)
				processes += refcount_read(&measured->processes);
		}
	}
	return processes;
}

void measurements_forget(const struct asker *asker)
{
	struct measurement *measurement;
	unsigned long id;

	if (!health_read(HEALTH_MEASUREMENTS))
		return;
	mutex_lock(&ledger_lock);
	xa_for_each(&measurements, id, measurement) {
		if (askers_match(&measurement->asker, asker))
			measurement_stop(measurement);
	}
	mutex_unlock(&ledger_lock);
}

void measurements_exit(void)
{
	struct measurement *measurement;
	unsigned long id;

	xa_for_each(&measurements, id, measurement)
		measurement_stop(measurement);
	xa_destroy(&measurements);
}
