// SPDX-License-Identifier: GPL-2.0
/*
 * Tells when powercap's RAPL drivers bind and unbind. Open perf events do not hold them back:
 * unbinding frees what an event reads, and binding may register the PMU afresh under it.
 * The bus announces both beforehand, whether the cause is sysfs, rmmod or a parent's removal.
 */
#include <linux/platform_device.h>
#include <linux/slab.h>

#include "compat/auxiliary_bus.h"
#include "hw/rapl_driver.h"

/* A device between its two announcements. */
struct change {
	struct list_head list;
	const struct device *device;
};

static DEFINE_MUTEX(changes_lock);
static LIST_HEAD(changes);
static void (*report)(bool under_way);

/* TPMI's devices are auxiliary, and intel_rapl_msr's is a platform device. */
static struct watch {
	bus_pointer_t bus;
	struct notifier_block notifier;
} watches[2];

static bool is_rapl(const struct device *device)
{
	return str_has_prefix(dev_name(device), "intel_vsec.tpmi-rapl") ||
	       str_has_prefix(dev_name(device), "intel_rapl_msr");
}

static void begin_change(const struct device *device)
{
	/* The driver goes ahead whatever is answered. */
	struct change *change = kmalloc(sizeof(*change), GFP_KERNEL | __GFP_NOFAIL);

	if (list_empty(&changes))
		report(true);
	change->device = device;
	list_add(&change->list, &changes);
}

/* With no @device, ends them all. */
static void end_change(const struct device *device)
{
	struct change *change, *next;

	list_for_each_entry_safe(change, next, &changes, list) {
		if (!device || change->device == device) {
			list_del(&change->list);
			kfree(change);
		}
	}
	if (list_empty(&changes))
		report(false);
}

static int on_bus_event(struct notifier_block *notifier, unsigned long event, void *device)
{
	if (!is_rapl(device))
		return NOTIFY_DONE;
	mutex_lock(&changes_lock);
	if (event == BUS_NOTIFY_BIND_DRIVER || event == BUS_NOTIFY_UNBIND_DRIVER)
		begin_change(device);
	else if (event == BUS_NOTIFY_BOUND_DRIVER || event == BUS_NOTIFY_DRIVER_NOT_BOUND ||
		 event == BUS_NOTIFY_UNBOUND_DRIVER)
		end_change(device);
	mutex_unlock(&changes_lock);
	return NOTIFY_OK;
}

/* A change that was announced before the watch began holds the device's lock. */
static int wait_out_change(struct device *device, void *unused)
{
	if (is_rapl(device)) {
		device_lock(device);
		device_unlock(device);
	}
	return 0;
}

static int watch_bus(struct watch *watch, bus_pointer_t bus)
{
	int error;

	if (IS_ERR_OR_NULL(bus))
		return PTR_ERR_OR_ZERO(bus);
	watch->notifier.notifier_call = on_bus_event;
	error = bus_register_notifier(bus, &watch->notifier);
	if (error)
		return error;
	watch->bus = bus;
	return bus_for_each_dev(bus, NULL, NULL, wait_out_change);
}

int gy_rapl_driver_watch(void (*on_change)(bool under_way))
{
	int error;

	report = on_change;
	error = watch_bus(&watches[0], &platform_bus_type) ?:
			watch_bus(&watches[1], find_auxiliary_bus());
	if (error)
		gy_rapl_driver_unwatch();
	return error;
}

void gy_rapl_driver_unwatch(void)
{
	struct watch *watch;

	for (watch = watches; watch != &watches[ARRAY_SIZE(watches)]; watch++) {
		if (watch->bus)
			bus_unregister_notifier(watch->bus, &watch->notifier);
		watch->bus = NULL;
	}
	if (!list_empty(&changes))
		end_change(NULL);
}
