// SPDX-License-Identifier: GPL-2.0-or-later
/* A capital name is fitted to measurements. A bare number is chosen: plausible, and different. */
#include <string.h>

#include "fitted.h"
#include "machines.h"

#define INTEL_UNIT_UJ (1e6 / (1 << 14))
#define AMD_UNIT_UJ (1e6 / (1 << 16))

/* The measured runs were warm, so their costs hold the leakage that silicon.c adds. */
#define COLD 0.93

/* The Zen 2 runs have no counters: these take the IPC and bandwidth that programs.c gives them. */
#define ZEN2_CYCLE_NJ (ZEN2_SQRT_W / 2.5)
#define ZEN2_INSTRUCTION_NJ ((ZEN2_COMPUTE_W - ZEN2_SQRT_W) / 2.5 / 2.5)
#define ZEN2_VECTOR_NJ ((ZEN2_MULPD_W - ZEN2_SQRT_W) / 2.5 - ZEN2_INSTRUCTION_NJ)
#define ZEN2_LINES_PER_NS 1.9
#define ZEN2_VECTOR_WALL     \
	(ZEN2_COMPUTE_WALL - \
	 (ZEN2_COMPUTE_WALL - ZEN2_MULPD_WALL) * ZEN2_MULPD_W / 2.5 / ZEN2_VECTOR_NJ)
#define ZEN2_LINE_WALL                                                                   \
	(ZEN2_MEMORY_WRITE_WALL + (ZEN2_MEMORY_WRITE_WALL - ZEN2_COMPUTE_WALL) * CORES * \
					  ZEN2_MEMORY_WRITE_W / ZEN2_UNCORE_W)

const struct machine machines[] = {
	{
		.name = "icelake",
		.lowest_ghz = 0.8,
		.nominal_ghz = 2.4,
		.one_core_ghz = 3.5,
		.all_cores_ghz = 3.1,
		.wide_drop_ghz = 0.3,
		.curve = { { 1.4, 0.87 }, { 2.4, 1 }, { 3, 1.14 }, { 3.5, 1.3 } },
		.tdp_w = 235,
		.burst_ratio = 1.2,
		.mean_s = 1.7,
		.idle_w = ICELAKE_IDLE_W,
		.awake_level_w = ICELAKE_AWAKE_LEVEL_W,
		.neighbour_w = ICELAKE_NEIGHBOUR_W,
		.cycle_nj = COLD * ICELAKE_CYCLE_NJ,
		.instruction_nj = COLD * ICELAKE_INSTRUCTION_NJ,
		.vector_nj = COLD * ICELAKE_VECTOR_NJ,
		.line_nj = COLD * ICELAKE_LINE_NJ,
		.lines_per_ns = ICELAKE_LINES_PER_NS,
		.halved = true,
		.uncore_w = ICELAKE_UNCORE_W,
		.dram_idle_w = ICELAKE_DRAM_IDLE_W,
		.dram_line_nj = ICELAKE_DRAM_LINE_NJ,
		.wall = { 1, 1, 1 },
		.idle_c = 42,
		.die_c_per_w = 0.08,
		.die_s = 1.5,
		.sink_c_per_w = 0.13,
		.sink_s = 35,
		.leak_w = 10,
		.leak_doubles_c = 33,
		.rapl = { ICELAKE_UPDATES, 0.01, INTEL_UNIT_UJ },
	},
	{
		.name = "sapphire-rapids",
		.lowest_ghz = 0.8,
		.nominal_ghz = 2,
		.one_core_ghz = 3.8,
		.all_cores_ghz = 3,
		.wide_drop_ghz = 0.1,
		.curve = { { 1.8, 0.98 }, { 2, 1 }, { 3, 1.17 }, { 3.8, 1.42 } },
		.tdp_w = 310,
		.burst_ratio = 1.2,
		.mean_s = 1.5,
		.idle_w = 125,
		.awake_level_w = 180,
		.neighbour_w = 40,
		.cycle_nj = 0.8,
		.instruction_nj = 0.2,
		.vector_nj = 0.6,
		.line_nj = 8,
		.lines_per_ns = 3.9,
		.uncore_w = 6,
		.dram_idle_w = 6,
		.dram_line_nj = 6,
		.wall = { 1, 1, 1 },
		.idle_c = 48,
		.die_c_per_w = 0.05,
		.die_s = 2.5,
		.sink_c_per_w = 0.1,
		.sink_s = 60,
		.leak_w = 16,
		.leak_doubles_c = 36,
		.rapl = { 1.5, 0.3, 4, 0.02, INTEL_UNIT_UJ },
	},
	{
		.name = "zen2",
		.lowest_ghz = 0.8,
		.nominal_ghz = 2.5,
		.one_core_ghz = 3.35,
		.all_cores_ghz = 3.3,
		.curve = { { 1.5, ZEN2_VOLTAGE_AT_1500 },
			   { 2.2, ZEN2_VOLTAGE_AT_2200 },
			   { 2.5, 1 },
			   { 3.35, 1.4 } },
		.tdp_w = 155,
		.burst_ratio = 1,
		.mean_s = 0.05,
		.idle_w = ZEN2_IDLE_W,
		.awake_level_w = ZEN2_AWAKE_LEVEL_W,
		.neighbour_w = ZEN2_AWAKE_LEVEL_W - ZEN2_IDLE_W,
		.cycle_nj = COLD * ZEN2_CYCLE_NJ,
		.instruction_nj = COLD * ZEN2_INSTRUCTION_NJ,
		.vector_nj = COLD * ZEN2_VECTOR_NJ,
		.line_nj = ZEN2_UNCORE_W / ZEN2_LINES_PER_NS,
		.lines_per_ns = ZEN2_LINES_PER_NS,
		.wall = { ZEN2_COMPUTE_WALL, ZEN2_VECTOR_WALL, ZEN2_LINE_WALL },
		.idle_c = 35,
		.die_c_per_w = 0.12,
		.die_s = 0.7,
		.sink_c_per_w = 0.12,
		.sink_s = 25,
		.leak_w = 5,
		.leak_doubles_c = 30,
		.rapl = { ZEN2_UPDATES, 0.003, AMD_UNIT_UJ },
	},
	{
		.name = "broadwell",
		.held_out = true,
		.lowest_ghz = 1.2,
		.nominal_ghz = 2.1,
		.one_core_ghz = 3.3,
		.all_cores_ghz = 2.7,
		.wide_drop_ghz = 0.4,
		.curve = { { 1.2, 0.88 }, { 2.1, 1 }, { 2.7, 1.12 }, { 3.3, 1.26 } },
		.tdp_w = 165,
		.burst_ratio = 1.25,
		.mean_s = 6,
		.idle_w = 24,
		.awake_level_w = 43,
		.neighbour_w = 12,
		.cycle_nj = 0.75,
		.instruction_nj = 0.33,
		.vector_nj = 0.5,
		.line_nj = 14,
		.lines_per_ns = 1.1,
		.uncore_w = 4,
		.dram_idle_w = 4,
		.dram_line_nj = 15,
		.wall = { 1, 1, 1 },
		.idle_c = 33,
		.die_c_per_w = 0.1,
		.die_s = 4,
		.sink_c_per_w = 0.22,
		.sink_s = 90,
		.leak_w = 6,
		.leak_doubles_c = 26,
		.rapl = { BROADWELL_UPDATES, 0.015, INTEL_UNIT_UJ },
	},
	{
		.name = "zen4",
		.held_out = true,
		.lowest_ghz = 0.8,
		.nominal_ghz = 3.2,
		.one_core_ghz = 4.3,
		.all_cores_ghz = 3.9,
		.curve = { { 2.3, 0.86 }, { 3.2, 1 }, { 3.8, 1.2 }, { 4.3, 1.47 } },
		.tdp_w = 260,
		.burst_ratio = 1.08,
		.mean_s = 0.5,
		.idle_w = 72,
		.awake_level_w = 108,
		.neighbour_w = 25,
		.cycle_nj = 0.36,
		.instruction_nj = 0.16,
		.vector_nj = 0.42,
		.line_nj = 7,
		.lines_per_ns = 5,
		.wall = { 1, 0.6, 1.8 },
		.idle_c = 40,
		.die_c_per_w = 0.16,
		.die_s = 0.4,
		.sink_c_per_w = 0.07,
		.sink_s = 15,
		.leak_w = 9,
		.leak_doubles_c = 28,
		.rapl = { 1, 0.05, 2, 0.03, AMD_UNIT_UJ },
	},
	{},
};

const struct machine *find_machine(const char *name)
{
	for (const struct machine *machine = machines; machine->name; machine++)
		if (!strcmp(machine->name, name))
			return machine;
	return NULL;
}

double voltage_at(const struct machine *machine, double ghz)
{
	typeof(&machine->curve[0]) low = machine->curve;

	if (ghz <= low->ghz)
		return low->voltage;
	while (low < machine->curve + CURVE_POINTS - 2 && ghz > low[1].ghz)
		low++;
	return low->voltage +
	       (ghz - low->ghz) * (low[1].voltage - low->voltage) / (low[1].ghz - low->ghz);
}
