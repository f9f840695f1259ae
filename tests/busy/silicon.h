/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_SILICON_H
#define BUSY_SILICON_H

#include "machines.h"
#include "threads.h"

struct silicon {
	const struct machine *machine;
	GRand *dice;
	double limit_w, most_ghz; /* as an administrator set them */

	double ghz;
	double mean_w; /* what the limit applies to */
	double queue[2]; /* for each half: how many times longer a line takes than when quiet */
	double line_nj; /* with its part of the uncore's power */
	double die_c, sink_c; /* above the idle temperature */
	double drift; /* of the cost of being awake */
};

/* Over one tick. */
struct power {
	double package_w, dram_w;
	double awake_w, warmth_w; /* the parts of package_w that no one thread causes */
	bool limited;
};

struct silicon silicon_at_rest(const struct machine *machine, GRand *dice);
struct power silicon_run(struct silicon *silicon, struct thread *const running[CPUS]);
double silicon_temperature_c(const struct silicon *silicon);

#endif
