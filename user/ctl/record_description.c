// SPDX-License-Identifier: GPL-2.0-or-later
#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cell.h"
#include "cpu_name.h"
#include "meter_sysfs.h"
#include "quantity.h"
#include "record_description.h"
#include "record_row.h"

#define POWERCAP "/sys/class/powercap"
#define POLICIES "/sys/devices/system/cpu/cpufreq/policy*"

/* Where CPUs differ, each is named once. */
static char *read_governors(void)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	glob_t policies = { 0 };

	glob(POLICIES, 0, NULL, &policies);
	for (size_t i = 0; i < policies.gl_pathc; i++) {
		g_autofree char *name = sysfs_read_text(policies.gl_pathv[i], "scaling_governor");

		if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	globfree(&policies);
	if (!names->len)
		return NULL;
	g_ptr_array_add(names, NULL);
	return g_strjoinv(",", (char **)names->pdata);
}

static uint64_t zone_cap_uw(const char *zone)
{
	g_autofree char *name = sysfs_read_text(zone, "name");
	g_autofree char *enabled = sysfs_read_text(zone, "enabled");
	g_autofree char *constraint = sysfs_read_text(zone, "constraint_0_name");
	g_autofree char *limit = sysfs_read_text(zone, "constraint_0_power_limit_uw");
	guint64 cap_uw;

	if (!name || !g_str_has_prefix(name, "package") || g_strcmp0(enabled, "1") ||
	    g_strcmp0(constraint, "long_term") || !limit ||
	    !g_ascii_string_to_unsigned(limit, 10, 1, INT64_MAX, &cap_uw, NULL))
		return GERYON_UNKNOWN;
	return cap_uw;
}

uint64_t read_power_cap_uw(const char *powercap)
{
	g_autofree char *pattern = g_build_filename(powercap, "intel-rapl*:*", NULL);
	uint64_t least_uw = GERYON_UNKNOWN;
	glob_t zones = { 0 };

	glob(pattern, 0, NULL, &zones);
	for (size_t i = 0; i < zones.gl_pathc; i++) {
		uint64_t cap_uw = zone_cap_uw(zones.gl_pathv[i]);

		least_uw = MIN(least_uw, cap_uw);
	}
	globfree(&zones);
	return least_uw;
}

static json_t *counter_list(const struct geryon_status *status)
{
	json_t *keys = json_array();

	for (char **name = status ? status->counters : NULL; name && *name; name++) {
		g_autofree char *key = record_counter_key(*name);

		json_array_append_new(keys, json_text(key));
	}
	return keys;
}

static json_t *meter_list(const struct meters *meters)
{
	json_t *names = json_array();

	for (unsigned int i = 0; meters && i < meters_count(meters); i++)
		json_array_append_new(names, json_text(meters_name(meters, i)));
	return names;
}

json_t *recording_describe(const struct geryon_status *status, const struct meters *meters,
			   uint64_t interval_ns, const char *filter)
{
	g_autofree char *cpu = read_cpu_name(), *governors = read_governors();
	union cell cap_uw = { .number = read_power_cap_uw(POWERCAP) };
	json_t *members = json_object();
	struct utsname system;

	uname(&system);
	json_object_set_new(members, "format", json_string(RECORDING_FORMAT));
	json_object_set_new(members, "version", json_integer(RECORDING_VERSION));
	json_object_set_new(members, "cpu", json_text(cpu));
	json_object_set_new(members, "cpus", json_integer(sysconf(_SC_NPROCESSORS_ONLN)));
	json_object_set_new(members, "kernel", json_text(system.release));
	json_object_set_new(members, "governor", json_text(governors));
	json_object_set_new(members, "power_cap_uw", cell_to_json(COLUMN_INTEGER, cap_uw));
	json_object_set_new(members, "module", json_text(status ? status->version : NULL));
	json_object_set_new(
		members, "source",
		json_text(geryon_source_name(status ? status->source : GERYON_SOURCE_NONE)));
	json_object_set_new(members, "measured", json_boolean(status && status->measured));
	json_object_set_new(members, "interval_s", json_real((double)interval_ns / NS_PER_S));
	json_object_set_new(members, "counters", counter_list(status));
	json_object_set_new(members, "meters", meter_list(meters));
	json_object_set_new(members, "filter", json_text(filter));
	return members;
}
