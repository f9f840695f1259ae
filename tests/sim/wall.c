// SPDX-License-Identifier: GPL-2.0
/* A meter at the wall: the packages and DRAM behind a lossy supply, and fans and disks. */
#include <linux/hwmon.h>
#include <linux/platform_device.h>

#include "silicon.h"

#define REST_MW 45000
#define SUPPLY_PERCENT 85
#define POWER_PERIOD_NS (10 * NSEC_PER_MSEC)

static struct platform_device *parent;
static struct device *meter;
static u64 started_ns;

static DEFINE_MUTEX(power_lock);
static u64 last_ns, last_pj, power_uw;

u64 wall_dynamic_pj(u64 package_pj, u64 dram_pj)
{
	return (package_pj + dram_pj) / SUPPLY_PERCENT * 100;
}

static u64 energy_pj(u64 now_ns)
{
	u64 sum_pj = (now_ns - started_ns) * REST_MW;

	for (unsigned int i = 0; i < nr_packages; i++) {
		unsigned long flags = package_lock_and_advance(&packages[i]);

		sum_pj += wall_dynamic_pj(packages[i].physics.shown_pj[PHYSICS_PACKAGE],
					  packages[i].physics.shown_pj[PHYSICS_DRAM]);
		package_unlock(&packages[i], flags);
	}
	return sum_pj;
}

/* Power is the mean since it was last read. */
static int read_meter(struct device *device, enum hwmon_sensor_types type, u32 attribute,
		      int channel, long *value)
{
	u64 now_ns, now_pj;

	mutex_lock(&power_lock);
	now_ns = ktime_get_ns();
	now_pj = energy_pj(now_ns);
	if (type == hwmon_power && now_ns - last_ns > POWER_PERIOD_NS) {
		power_uw = (now_pj - last_pj) / ((now_ns - last_ns) / 1000);
		last_ns = now_ns;
		last_pj = now_pj;
	}
	*value = type == hwmon_power ? power_uw : now_pj / 1000000;
	mutex_unlock(&power_lock);
	return 0;
}

static umode_t mode_of(const void *data, enum hwmon_sensor_types type, u32 attribute, int channel)
{
	return 0444;
}

static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(power, HWMON_P_INPUT),
	HWMON_CHANNEL_INFO(energy, HWMON_E_INPUT),
	NULL,
};

static const struct hwmon_ops operations = { .is_visible = mode_of, .read = read_meter };
static const struct hwmon_chip_info chip = { .ops = &operations, .info = channels };

int wall_init(void)
{
	if (!knobs.wall)
		return 0;
	last_ns = started_ns = ktime_get_ns();
	last_pj = energy_pj(last_ns);
	parent = platform_device_register_simple("silicon", PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	meter = hwmon_device_register_with_info(&parent->dev, "silicon_wall", NULL, &chip, NULL);
	if (IS_ERR(meter))
		platform_device_unregister(parent);
	return PTR_ERR_OR_ZERO(meter);
}

void wall_exit(void)
{
	if (!knobs.wall)
		return;
	hwmon_device_unregister(meter);
	platform_device_unregister(parent);
}
