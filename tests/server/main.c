// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs one scenario and prints its outcome as JSON; with no arguments, lists the scenarios. */
#include <err.h>
#include <jansson.h>
#include <stdlib.h>

#include "server.h"

static json_t *take_array(double *values, unsigned int count)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < count; i++)
		json_array_append_new(array, json_real(values[i]));
	free(values);
	return array;
}

static json_t *describe(const struct run *run)
{
	struct outcome outcome = simulate(run);
	const double *error = outcome.misattributed;

	return json_pack("{s{sfsfsfsfsf} sf sf sf sf sf so so}", "misattributed", "usage",
			 error[BY_USAGE], "ratio", error[BY_RATIO], "time", error[BY_TIME],
			 "regression", error[BY_REGRESSION], "energy", error[BY_ENERGY],
			 "within_two_sigma", outcome.within_two_sigma, "interrupts_error",
			 outcome.interrupts_error, "fallen_back", outcome.fallen_back, "holding",
			 outcome.holding, "uncertainty", outcome.uncertainty, "energy_uj",
			 take_array(outcome.energy_uj, run->scenario->tasks), "regression_uj",
			 take_array(outcome.regression_uj, run->scenario->tasks));
}

int main(int argc, char **argv)
{
	struct run run = { .scenario = argc == 5 ? find_scenario(argv[1]) : NULL };
	json_t *result;
	int status;

	if (argc == 1) {
		result = json_array();
		for (unsigned int i = 0; i < nr_scenarios; i++)
			json_array_append_new(result, json_string(scenarios[i].name));
	} else if (run.scenario) {
		run.seed = strtoul(argv[2], NULL, 10);
		run.seconds = strtoul(argv[3], NULL, 10);
		run.counters = strtoul(argv[4], NULL, 10);
		result = describe(&run);
	} else {
		errx(2, "usage: server [SCENARIO SEED SECONDS COUNTERS]");
	}
	status = json_dumpf(result, stdout, 0);
	json_decref(result);
	return status != 0;
}
