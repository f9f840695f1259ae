// SPDX-License-Identifier: GPL-2.0
/* Turns a RAPL counter's readings into energy that can be believed. */
#include <linux/suspend.h>

#include "health.h"
#include "rapl.h"
#include "rapl_perf.h"
#include "sensor.h"

#define PACKAGE_LIMIT_W 2000
#define PLATFORM_LIMIT_W 20000

static bool suspending;

void sensor_probe(struct sensor *sensor, enum geryon_domain domain)
{
	*sensor = (struct sensor){
		.domain = domain,
		.odometer = {
			.limit_w = domain == GERYON_DOMAIN_PSYS ? PLATFORM_LIMIT_W : PACKAGE_LIMIT_W,
			.may_rest = domain == GERYON_DOMAIN_GPU,
		},
	};
	if (energy_source == GERYON_SOURCE_RAPL_MSR)
		rapl_describe(sensor);
	else if (energy_source == GERYON_SOURCE_RAPL_PERF)
		rapl_perf_describe(sensor);
}

bool sensor_read(struct sensor *sensor, u64 now_ns, u64 *energy_uj)
{
	bool had_baseline = sensor->odometer.has_baseline;
	u32 count;

	if (!sensor->present)
		return true;
	sensor->faulty = energy_source == GERYON_SOURCE_RAPL_MSR ?
				 !rapl_read(sensor->domain, &count) :
				 !rapl_perf_read(sensor, &count);
	if (sensor->faulty) {
		health_count(HEALTH_READ_ERRORS);
		odometer_forget(&sensor->odometer);
		return false;
	}
	/* Sleep resets the registers, or runs them on while the clock stands still. */
	if (READ_ONCE(suspending))
		odometer_forget(&sensor->odometer);
	else if (odometer_advance(&sensor->odometer, count, now_ns, energy_uj))
		return had_baseline;
	health_count(HEALTH_DISCARDED_READINGS);
	return false;
}

static int on_power_event(struct notifier_block *block, unsigned long event, void *unused)
{
	WRITE_ONCE(suspending, event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
				       event == PM_RESTORE_PREPARE);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };

int sensors_init(void)
{
	return register_pm_notifier(&power_notifier);
}

void sensors_exit(void)
{
	unregister_pm_notifier(&power_notifier);
}
