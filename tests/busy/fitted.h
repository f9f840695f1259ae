/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Written by fit.py. Documentation/simulator.md credits the measurements. */
#ifndef BUSY_FITTED_H
#define BUSY_FITTED_H

/* SPEChpc on a Xeon 8360Y at 2.4 GHz. */
#define ICELAKE_AWAKE_LEVEL_W 93.2
#define ICELAKE_LINE_NJ 2.24
#define ICELAKE_UNCORE_W 16
#define ICELAKE_CYCLE_NJ 1.15
#define ICELAKE_INSTRUCTION_NJ 0.0899
#define ICELAKE_VECTOR_NJ 0.684
#define UNCORE_LINES_PER_NS 0.4
#define ICELAKE_DRAM_IDLE_W 8.45
#define ICELAKE_DRAM_LINE_NJ 6.77
#define ICELAKE_LINES_PER_NS 2.38

/* IPC, lines an instruction, wait in ns, vectors an instruction, heat. */
#define TRAITS_CLVLEAF 0.776, 0.17, 1.89, 0.64, 0.944
#define TRAITS_HPGMGFV 1.78, 0.0486, 4.9, 0.207, 1.04
#define TRAITS_LBM 1.21, 0.0114, 1.41, 0.527, 0.967
#define TRAITS_POT3D 0.332, 0.494, 2.14, 0.39, 1.04
#define TRAITS_SOMA 2.26, 0.0022, 43.3, 0, 1.02
#define TRAITS_SPH_EXA 1.99, 0.003, 24, 0.194, 1.11
#define TRAITS_SWEEP 3.13, 0.003, 36.1, 0.139, 0.923
#define TRAITS_TEALEAF 2.71, 0.0554, 2.6, 0.0079, 0.949
#define TRAITS_WEATHER 3.97, 0.019, 11.3, 0.0086, 1.04

/* Nine kernels on two EPYC 7502, by their RAPL; a socket is half of that. */
#define ZEN2_IDLE_W 38.6
#define ZEN2_AWAKE_LEVEL_W 55.7
#define ZEN2_VOLTAGE_AT_1500 0.82
#define ZEN2_VOLTAGE_AT_2200 0.913
#define ZEN2_UNCORE_W 29.2
#define ZEN2_SQRT_W 0.482
#define ZEN2_SQRT_SIBLING 1.21
#define ZEN2_COMPUTE_W 1.33
#define ZEN2_COMPUTE_SIBLING 1.73
#define ZEN2_MULPD_W 1.55
#define ZEN2_MULPD_SIBLING 1.03
#define ZEN2_MATMUL_W 3.02
#define ZEN2_MATMUL_SIBLING 0.892
#define ZEN2_MEMORY_WRITE_W 0.527
#define ZEN2_MEMORY_WRITE_SIBLING 0.998

/* Watts at the wall for each watt of that RAPL. */
#define ZEN2_COMPUTE_WALL 0.946
#define ZEN2_MULPD_WALL 0.652
#define ZEN2_MEMORY_WRITE_WALL 1.63

/* Two Xeon 6338: idle, and what one thread adds to the other socket. */
#define ICELAKE_IDLE_W 66.7
#define ICELAKE_NEIGHBOUR_W 22

/* Milliseconds between a register's changes: mean, deviation, longest. */
#define BROADWELL_UPDATES 1.001, 0.042, 1.20
#define ICELAKE_UPDATES 1.000, 0.270, 2.83
#define ZEN2_UPDATES 1.000, 0.003, 1.17

#endif
