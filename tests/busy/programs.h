/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_PROGRAMS_H
#define BUSY_PROGRAMS_H

#include <glib.h>

#define PHASES 3

/* What a piece of code does to any machine. */
struct behaviour {
	double ipc; /* alone on a core, if memory were instant */
	double lines; /* moved to or from memory, for each instruction */
	double wait_ns; /* for each line, while memory is quiet */
	double vectors; /* wide operations for each instruction */
	double heat; /* a factor on the core's costs, which no counter shows */
	double sibling; /* a core's work and power with two such threads, over one */
	double lines_per_miss; /* prefetches and write-backs are not counted */
};

struct program {
	char name[16];
	struct behaviour phases[PHASES];
	double phase_s; /* the mean stay in one */
	/* What one thread in four does instead, as a collector or a writer; or no IPC. */
	struct behaviour helper;
};

struct kernel {
	const char *name;
	struct behaviour behaviour;
};

/* Programs that were measured on real machines. Ends with a nameless one. */
extern const struct kernel kernels[];

struct program draw_service(GRand *dice, int number);
struct program draw_job(GRand *dice, int number);
struct program steady_program(const char *name, const struct behaviour *behaviour);
struct behaviour vary(GRand *dice, const struct behaviour *behaviour, double amount);

#endif
