/* SPDX-License-Identifier: GPL-2.0 */
/* The auxiliary bus, which came with Linux 5.11 and is optional. */
#ifndef GERYON_COMPAT_AUXILIARY_BUS_H
#define GERYON_COMPAT_AUXILIARY_BUS_H

#include <linux/platform_device.h>
#include <linux/slab.h>

/* Newer kernels make it const. */
typedef typeof(platform_bus.bus) bus_pointer_t;

#ifdef CONFIG_AUXILIARY_BUS
#include <linux/auxiliary_bus.h>

static inline void free_blank_device(struct device *device)
{
	kfree(to_auxiliary_dev(device));
}

/* The bus is not exported, but a device is told of it before it is ever added. */
static inline bus_pointer_t find_auxiliary_bus(void)
{
	struct auxiliary_device *blank = kzalloc(sizeof(*blank), GFP_KERNEL);
	bus_pointer_t bus;
	int error;

	if (!blank)
		return ERR_PTR(-ENOMEM);
	blank->name = "blank";
	blank->dev.parent = &platform_bus;
	blank->dev.release = free_blank_device;
	error = auxiliary_device_init(blank);
	if (error) {
		kfree(blank);
		return ERR_PTR(error);
	}
	bus = blank->dev.bus;
	auxiliary_device_uninit(blank);
	return bus;
}
#else
static inline bus_pointer_t find_auxiliary_bus(void)
{
	return NULL;
}
#endif

#endif
