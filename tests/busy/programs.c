// SPDX-License-Identifier: GPL-2.0-or-later
/* Programs: those that were measured, and made-up ones drawn from the range that they span. */
#include "fitted.h"
#include "programs.h"
#include "random.h"

/*
 * The Zen 2 runs have no counters, so their kernels' IPC and traffic are chosen. FIRESTARTER's
 * heat is set by the frequency that it reaches on one thread a core.
 */
const struct kernel kernels[] = {
	{ "clvleaf", { TRAITS_CLVLEAF, 1.1, 2 } },
	{ "hpgmgfv", { TRAITS_HPGMGFV, 1.1, 2 } },
	{ "lbm", { TRAITS_LBM, 1.1, 2 } },
	{ "pot3d", { TRAITS_POT3D, 1.1, 2 } },
	{ "soma", { TRAITS_SOMA, 1.1, 2 } },
	{ "sph_exa", { TRAITS_SPH_EXA, 1.1, 2 } },
	{ "sweep", { TRAITS_SWEEP, 1.1, 2 } },
	{ "tealeaf", { TRAITS_TEALEAF, 1.1, 2 } },
	{ "weather", { TRAITS_WEATHER, 1.1, 2 } },
	{ "sqrt", { 0.05, 0, 0, 0, 1, ZEN2_SQRT_SIBLING, 1 } },
	{ "compute", { 2.5, 0, 0, 0, 1, ZEN2_COMPUTE_SIBLING, 1 } },
	{ "mulpd", { 1, 0, 0, 1, 1, ZEN2_MULPD_SIBLING, 1 } },
	{ "matmul", { 3, 0, 0, 0.7, 1, 1.08, 1 } },
	{ "memory_write", { 2, 0.25, 4, 0, 1, ZEN2_MEMORY_WRITE_SIBLING, 2 } },
	{ "firestarter", { 3.5, 0.001, 3, 0.8, 1.55, 1.07, 1 } },
	{},
};

struct behaviour vary(GRand *dice, const struct behaviour *behaviour, double amount)
{
	struct behaviour varied = *behaviour;

	varied.ipc *= scatter(dice, amount);
	varied.lines *= scatter(dice, 3 * amount);
	varied.vectors = fmin(1, varied.vectors * scatter(dice, 2 * amount));
	varied.heat *= scatter(dice, amount * 2 / 3);
	return varied;
}

static struct behaviour draw_behaviour(GRand *dice, double vector_chance, double most_vectors,
				       double heat_spread)
{
	struct behaviour behaviour;

	behaviour.ipc = uniform(dice, 0.8, 3.4);
	behaviour.lines = log_uniform(dice, 0.0002, 0.05);
	behaviour.wait_ns = log_uniform(dice, 5, 25);
	behaviour.vectors = chance(dice, vector_chance) ? uniform(dice, 0.05, most_vectors) : 0;
	behaviour.heat = scatter(dice, heat_spread);
	/* Code that leaves the core's units free leaves more for a sibling. */
	behaviour.sibling = 1 + uniform(dice, 0.1, 0.72) * fmin(1, 1.5 / behaviour.ipc);
	behaviour.lines_per_miss = uniform(dice, 1, 3);
	return behaviour;
}

static struct program with_phases(GRand *dice, struct behaviour base)
{
	struct program program = { .phase_s = uniform(dice, 2, 8) };

	for (int phase = 0; phase < PHASES; phase++)
		program.phases[phase] = vary(dice, &base, 0.12);
	if (chance(dice, 0.4))
		program.helper = vary(dice, &base, 0.35);
	return program;
}

struct program draw_service(GRand *dice, int number)
{
	static const char *const runtimes[] = { "java", "python3", "node" };
	struct program program = with_phases(dice, draw_behaviour(dice, 0.25, 0.4, 0.13));

	if (chance(dice, 0.75))
		g_strlcpy(program.name, runtimes[between(dice, 0, 2)], sizeof(program.name));
	else
		g_snprintf(program.name, sizeof(program.name), "daemon%d", number);
	return program;
}

struct program draw_job(GRand *dice, int number)
{
	struct program program = with_phases(dice, draw_behaviour(dice, 0.6, 0.6, 0.2));

	if (chance(dice, 0.4))
		g_strlcpy(program.name, "python3", sizeof(program.name));
	else
		g_snprintf(program.name, sizeof(program.name), "solver%d", number);
	return program;
}

struct program steady_program(const char *name, const struct behaviour *behaviour)
{
	struct program program = { .phase_s = INFINITY };

	g_strlcpy(program.name, name, sizeof(program.name));
	for (int phase = 0; phase < PHASES; phase++)
		program.phases[phase] = *behaviour;
	return program;
}
