// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <unistd.h>

#include "column.h"
#include "files.h"
#include "quantity.h"
#include "stat.h"

#define PARAMETERS "/sys/module/" MODULE_NAME "/parameters"
#define FIRST_POLICY "/sys/devices/system/cpu/cpufreq/policy0"

/* Takes over @text. What is not known is left out, and so is not compared. */
static void add(json_t *setup, const char *key, char *text)
{
	if (text)
		json_object_set_new(setup, key, json_text(text));
	g_free(text);
}

static void describe_machine(json_t *setup)
{
	uint64_t cap_uw = read_power_cap_uw(POWERCAP);

	add(setup, "cpus", g_strdup_printf("%ld", sysconf(_SC_NPROCESSORS_ONLN)));
	add(setup, "governor", sysfs_read_text(FIRST_POLICY, "scaling_governor"));
	if (cap_uw != GERYON_UNKNOWN)
		add(setup, "power_cap_uw", g_strdup_printf("%" PRIu64, cap_uw));
}

static void describe_tdp_model(json_t *setup, const struct geryon_status *status)
{
	static const char *const parameters[] = { "tdp_mw", "vcpu_mw", "voltages" };

	for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
		add(setup, parameters[i], sysfs_read_text(PARAMETERS, parameters[i]));
	/* Cycles give the model each task's frequency. */
	add(setup, "counters", g_strdup(status->counters[0] ? "on" : "off"));
}

/* The level drifts with heat, so it is not compared. While there is none, tasks pay for it. */
static bool knows_static_power(const struct client *client, unsigned int domains)
{
	for (struct geryon_book **book = client->books; *book; book++)
		if (book_is_among(*book, domains) &&
		    (*book)->static_method == GERYON_STATIC_METHOD_UNKNOWN)
			return false;
	return true;
}

json_t *setup_describe(const struct client *client, const struct stat_result *result,
		       int64_t after_us)
{
	bool is_above_static = result->estimator == GERYON_ESTIMATOR_ENERGY ||
			       result->estimator == GERYON_ESTIMATOR_REGRESSION;
	json_t *setup = json_object();

	describe_machine(setup);
	add(setup, "after_ns", g_strdup_printf("%" PRIu64, (uint64_t)(after_us * NS_PER_US)));
	add(setup, "interrupts", g_strdup(client->status->interrupts_apart ? "apart" : "billed"));
	if (result->estimator == GERYON_ESTIMATOR_EXTERNAL) {
		/* A model trained again may keep its name, but its limit comes from the data. */
		if (client->external)
			add(setup, "external_model",
			    g_strdup_printf("%s, up to %" PRIu64 " mW", client->external->name,
					    client->external->limit_mw));
	} else if (client->status->source == GERYON_SOURCE_TDP_MODEL) {
		describe_tdp_model(setup, client->status);
	} else if (is_above_static) {
		add(setup, "static_power",
		    g_strdup(knows_static_power(client, result->domains) ? "known" : "unknown"));
	}
	return setup;
}
