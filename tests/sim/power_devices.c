// SPDX-License-Identifier: GPL-2.0
/*
 * The devices behind the power PMU, by the kernel's names: one for each package, under a parent.
 * They are TPMI's, or intel_rapl_msr's where the kernel has no auxiliary bus.
 */
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/slab.h>

#include "silicon.h"

#define PARENT_NAME "silicon_vsec"

#ifdef CONFIG_AUXILIARY_BUS
#include <linux/auxiliary_bus.h>

static int probe_child(struct auxiliary_device *child, const struct auxiliary_device_id *id)
{
	return power_pmu_bind(&child->dev, child->id);
}

static void remove_child(struct auxiliary_device *child)
{
	power_pmu_unbind(&child->dev);
}

static const struct auxiliary_device_id child_ids[] = { { .name = "intel_vsec.tpmi-rapl" }, {} };

static struct auxiliary_driver child_driver = {
	.probe = probe_child,
	.remove = remove_child,
	.id_table = child_ids,
};

#define register_child_driver() \
	__auxiliary_driver_register(&child_driver, THIS_MODULE, "intel_rapl_tpmi")
#define unregister_child_driver() auxiliary_driver_unregister(&child_driver)

static void free_child(struct device *device)
{
	kfree(to_auxiliary_dev(device));
}

static void delete_child(void *child)
{
	auxiliary_device_delete(child);
	auxiliary_device_uninit(child);
}

static void *add_child(struct device *parent, unsigned int index)
{
	struct auxiliary_device *child = kzalloc(sizeof(*child), GFP_KERNEL);

	if (!child)
		return NULL;
	child->name = "tpmi-rapl";
	child->id = index;
	child->dev.parent = parent;
	child->dev.release = free_child;
	if (auxiliary_device_init(child))
		kfree(child);
	else if (__auxiliary_device_add(child, "intel_vsec"))
		auxiliary_device_uninit(child);
	else
		return child;
	return NULL;
}
#else
static void unbind_child(void *device)
{
	power_pmu_unbind(device);
}

/* A managed action stands in for remove(), whose type differs between kernels. */
static int probe_child(struct platform_device *child)
{
	return power_pmu_bind(&child->dev, child->id) ?:
		       devm_add_action_or_reset(&child->dev, unbind_child, &child->dev);
}

static struct platform_driver child_driver = {
	.probe = probe_child,
	.driver.name = "intel_rapl_msr",
};

#define register_child_driver() platform_driver_register(&child_driver)
#define unregister_child_driver() platform_driver_unregister(&child_driver)

static void delete_child(void *child)
{
	platform_device_unregister(child);
}

static void *add_child(struct device *parent, unsigned int index)
{
	void *child = platform_device_register_data(parent, "intel_rapl_msr", index, NULL, 0);

	return IS_ERR(child) ? NULL : child;
}
#endif

static int probe_parent(struct platform_device *parent)
{
	int error = 0;

	for (unsigned int i = 0; !error && i < nr_packages; i++) {
		void *child = add_child(&parent->dev, i);

		error = child ? devm_add_action_or_reset(&parent->dev, delete_child, child) :
				-ENOMEM;
	}
	return error;
}

static struct platform_driver parent_driver = { .probe = probe_parent, .driver.name = PARENT_NAME };
static struct platform_device *parent_device;

int power_devices_init(void)
{
	int error;

	if (!knobs.power_pmu)
		return 0;
	error = register_child_driver();
	if (error)
		return error;
	error = platform_driver_register(&parent_driver);
	if (!error) {
		parent_device =
			platform_device_register_simple(PARENT_NAME, PLATFORM_DEVID_NONE, NULL, 0);
		error = PTR_ERR_OR_ZERO(parent_device);
		if (error)
			platform_driver_unregister(&parent_driver);
	}
	if (error)
		unregister_child_driver();
	return error;
}

void power_devices_exit(void)
{
	if (!knobs.power_pmu)
		return;
	platform_device_unregister(parent_device);
	platform_driver_unregister(&parent_driver);
	unregister_child_driver();
}
