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
	/* These add up over tasks. */
	FIGURE_ESTIMATES_UJ, /* plus an enum geryon_estimator */
	FIGURE_UNCERTAINTY_UJ = FIGURE_ESTIMATES_UJ + NR_ESTIMATORS,
	FIGURE_STATIC_UJ,
	FIGURE_CPU_NS,
	FIGURE_DOMAINS_UJ, /* plus an enum geryon_domain */
	FIGURE_COUNTERS = FIGURE_DOMAINS_UJ + GERYON_NR_DOMAINS, /* plus its index */
	NR_TASK_FIGURES = FIGURE_COUNTERS + GERYON_MAX_COUNTERS,

	FIGURE_ELAPSED_NS = NR_TASK_FIGURES,
	FIGURE_POWER_W,
	FIGURE_EDP_JS,
	FIGURE_UNITS_UJ, /* the part of the estimate that --unit added */
	FIGURE_OTHERS_UJ,
	FIGURE_OTHERS_CPU_NS,
	FIGURE_OTHERS_SHARE, /* of the CPUs that were busy, from 0 to 1 */
	FIGURE_MACHINE_UJ,
	FIGURE_MACHINE_NS,
	FIGURE_MACHINE_POWER_W,
	FIGURE_METER_UJ,
	FIGURE_METER_NS,
	FIGURE_METER_POWER_W,
	FIGURE_GPU_UJ,
	FIGURE_GPU_MACHINE_UJ,
	FIGURE_GPU_UNATTRIBUTED_UJ,
	FIGURE_MACHINE_DOMAINS_UJ, /* plus an enum geryon_domain */

	NR_FIGURES = FIGURE_MACHINE_DOMAINS_UJ + GERYON_NR_DOMAINS
};

/* What some tasks have used. */
struct usage {
	double figures[NR_TASK_FIGURES];
};

enum split {
	SPLIT_NONE,
	SPLIT_BY_NAME,
	SPLIT_BY_PROCESS,
};

/* A part of a run. */
struct part {
	const char *kind; /* "program", "process", "unit" or "other" */
	char *name;
	uint64_t pid; /* with processes, GERYON_UNKNOWN where it does not apply */
	uint64_t processes;
	double energy_uj; /* by the chosen estimator */
	double cpu_ns;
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
	GPtrArray *parts; /* largest first, or NULL */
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
	char **command; /* empty if only what is running is measured */
	GArray *pids; /* of pid_t, or NULL */
	char **units; /* or NULL */
	enum split split;
	struct conditions conditions;
	enum geryon_estimator estimator;
	unsigned int domains; /* those asked for that the machine has */
	unsigned int machine_domains;
	char **counters;
	struct meters *meters; /* or NULL */
	struct stat_gpus *gpus; /* or NULL */
	bool meters_only; /* the module was not asked */
	bool shared; /* 'geryonctl share' was asked in its place */
	double step_uj; /* to which that rounded the energy, at most; otherwise 0 */
	bool measured;
	bool has_counters;
	bool has_external; /* a trained model is loaded */
	bool sensor_failed; /* a counter among @domains was stuck or faulty after a run */
	bool complete; /* every run was made, succeeded and was not interrupted */
	char *doubt; /* why the joules are not those of what was asked for, or NULL */
	char *busiest_unit; /* one that has most of the other tasks' CPU time, or NULL */
	bool parts_lost; /* a queue of forks or exits overflowed */
	bool parts_polled; /* short lives could not be seen */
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

void usage_add(struct usage *usage, const struct geryon_task *task,
	       const struct stat_result *result);
/* What was unknown at the @start has been counted only since. */
struct usage usage_since(const struct usage *now, const struct usage *start);

struct run run_new(int wait_status, int64_t elapsed_us);
/* Works out what follows from its energy, its times and the other tasks' over @span_ns. */
void run_derive(struct run *run, enum geryon_estimator estimator, double span_ns);

/* Takes over @name. */
struct part *part_new(const char *kind, char *name, double energy_uj, double cpu_ns);
GPtrArray *parts_new(void);
void parts_sort(GPtrArray *parts);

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

/* gpus.c: what the measured processes drew on the GPUs. */

/* NULL if there is no GPU, with which the others do nothing. */
struct stat_gpus *stat_gpus_open(void);
void stat_gpus_close(struct stat_gpus *gpus);
/* @command is zero if there is none. */
void stat_gpus_begin(const struct stat_result *result, pid_t command);
void stat_gpus_end(const struct stat_result *result, struct run *run);

/* attach.c: measures processes that are running already. */

/*
 * Adds @roots and their descendants to *@measurement, which it starts if that is NULL. Gives an
 * array of all their PIDs. Exits if a root has gone.
 */
GArray *attach(struct client *client, const GArray *roots, struct geryon_measurement **measurement);
bool any_is_alive(struct client *client, const GArray *pids);

/* units.c: what systemd's units and other cgroups use. */

/* Takes the values of --unit. Exits with a usage error. */
char **units_require(const GPtrArray *words);
bool unit_holds(const char *unit, const char *cgroup);
/* Exits if @pid, which is measured with its descendants, would also be counted in a unit. */
void units_require_apart(char **units, pid_t pid);

struct unit_reading {
	bool is_found;
	struct usage usage;
};

/* One for each of @result's units, for the caller to free. */
struct unit_reading *units_read(struct client *client, const struct stat_result *result);
/* Given @before, the totals by cgroup from before the runs, sets @result's busiest_unit. */
void units_find_busiest(struct client *client, struct geryon_total **before,
			struct stat_result *result);

/* forks.c: the new processes on the machine. */

struct fork {
	pid_t parent;
	pid_t child;
	uint64_t time_ns; /* a moment of the child's life */
};

/* Returns whether all will be known, and not only those that are still alive when asked for. */
bool forks_listen(void);
/* False if there is no more for now. Sets *@lost if the kernel had to drop some. */
bool forks_next(struct fork *fork, bool *lost);
void forks_stop(void);

/* family.c: divides a measurement among its processes. */

#define FAMILY_POLL_US 20000

struct family;

/* @pids are those measured. Call forks_listen() before finding them. */
struct family *family_new(struct client *client, struct stat_result *result, const GArray *pids);
void family_poll(struct family *family);
/* Frees @family, and gives its parts. */
GPtrArray *family_finish(struct family *family);

/* run.c: one run of stat's command, measured. */

/* Times of 0 are none. */
struct run_plan {
	const struct identity *identity; /* or NULL */
	int64_t before_us; /* with after_us, what is measured around the command */
	int64_t after_us;
	int64_t duration_us; /* in place of a command */
	int64_t interval_us; /* of the power series */
};

/*
 * Adds a run to @result, unless a signal asks for an end before the command starts. @client is
 * NULL if there are only meters.
 */
void measure_run(struct client *client, const struct run_plan *plan, struct stat_result *result);

/* shared.c: the same for a user who may ask only 'geryonctl share'. */

struct machine;

bool shared_is_offered(void);
struct machine shared_describe(void);
void shared_measure_run(const struct run_plan *plan, struct stat_result *result);

/* setup.c: how energy is measured here. */

struct machine {
	enum geryon_source source;
	unsigned int domains;
	bool measured;
	bool interrupts_apart;
	bool has_counters;
	bool knows_static_power;
	bool sensor_failed;
	char **counters; /* or NULL, as may the next be */
	const struct geryon_external *external;
};

/* It borrows from @client. */
struct machine machine_of(const struct client *client, unsigned int domains);
/*
 * Notes what @machine can measure of @domains, and the conditions that a baseline must match.
 * @result must have what was asked for. @machine is NULL if there are only meters.
 */
void result_describe_machine(struct stat_result *result, const struct machine *machine,
			     unsigned int domains, const struct run_plan *plan);

/* compare.c: whether two sets of runs differ by more than chance. */

/* Sums of products of energies, y, and the other tasks' shares, x. */
struct squares {
	double yy, xy, xx;
};

/* Starts as zeros. */
struct sample {
	unsigned int count;
	double mean_uj;
	double mean_share; /* NAN if a run's is not known */
	struct squares about_means;
	double last_uj;
	double last_share;
	struct squares of_steps; /* from each run to the next */
	double step_uj; /* to which the energies were rounded */
};

void sample_add(struct sample *sample, double energy_uj, double others_share);

/* Natural logarithms of a ratio of means. The errors are standard ones. */
struct change {
	double estimate; /* as if the machine had been equally busy */
	double error;
	double error_of_before; /* with drift; it and the next are parts of that */
	double error_of_load;
	double freedom; /* 0 if no run was repeated, and the error is only assumed */
};

struct change change_between(const struct sample *before, const struct sample *now);
/* For runs made in turns. @gaps has each pair's difference, each side in parts of its mean. */
struct change change_in_pairs(const struct sample *before, const struct sample *now,
			      const struct sample *gaps);
struct change change_from_budget(double budget_uj, const struct sample *now);

enum gate_outcome {
	GATE_PASSED,
	GATE_UNDECIDED,
	GATE_EXCEEDED,
	GATE_REFUSED,
};

/* May be asked again after every run. @limit is a ratio, and @margin a part of what is 1 in that. */
enum gate_outcome change_judge(struct change change, double limit, double margin);

/* baseline.c: reads an earlier report of 'stat --json', to compare with. */

#define STAT_FORMAT "geryonctl-stat"
#define STAT_FORMAT_VERSION 1
#define NOTHING_INCLUDED "none"

struct baseline {
	struct conditions conditions;
	struct sample sample; /* by its own estimator */
};

/* Returns NULL, or what is wrong with the file. The caller frees that, and the conditions. */
char *baseline_read(struct baseline *baseline, const char *path);

/* gate.c: holds the mean energy of stat's runs to a budget, and to a baseline. */

#define DEFAULT_RUNS 5
#define DEFAULT_MAX_RUNS 50

struct gate {
	double max_uj; /* NAN if there is none */
	const struct baseline *baseline; /* or NULL */
	double tolerance_percent;
	bool any_command; /* the baseline's may differ */
	const struct stat_result *against; /* runs that take turns with the command's, or NULL */
};

struct verdict {
	enum gate_outcome outcome;
	double limit_uj; /* the lower of the two */
	double baseline_uj; /* this and the next three are NAN with no baseline, or on refusal */
	double change_percent;
	double adjusted_percent; /* for the other tasks */
	double error_percent;
	char *message;
	GPtrArray *warnings;
};

struct sample result_sample(const struct stat_result *result);

bool gate_is_set(const struct gate *gate);
/* Why no run under @result's conditions could be judged, or NULL. The caller frees the text. */
char *gate_objection(const struct gate *gate, const struct stat_result *result);
/* Whether the runs so far decide the gate. */
bool gate_has_enough(const struct gate *gate, const struct stat_result *result);

struct verdict gate_judge(const struct gate *gate, const struct stat_result *result);
void verdict_clear(struct verdict *verdict);

/* json.c: stat's report for scripts, which is also the baseline of a later one. */

/* @verdict is NULL if there is no gate. */
void stat_write_json(FILE *stream, const struct stat_result *result, const struct verdict *verdict);

/* text.c: stat's report for people, and its power series as CSV. */

void stat_write_text(FILE *stream, const struct stat_result *result);
void stat_write_series(FILE *stream, const struct stat_result *result);

#endif /* GERYON_CTL_STAT_H */
