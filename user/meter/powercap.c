// SPDX-License-Identifier: GPL-2.0-or-later
/* A powercap zone: the kernel's own, or one that a host keeps for its guest. */
#include <errno.h>
#include <unistd.h>

#include "command.h"
#include "driver.h"
#include "files.h"

#define INTERVAL_US 50000
/* A host may bring its guests' counters up to date only every few seconds. */
#define HOST_TIMEOUT_US (15LL * G_USEC_PER_SEC)

static char *configure_powercap(struct meter_device *device)
{
	g_autofree char *counter = g_build_filename(device->target, "energy_uj", NULL);

	if (!*device->target)
		usage_error("name the zone, as in 'powercap:/sys/class/powercap/intel-rapl:0'");
	if (access(counter, F_OK))
		return g_strdup_printf("cannot find its energy_uj: %s", g_strerror(errno));
	device->reads_at_edges = g_str_has_prefix(device->target, "/sys/");
	if (!device->reads_at_edges && !device->timeout_us)
		device->timeout_us = MAX(HOST_TIMEOUT_US, 3 * device->interval_us);
	return NULL;
}

static char *read_powercap(struct meter_device *device, struct meter_reading *reading)
{
	/* Without a range, a step back is a restart. */
	g_free(sysfs_read_number(device->target, "max_energy_range_uj", &reading->range_uj));
	reading->is_energy = true;
	return sysfs_read_number(device->target, "energy_uj", &reading->value);
}

static void discover_powercap(GPtrArray *candidates)
{
	g_auto(GStrv) counters = find_paths(POWERCAP "/*/energy_uj");

	for (size_t i = 0; counters[i]; i++) {
		g_autofree char *zone = g_path_get_dirname(counters[i]);

		meter_add_candidate(candidates, g_strconcat("powercap:", zone, NULL),
				    sysfs_read_text(zone, "name"));
	}
}

const struct meter_driver meter_powercap_driver = {
	.kind = "powercap",
	.interval_us = INTERVAL_US,
	.configure = configure_powercap,
	.read = read_powercap,
	.discover = discover_powercap,
};
