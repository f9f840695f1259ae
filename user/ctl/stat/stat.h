/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl stat'. */
#ifndef GERYON_CTL_STAT_H
#define GERYON_CTL_STAT_H

#include <math.h>
#include <stdio.h>

#include <glib.h>
#include <jansson.h>

#include "child.h"
#include "choices.h"
#include "client.h"
#include "identity.h"
#include "meter.h"
#include "statistics.h"

/* result.c: what stat finds out. A figure that is not known is NAN. */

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
	json_t *setup; /* from setup_describe(); NULL if it is not known */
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

/* meters.c: what the meters saw during one of stat's runs. */

struct meter_span {
	struct meters *meters; /* NULL if there are none */
	struct meter_take *totals; /* one for each */
	int64_t start_us;
	int64_t end_us;
	double power_w; /* in the last step */
};

void meter_span_begin(struct meter_span *span, struct meters *meters);
/* Extends it to now. */
void meter_span_step(struct meter_span *span);
/* Gives @run its figures and the totals. */
void meter_span_end(struct meter_span *span, struct run *run);

/* Of gaps, and of runs too short for a meter. */
void warn_of_meters(const struct stat_result *result);

/* run.c: one run of stat's command, measured. */

struct run_plan {
	const struct identity *identity; /* or NULL */
	int64_t before_us; /* with after_us, what is measured around the command */
	int64_t after_us;
	int64_t interval_us; /* of the power series; 0 for none */
};

/*
 * Notes what the machine can measure of @domains. @result must have its estimator. Here and
 * below, @client is NULL if there are only meters.
 */
void result_describe_machine(struct stat_result *result, const struct client *client,
			     unsigned int domains);

/* Adds a run to @result, unless a signal asks for an end before the command starts. */
void measure_run(struct client *client, const struct run_plan *plan, struct stat_result *result);

/*
 * What moves a command's joules though the command is the same, so that a baseline must match:
 * an object of texts, with only what bears on @result's estimator and domains.
 */
json_t *setup_describe(const struct client *client, const struct stat_result *result,
		       int64_t after_us);

/* baseline.c: reads an earlier report of 'stat --json', to compare with. */

#define STAT_FORMAT "geryonctl-stat"
#define STAT_FORMAT_VERSION 1

struct baseline {
	struct conditions conditions;
	struct spread energy_uj; /* by its own estimator */
};

/* Returns NULL, or what is wrong with the file. The caller frees that, and the conditions. */
char *baseline_read(struct baseline *baseline, const char *path);

/* gate.c: holds the mean energy of stat's runs to a budget, and to a baseline. */

struct gate {
	double max_uj; /* NAN if there is none */
	const struct baseline *baseline; /* or NULL */
	double tolerance_percent;
	bool any_command; /* the baseline's may differ */
};

enum gate_outcome {
	GATE_PASSED,
	GATE_EXCEEDED,
	GATE_REFUSED,
};

struct verdict {
	enum gate_outcome outcome;
	double limit_uj; /* the lower of the two */
	double change_percent; /* from the baseline; NAN if there is none, or on refusal */
	char *message;
	GPtrArray *warnings;
};

bool gate_is_set(const struct gate *gate);
/* Why no run under @result's conditions could be judged, or NULL. The caller frees the text. */
char *gate_objection(const struct gate *gate, const struct stat_result *result);

struct verdict gate_judge(const struct gate *gate, const struct stat_result *result);
void verdict_clear(struct verdict *verdict);

/* json.c: stat's report for scripts, which is also the baseline of a later one. */

/* @verdict is NULL if there is no gate. */
void stat_write_json(FILE *stream, const struct stat_result *result, const struct verdict *verdict);

/* text.c: stat's report for people, and its power series as CSV. */

void stat_write_text(FILE *stream, const struct stat_result *result);
void stat_write_series(FILE *stream, const struct stat_result *result);

#endif /* GERYON_CTL_STAT_H */
