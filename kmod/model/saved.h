/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_SAVED_H
#define GERYON_MODEL_SAVED_H

#include "attribution.h"

#define SAVED_VERSION 1
#define MAX_SAVED_WORKLOADS 32

/* A state is taken back only where all of this is the same. */
struct hardware {
	u32 model; /* any number that tells one kind of CPU from another */
	u32 cpus;
	u32 nominal_khz; /* measured afresh at each boot, so nearly the same will do */
	u32 inputs; /* a bit for each counter and sensor in use; only the costs depend on it */
};

struct saved_workload {
	u64 program;
	fixed instructions_per_work;
	fixed misses_per_instruction;
	fixed own[NR_COST_KINDS][MAX_OWN_STATES];
};

/* What one package has learned, in the machine's byte order and with no padding. */
struct saved_state {
	u32 version;
	u32 nr_workloads;
	struct hardware hardware;
	u32 evidence; /* a bit each: counters, misses, core sensors */
	u32 wholly_idle; /* a bit for each domain whose level was seen with no package busy */
	u64 idle_uw[GERYON_NR_DOMAINS]; /* U64_MAX if it was never seen */
	struct lasting_costs costs[NR_COST_KINDS];
	struct saved_workload workloads[MAX_SAVED_WORKLOADS];
	u64 checksum;
};

enum saved_fault {
	SAVED_FAULT_NONE,
	SAVED_FAULT_VERSION,
	SAVED_FAULT_DAMAGED,
	SAVED_FAULT_HARDWARE,
};

/* @levels goes by domain, and has NULL for those that the package lacks. */
void gy_saved_state_write(struct saved_state *saved, const struct hardware *hardware,
			  const struct attribution *attribution,
			  struct static_power *const *levels);
/* Replaces the levels that are not known, and any @attribution's costs. A fault changes nothing. */
enum saved_fault gy_saved_state_read(const struct saved_state *saved, size_t size,
				     const struct hardware *hardware,
				     struct attribution *attribution,
				     struct static_power *const *levels);
u64 gy_saved_state_checksum(const struct saved_state *saved);

#endif
