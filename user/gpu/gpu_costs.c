// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Utilisation is only time: a kernel that multiplies matrices and one that waits for memory both
 * read 100%, and one may draw twice as much. So each reading is an equation for the module's filter:
 *
 *	power = sum over processes of (each engine's cost x its use + the workload's own x its time)
 *
 * Workloads start out alike, which is sharing by utilisation. They come apart as their mix changes:
 * when one starts, pauses or runs alone. Two that never change stay alike.
 */
#include <math.h>

#include "gpu_books.h"
#include "kalman.h"

#define MAX_WORKLOADS 24
#define NR_STATES (NR_GPU_ENGINES + MAX_WORKLOADS)
#define NO_STATE NR_STATES
/* The states are in units of what the first work drew. */
#define LEAST_UNIT_W 20.0
#define LEAST_BUSY 0.05
/* As parts of the compute engine's cost: how far a workload's own may be from it, and its least. */
#define OWN_DEVIATION 0.4
#define LEAST_COST 0.1
/* In this time a workload's cost may have changed by as much as workloads differ. */
#define MEMORY_S 1800.0
/* A reading is out by a part of itself, and by how far the counter and the samples are out of step. */
#define MISFIT 0.05
#define SKEW_S 0.15
#define MOST_SURPRISE 3.0

static const struct {
	double cost;
	double deviation;
} priors[NR_GPU_ENGINES] = {
	[GPU_COMPUTE] = { 1, 1 },
	[GPU_MEMORY] = { 0, 0.2 },
	[GPU_VIDEO] = { 0.2, 0.2 },
};

struct gpu_costs {
	struct kalman filter;
	fine covariance[TRIANGLE(NR_STATES)];
	double unit_w; /* zero until something is learned */
	uint64_t readings;
	uint64_t workloads[NR_STATES]; /* by state */
	uint64_t last_readings[NR_STATES]; /* in which each worked */
};

static fixed fixed_of(double value)
{
	return llround(ldexp(value, 32));
}

static double real_of(fixed value)
{
	return ldexp((double)value, -32);
}

static void reset(struct gpu_costs *costs)
{
	*costs = (struct gpu_costs){ .filter = { .size = NR_STATES } };
	costs->filter.covariance = costs->covariance;
	for (unsigned int engine = 0; engine < NR_GPU_ENGINES; engine++)
		gy_kalman_set(&costs->filter, engine, fixed_of(priors[engine].cost),
			      fixed_of(priors[engine].deviation));
}

struct gpu_costs *gpu_costs_new(void)
{
	struct gpu_costs *costs = g_new(struct gpu_costs, 1);

	reset(costs);
	return costs;
}

static double typical_cost(const struct gpu_costs *costs)
{
	return MAX(real_of(costs->filter.states[GPU_COMPUTE]), LEAST_COST);
}

/* The workload that has been away the longest makes room. With no room, the engines' costs serve. */
static unsigned int state_of(struct gpu_costs *costs, uint64_t workload)
{
	unsigned int stalest = NR_GPU_ENGINES;

	for (unsigned int state = NR_GPU_ENGINES; state < NR_STATES; state++) {
		if (costs->last_readings[state] && costs->workloads[state] == workload) {
			costs->last_readings[state] = costs->readings;
			return state;
		}
		if (costs->last_readings[state] < costs->last_readings[stalest])
			stalest = state;
	}
	if (costs->last_readings[stalest] && costs->last_readings[stalest] + 1 >= costs->readings)
		return NO_STATE;
	costs->workloads[stalest] = workload;
	costs->last_readings[stalest] = costs->readings;
	gy_kalman_set(&costs->filter, stalest, 0, fixed_of(OWN_DEVIATION * typical_cost(costs)));
	return stalest;
}

static void widen_working(struct gpu_costs *costs, double deviation)
{
	for (unsigned int state = NR_GPU_ENGINES; state < NR_STATES; state++)
		if (costs->filter.inputs[state])
			gy_kalman_widen(&costs->filter, state,
					fixed_of(deviation * typical_cost(costs)));
}

static void learn(struct gpu_costs *costs, double power_w, double busy, double elapsed_s)
{
	struct kalman *filter = &costs->filter;
	double power, predicted, noise, deviation;

	costs->unit_w = costs->unit_w ?: MAX(power_w / busy, LEAST_UNIT_W);
	power = MIN(power_w / costs->unit_w, 16);
	predicted = real_of(fixed_dot(filter->states, filter->inputs, 0, NR_STATES));
	noise = hypot(MISFIT * MAX(power, predicted), typical_cost(costs) * SKEW_S / elapsed_s);
	widen_working(costs, OWN_DEVIATION * sqrt(elapsed_s / MEMORY_S));
	deviation = sqrt(MAX(real_of(gy_kalman_project(filter)), 0) + noise * noise);
	if (!gy_kalman_correct(
		    filter,
		    fixed_of(CLAMP((power - predicted) / deviation, -MOST_SURPRISE, MOST_SURPRISE)),
		    fixed_of(deviation)))
		reset(costs);
}

static double cost_of(const struct gpu_costs *costs, const struct gpu_use *use, unsigned int state)
{
	const fixed *states = costs->filter.states;
	double cost = state == NO_STATE ? 0 : real_of(states[state]) * gpu_use_busiest(use);

	for (unsigned int engine = 0; engine < NR_GPU_ENGINES; engine++)
		cost += real_of(states[engine]) * use->busy[engine];
	return MAX(cost, LEAST_COST * typical_cost(costs) * gpu_use_busiest(use));
}

void gpu_costs_weigh(struct gpu_costs *costs, struct gpu_job *jobs, unsigned int count,
		     double power_w, double elapsed_s)
{
	unsigned int *states = g_new(unsigned int, count);
	fixed *inputs = costs->filter.inputs;
	double busy = 0;

	costs->readings++;
	memset(inputs, 0, NR_STATES * sizeof(*inputs));
	for (unsigned int i = 0; i < count; i++) {
		double time = gpu_use_busiest(jobs[i].use);

		states[i] = time ? state_of(costs, jobs[i].workload) : NO_STATE;
		if (states[i] != NO_STATE)
			inputs[states[i]] += fixed_of(time);
		for (unsigned int engine = 0; engine < NR_GPU_ENGINES; engine++)
			inputs[engine] += fixed_of(jobs[i].use->busy[engine]);
		busy += time;
	}
	/* NVML gives whole percents, which say little of a device that is hardly used. */
	if (!isnan(power_w) && busy >= LEAST_BUSY && busy <= MAX_WORKLOADS && elapsed_s >= SKEW_S)
		learn(costs, power_w, busy, elapsed_s);
	for (unsigned int i = 0; i < count; i++)
		jobs[i].cost = cost_of(costs, jobs[i].use, states[i]);
	g_free(states);
}
