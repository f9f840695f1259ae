// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>
#include <sys/utsname.h>

#include "files.h"
#include "quantity.h"
#include "record.h"

#define POLICIES "/sys/devices/system/cpu/cpufreq/policy*"

/* Where CPUs differ, each is named once. */
static char *read_governors(void)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) policies = find_paths(POLICIES);

	for (size_t i = 0; policies[i]; i++) {
		g_autofree char *name = sysfs_read_text(policies[i], "scaling_governor");

		if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	if (!names->len)
		return NULL;
	g_ptr_array_add(names, NULL);
	return g_strjoinv(",", (char **)names->pdata);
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
	g_autofree char *cpu = read_cpu_field("model name"), *governors = read_governors();
	json_t *members = json_object();
	struct utsname system;

	uname(&system);
	json_object_set_new(members, "format", json_string(RECORDING_FORMAT));
	json_object_set_new(members, "version", json_integer(RECORDING_VERSION));
	json_object_set_new(members, "cpu", json_text(cpu));
	json_object_set_new(members, "cpus", json_integer(sysconf(_SC_NPROCESSORS_ONLN)));
	json_object_set_new(members, "kernel", json_text(system.release));
	json_object_set_new(members, "governor", json_text(governors));
	json_object_set_new(members, "power_cap_uw", json_number(read_power_cap_uw(POWERCAP)));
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
