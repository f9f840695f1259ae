/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of the simulator hand each other. Time moves in ticks of a millisecond. */
#ifndef BUSY_THREADS_H
#define BUSY_THREADS_H

#include "programs.h"
#include "recorded.h"

#define TICK_NS 1000000
#define TICKS_PER_S 1000
#define WINDOW_TICKS 20

/* The truth about one cgroup. */
struct group {
	char *path;
	double cpu_ns;
	double own_nj; /* its threads' package plus DRAM, as the registers count it */
	double wall_nj; /* the same, as really drawn */
	double awake_nj, warmth_nj; /* its share, by CPU time, of being awake and of leakage */
};

/* Since the window began. */
struct usage {
	int ticks, shared_ticks;
	double cycles, instructions, misses, vectors;
	double own_nj, wall_nj;
};

struct thread {
	int tid;
	const char *name;
	struct group *group;
	struct behaviour behaviour;
	const struct recorded_run *recorded; /* replaces the behaviour */
	double duty; /* the share of the time that it wants to run */
	double burst_ticks; /* the mean run between two sleeps */
	struct usage usage;

	/* The scheduler's. */
	long wakes_at;
	int burst_left, slice_left;
};

#endif
