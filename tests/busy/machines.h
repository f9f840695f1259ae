/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_MACHINES_H
#define BUSY_MACHINES_H

#include <stdbool.h>

#define CORES 32
#define CPUS (2 * CORES)
#define CURVE_POINTS 4

struct register_traits {
	double period_ms, deviation_ms, longest_ms;
	double noise; /* of each update, as a share of it */
	double unit_uj;
};

struct machine {
	const char *name;
	bool held_out; /* from the tuning of any estimator */
	bool halved; /* each half of the cores has half of the memory's bandwidth */
	double lowest_ghz, nominal_ghz;
	double one_core_ghz, all_cores_ghz; /* turbo */
	double wide_drop_ghz; /* what a core with wide vectors loses of its turbo */
	/* Flat below the first point. The costs below hold at a voltage of 1. */
	struct {
		double ghz, voltage;
	} curve[CURVE_POINTS];

	double tdp_w, burst_ratio, mean_s; /* PL1, PL2 over PL1, and PL1's time constant */
	double idle_w, awake_level_w;
	double neighbour_w; /* what being awake adds to another socket */
	double cycle_nj, instruction_nj, vector_nj, line_nj;
	double uncore_w; /* what the first traffic adds, by speeding the uncore up */
	double lines_per_ns;
	double dram_idle_w, dram_line_nj; /* zero with no DRAM domain */
	/* Where the register is a model: what is really drawn for each joule that it counts. */
	struct {
		double scalar, vector, line;
	} wall;

	double idle_c, die_c_per_w, die_s, sink_c_per_w, sink_s;
	double leak_w, leak_doubles_c; /* the part of idle_w that leaks */
	struct register_traits rapl;
};

/* Ends with a nameless one. */
extern const struct machine machines[];

const struct machine *find_machine(const char *name);
double voltage_at(const struct machine *machine, double ghz);

#endif
