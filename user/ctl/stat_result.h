/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What stat finds out. A figure that is not known is NAN. */
#ifndef GERYONCTL_STAT_RESULT_H
#define GERYONCTL_STAT_RESULT_H

#include <math.h>

#include <glib.h>
#include <jansson.h>

#include "estimators.h"
#include "meter.h"
#include "spread.h"

enum figure {
	FIGURE_ESTIMATES_UJ, /* plus an enum geryon_estimator */
	FIGURE_UNCERTAINTY_UJ = FIGURE_ESTIMATES_UJ + NR_ESTIMATORS,
	FIGURE_STATIC_UJ,
	FIGURE_CPU_NS,
	FIGURE_ELAPSED_NS,
	FIGURE_POWER_W,
	FIGURE_EDP_JS,
	FIGURE_MACHINE_UJ,
	FIGURE_MACHINE_NS,
	FIGURE_MACHINE_POWER_W,
	FIGURE_METER_UJ,
	FIGURE_METER_NS,
	FIGURE_METER_POWER_W,
	FIGURE_DOMAINS_UJ, /* plus an enum geryon_domain, as is the next */
	FIGURE_MACHINE_DOMAINS_UJ = FIGURE_DOMAINS_UJ + GERYON_NR_DOMAINS,
	FIGURE_COUNTERS = FIGURE_MACHINE_DOMAINS_UJ + GERYON_NR_DOMAINS, /* plus its index */

	NR_FIGURES = FIGURE_COUNTERS + GERYON_MAX_COUNTERS
};

struct power_sample {
	double time_s; /* from the command's start to the interval's end */
	double interval_s;
	double power_w;
	double machine_power_w;
	double meter_power_w;
};

struct run {
	double figures[NR_FIGURES];
	int wait_status;
	uint64_t processes_left;
	GArray *series; /* of struct power_sample, or NULL */
	struct meter_take *meters; /* one for each, or NULL */
};

/* Joules can be compared only where all of these are the same. */
struct conditions {
	char *source;
	char *cpu;
	char *estimator;
	char *domains;
	char *command; /* from quote_command(); NULL if it is not known */
	json_t *setup; /* see stat_setup.h; NULL if it is not known */
};

struct stat_result {
	char **command;
	struct conditions conditions;
	enum geryon_estimator estimator;
	unsigned int domains; /* those asked for that the machine has */
	unsigned int machine_domains;
	char **counters;
	struct meters *meters; /* or NULL */
	bool meters_only; /* the module was not asked */
	bool measured;
	bool has_external; /* a trained model is loaded */
	bool sensor_failed; /* a counter among @domains was stuck or faulty after a run */
	bool complete; /* every run was made, succeeded and was not interrupted */
	GArray *runs; /* of struct run; only the last can have failed */
};

static inline double figure_of(uint64_t value)
{
	return value == GERYON_UNKNOWN ? NAN : (double)value;
}

/* As a shell gives it: 128 plus the signal, for a command that was killed. */
int shell_status(int wait_status);

static inline struct run *result_run(const struct stat_result *result, unsigned int index)
{
	return &g_array_index(result->runs, struct run, index);
}

/* Whether the chosen estimator can give a figure here. */
bool result_has_energy(const struct stat_result *result);
/* What models that figure, or NULL if it is measured or absent. */
const char *result_modelled_by(const struct stat_result *result);

unsigned int result_count_meters(const struct stat_result *result);
unsigned int result_count_successes(const struct stat_result *result);
/* Over the first @count runs. */
struct spread result_spread(const struct stat_result *result, enum figure figure,
			    unsigned int count);

/* As it could be typed, in valid UTF-8. The caller frees it. */
char *quote_command(char *const *words);

void conditions_clear(struct conditions *conditions);
void result_clear(struct stat_result *result);

#endif /* GERYONCTL_STAT_RESULT_H */
