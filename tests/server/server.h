/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A simulated package of any size, accounted for by the module's own arithmetic. */
#ifndef SERVER_H
#define SERVER_H

#include "attribution.h"

struct scenario {
	const char *name;
	unsigned int threads; /* two to a core, unless hybrid */
	unsigned int tasks;
	unsigned int programs;
	unsigned int burst_ms; /* means; with no gap a task never sleeps */
	unsigned int gap_ms;
	unsigned int cap_w;
	unsigned int cap_from_s;
	unsigned int frequency_step_ms; /* how often the frequency changes, if it does */
	bool short_lived; /* each burst is a new task */
	bool hybrid; /* half the cores are slower and draw much less */
	bool core_sensors;
	bool interrupts;
	bool wild_counters;
	bool steady_after_idle;
	unsigned int counters_lie_from_s;
	/* Until then the static level is not known. If that time comes, scoring starts from it. */
	unsigned int first_idle_ms;
};

struct run {
	const struct scenario *scenario;
	unsigned int seed;
	unsigned int seconds;
	bool counters;
};

enum method {
	BY_USAGE,
	BY_RATIO,
	BY_TIME, /* CPU time, with static power removed */
	BY_REGRESSION,
	BY_ENERGY,

	NR_METHODS
};

struct outcome {
	double misattributed[NR_METHODS]; /* package plus DRAM, as a fraction */
	double within_two_sigma; /* of the energy, the part whose task's error is */
	double interrupts_error;
	double fallen_back; /* of the windows */
	double holding;
	double uncertainty; /* the sum of the tasks', as a fraction of the energy */
	double *energy_uj; /* by task; the caller frees these two */
	double *regression_uj;
};

extern const struct scenario scenarios[];
extern const unsigned int nr_scenarios;

const struct scenario *find_scenario(const char *name);
struct outcome simulate(const struct run *run);

#endif
