// SPDX-License-Identifier: GPL-2.0
/*
 * What is worth keeping over a reload or a reboot: the idle levels, the package's costs, and those
 * of its busiest workloads. Cgroups do not last, so these come back as workloads that have ended,
 * for their like to start from. No variance is kept: all is taken as a good first guess.
 */
#include "saved.h"

#define NOT_SEEN U64_MAX

u64 gy_saved_state_checksum(const struct saved_state *saved)
{
	return gy_hash_bytes(saved, offsetof(struct saved_state, checksum));
}

static int busiest_left(const struct tracking *tracking, const bool *taken)
{
	unsigned int i;
	int busiest = -1;

	for (i = 0; i < tracking->count; i++) {
		if (!taken[i] && (busiest < 0 || tracking->workloads[i].usage >
							 tracking->workloads[busiest].usage))
			busiest = (int)i;
	}
	return busiest;
}

static void write_workload(struct saved_workload *saved, const struct attribution *attribution,
			   unsigned int index)
{
	const struct tracked_workload *tracked = &attribution->tracking.workloads[index];
	enum cost_kind kind;

	saved->program = tracked->program;
	saved->instructions_per_work = tracked->instructions_per_work;
	saved->misses_per_instruction = tracked->misses_per_instruction;
	for (kind = 0; kind < NR_COST_KINDS; kind++) {
		const struct costs *costs = &attribution->estimators[kind].learner.costs;

		memcpy(saved->own[kind], &costs->filter.states[costs_own_state(costs, index)],
		       costs->own_states * sizeof(fixed));
	}
}

void gy_saved_state_write(struct saved_state *saved, const struct hardware *hardware,
			  const struct attribution *attribution, struct static_power *const *levels)
{
	const struct evidence *evidence = &attribution->evidence;
	bool taken[MAX_TRACKED] = { 0 };
	unsigned int i;
	int index;

	memset(saved, 0, sizeof(*saved));
	saved->version = SAVED_VERSION;
	saved->hardware = *hardware;
	saved->evidence = evidence->counters | evidence->misses << 1 | evidence->core_sensors << 2;
	for (i = 0; i < GERYON_NR_DOMAINS; i++) {
		bool was_seen = levels[i] && levels[i]->method == GERYON_STATIC_METHOD_IDLE;

		saved->idle_uw[i] = was_seen ? levels[i]->level_uw : NOT_SEEN;
		saved->wholly_idle |= (was_seen && levels[i]->seen_whole_machine_idle) << i;
	}
	for (i = 0; i < NR_COST_KINDS; i++)
		gy_learner_save(&attribution->estimators[i].learner, &saved->costs[i]);
	while (saved->nr_workloads < MAX_SAVED_WORKLOADS &&
	       (index = busiest_left(&attribution->tracking, taken)) >= 0) {
		taken[index] = true;
		write_workload(&saved->workloads[saved->nr_workloads++], attribution, index);
	}
	saved->checksum = gy_saved_state_checksum(saved);
}

static bool is_whole(const struct saved_state *saved)
{
	unsigned int i;

	for (i = 0; i < GERYON_NR_DOMAINS; i++) {
		if (saved->idle_uw[i] != NOT_SEEN &&
		    saved->idle_uw[i] > GERYON_MAX_STATIC_MW * 1000ULL)
			return false;
	}
	return saved->nr_workloads <= MAX_SAVED_WORKLOADS &&
	       saved->checksum == gy_saved_state_checksum(saved);
}

static bool is_same_hardware(const struct hardware *a, const struct hardware *b)
{
	u64 faster_khz = max(a->nominal_khz, b->nominal_khz);

	return a->model == b->model && a->cpus == b->cpus &&
	       faster_khz - min(a->nominal_khz, b->nominal_khz) <= faster_khz / 100;
}

static void read_costs(const struct saved_state *saved, enum cost_kind kind,
		       struct attribution *attribution)
{
	struct estimator *estimator = &attribution->estimators[kind];
	struct costs *costs = &estimator->learner.costs;
	unsigned int i, j;

	costs->evidence = attribution->evidence;
	memset(estimator->deviations, 0, sizeof(estimator->deviations));
	gy_learner_resume(&estimator->learner, &attribution->tracking, &saved->costs[kind]);
	for (i = 0; estimator->learner.started && i < saved->nr_workloads; i++) {
		for (j = 0; j < costs->own_states; j++)
			gy_costs_recall(costs, costs_own_state(costs, i) + j,
					saved->workloads[i].own[kind][j]);
	}
}

enum saved_fault gy_saved_state_read(const struct saved_state *saved, size_t size,
				     const struct hardware *hardware,
				     struct attribution *attribution,
				     struct static_power *const *levels)
{
	unsigned int i;

	if (size >= sizeof(saved->version) && saved->version != SAVED_VERSION)
		return SAVED_FAULT_VERSION;
	if (size != sizeof(*saved) || !is_whole(saved))
		return SAVED_FAULT_DAMAGED;
	if (!is_same_hardware(&saved->hardware, hardware))
		return SAVED_FAULT_HARDWARE;

	for (i = 0; i < GERYON_NR_DOMAINS; i++) {
		if (levels[i] && saved->idle_uw[i] != NOT_SEEN)
			gy_static_power_recall(levels[i], saved->idle_uw[i],
					       saved->wholly_idle >> i & 1);
	}
	if (!attribution || saved->hardware.inputs != hardware->inputs)
		return SAVED_FAULT_NONE;
	attribution->evidence = (struct evidence){ saved->evidence & 1, saved->evidence >> 1 & 1,
						   saved->evidence >> 2 & 1 };
	memset(&attribution->tracking, 0, sizeof(attribution->tracking));
	for (i = 0; i < saved->nr_workloads; i++)
		gy_tracking_recall(&attribution->tracking, saved->workloads[i].program,
				   saved->workloads[i].instructions_per_work,
				   saved->workloads[i].misses_per_instruction);
	for (i = 0; i < NR_COST_KINDS; i++)
		read_costs(saved, i, attribution);
	return SAVED_FAULT_NONE;
}
