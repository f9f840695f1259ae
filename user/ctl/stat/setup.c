// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <unistd.h>

#include "column.h"
#include "files.h"
#include "quantity.h"
#include "stat.h"

#define FIRST_POLICY "/sys/devices/system/cpu/cpufreq/policy0"

/* Takes over @text. What is not known is left out, and so is not compared. */
static void add(json_t *setup, const char *key, char *text)
{
	if (text)
		json_object_set_new(setup, key, json_text(text));
	g_free(text);
}

static void describe_cpus(json_t *setup)
{
	uint64_t cap_uw = read_power_cap_uw(POWERCAP);

	add(setup, "cpus", g_strdup_printf("%ld", sysconf(_SC_NPROCESSORS_ONLN)));
	add(setup, "governor", sysfs_read_text(FIRST_POLICY, "scaling_governor"));
	if (cap_uw != GERYON_UNKNOWN)
		add(setup, "power_cap_uw", g_strdup_printf("%" PRIu64, cap_uw));
}

static void describe_tdp_model(json_t *setup, const struct machine *machine)
{
	static const char *const parameters[] = { "tdp_mw", "vcpu_mw", "voltages" };

	for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
		add(setup, parameters[i], sysfs_read_text(MODULE_PARAMETERS, parameters[i]));
	/* Cycles give the model each task's frequency. */
	add(setup, "counters", g_strdup(machine->has_counters ? "on" : "off"));
}

static void describe_subject(json_t *setup, const struct stat_result *result,
			     const struct run_plan *plan)
{
	add(setup, "after_ns", g_strdup_printf("%" PRIu64, (uint64_t)(plan->after_us * NS_PER_US)));
	add(setup, "units",
	    result->units ? g_strjoinv(" ", result->units) : g_strdup(NOTHING_INCLUDED));
	add(setup, "pids", g_strdup_printf("%u", result->pids ? result->pids->len : 0));
	if (!result->command[0])
		add(setup, "duration_ns",
		    g_strdup_printf("%" PRIu64, (uint64_t)(plan->duration_us * NS_PER_US)));
}

/*
 * What moves a command's joules though the command is the same, so that a baseline must match:
 * an object of texts, with only what bears on @result's estimator and domains.
 */
static json_t *describe_setup(const struct machine *machine, const struct stat_result *result,
			      const struct run_plan *plan)
{
	bool is_above_static = result->estimator == GERYON_ESTIMATOR_ENERGY ||
			       result->estimator == GERYON_ESTIMATOR_REGRESSION;
	json_t *setup = json_object();

	describe_cpus(setup);
	describe_subject(setup, result, plan);
	add(setup, "interrupts", g_strdup(machine->interrupts_apart ? "apart" : "billed"));
	if (result->estimator == GERYON_ESTIMATOR_EXTERNAL) {
		/* A model trained again may keep its name, but its limit comes from the data. */
		if (machine->external)
			add(setup, "external_model",
			    g_strdup_printf("%s, up to %" PRIu64 " mW", machine->external->name,
					    machine->external->limit_mw));
	} else if (machine->source == GERYON_SOURCE_TDP_MODEL) {
		describe_tdp_model(setup, machine);
	} else if (is_above_static) {
		/* The level drifts with heat, so it is not compared. */
		add(setup, "static_power",
		    g_strdup(machine->knows_static_power ? "known" : "unknown"));
	}
	return setup;
}

struct machine machine_of(const struct client *client, unsigned int domains)
{
	domains &= client_domains(client);
	return (struct machine){
		.source = client->status->source,
		.domains = client_domains(client),
		.measured = client->status->measured,
		.interrupts_apart = client->status->interrupts_apart,
		.has_counters = client->status->counters[0],
		.knows_static_power = client_knows_static_power(client, domains),
		.sensor_failed = client_sensor_has_failed(client, domains),
		.counters = client->status->counters,
		.external = client->external,
	};
}

void result_describe_machine(struct stat_result *result, const struct machine *machine,
			     unsigned int domains, const struct run_plan *plan)
{
	result->meters_only = !machine;
	if (machine) {
		result->machine_domains = machine->domains;
		result->domains = domains & machine->domains;
		result->measured = machine->measured;
		result->has_counters = machine->has_counters;
		result->sensor_failed = machine->sensor_failed;
		result->has_external = machine->external;
	}
	result->counters =
		machine && machine->counters ? g_strdupv(machine->counters) : g_new0(char *, 1);
	result->conditions = (struct conditions){
		.source = machine ? g_strdup(geryon_source_name(machine->source)) : NULL,
		.cpu = read_cpu_field("model name"),
		.estimator = g_strdup(estimator_name(result->estimator)),
		.domains = format_domain_set(result->domains),
		.command = result->command[0] ? quote_command(result->command) : NULL,
		.setup = machine ? describe_setup(machine, result, plan) : NULL,
	};
}
