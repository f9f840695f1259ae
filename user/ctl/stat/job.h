/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One use of 'geryonctl stat', from its options to its report. */
#ifndef GERYON_CTL_STAT_JOB_H
#define GERYON_CTL_STAT_JOB_H

#include "command.h"
#include "stat.h"

struct job {
	unsigned int runs;
	unsigned int max_runs;
	unsigned int warmups;
	int64_t delay_us;
	struct run_plan plan;
	struct baseline baseline;
	struct gate gate;
	FILE *report;
	FILE *series;
	struct client client;
	struct stat_result result;
	struct stat_result against; /* with no command, unless --against is given */
};

/* options.c */

struct stat_options {
	const char *repeat;
	const char *max_runs;
	const char *warmup;
	const char *delay;
	const char *before;
	const char *after;
	GPtrArray *pids;
	GPtrArray *units;
	const char *duration;
	const char *by;
	const char *domain;
	const char *estimator;
	const char *user;
	const char *output;
	const char *series;
	const char *interval;
	const char *max_joules;
	const char *baseline;
	const char *against;
	const char *tolerance;
	bool any_command;
	bool no_gpus;
	bool json;
};

extern struct stat_options stat_asked;
extern const struct command_option stat_options[];

/* Returns the domains that were asked for. */
unsigned int job_plan(struct job *job);
/* Then Ctrl-C, or the end of the processes, is how the one run ends. */
bool job_is_open_ended(const struct job *job);

/* machine.c: what measures, and whether it can measure what was asked. */

void job_open_machine(struct job *job, unsigned int domains);

/* reports.c */

void job_open_reports(struct job *job);
/* Writes them. Returns the gate's exit status. */
int job_conclude(struct job *job);

#endif /* GERYON_CTL_STAT_JOB_H */
