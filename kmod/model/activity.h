/* SPDX-License-Identifier: GPL-2.0 */
/* What ran in one window, in the terms that the models use. */
#ifndef GERYON_MODEL_ACTIVITY_H
#define GERYON_MODEL_ACTIVITY_H

#include "estimates.h"
#include "mean.h"

/* Each is a rate, scaled so that an ordinary busy CPU gives about one. */
enum feature {
	FEATURE_TIME,
	FEATURE_MISSES,
	FEATURE_CYCLES,
	FEATURE_FAST_CYCLES,
	FEATURE_SOLO_CYCLES, /* while the SMT sibling was idle */
	FEATURE_INSTRUCTIONS,
	FEATURE_CORE_ENERGY,

	NR_FEATURES
};

/* Three windows, over which a register's lag mostly cancels. */
#define SMOOTHING_NS (60 * NSEC_PER_MSEC)
#define MAX_SPEED FRACTION(4, 1)
#define MAX_INSTRUCTIONS_PER_CYCLE 12
#define CORE_ENERGY_UNIT_W 10

/* A second SMT sibling makes a core draw 1 to 1.7 times as much, so each draws about 2/3. */
static inline fixed work_of(const fixed *features)
{
	return times(2 * features[FEATURE_CYCLES] + features[FEATURE_SOLO_CYCLES], ONE / 3);
}

enum core_kind {
	CORE_PERFORMANCE,
	CORE_EFFICIENCY,

	NR_CORE_KINDS
};

/* A model has a term for each feature on each kind of core, and one for the package. */
#define TERM_AWAKE (NR_CORE_KINDS * NR_FEATURES)
#define NR_TERMS (TERM_AWAKE + 1)

/* The cores, the GPU and the platform go by the package's costs. */
enum cost_kind {
	COST_PACKAGE,
	COST_DRAM,

	NR_COST_KINDS
};

struct counts {
	u64 cycles;
	u64 instructions;
	u64 misses;
};

#define NR_ACTIVITY_KINDS (GERYON_ACTIVITY_KIND_UNTRACKED + 1)
#define DEVIATION_BITS 16

/* One task on one kind of core, or all the interrupts, or all the tasks with no record. */
struct task_sample {
	u64 own_ns; /* CPU time, less interrupts */
	u64 cpu_ns;
	u64 shared_ns; /* of cpu_ns, with the SMT sibling busy */
	u64 counted_ns; /* of cpu_ns, what the counts cover */
	struct counts counts;
	u64 core_uj; /* its part of what per-core sensors measured */
	u64 program; /* not zero */
	u64 cgroup; /* any number that tells it from the others */
	u8 kind; /* enum geryon_activity_kind */
	u8 core_kind;

	/* The models' working. */
	u8 tracked; /* its workload's place among the tracked ones, from one; or zero */
	u64 time_fraction; /* of all tasks' CPU time, with 64 binary places */
	fixed speed; /* its frequency over the nominal one */
	fixed features[NR_FEATURES];
	fixed modelled; /* its fraction of the whole, by the model last applied */
	u64 weights[NR_COST_KINDS]; /* by which energy_uj is shared */
	/* One standard deviation, as a fraction of its share, with DEVIATION_BITS places. */
	u32 deviations[NR_COST_KINDS];

	/* The result: what it is billed for this window, by domain index. */
	struct estimates shares[GERYON_NR_DOMAINS];
};

struct activity {
	struct task_sample *samples;
	unsigned int nr_samples;
	u64 duration_ns;
	unsigned int cpus;
	u32 nominal_khz;
	fixed asleep; /* the part of the window in which no CPU was busy */
	bool has_temperature;
	s32 temperature_mc;

	/* Set by gy_activity_measure(). */
	u64 cpu_ns;
	u64 own_ns;
	fixed time;
	fixed speed; /* the counted tasks' mean */
	fixed totals[NR_TERMS];
};

/* Counts per nanosecond of recent tasks, which stand in for those of uncounted ones. */
struct typical_rates {
	u64 seen_ns;
	fixed cycles, instructions, misses;
};

#define for_each_sample(sample, activity)                                    \
	for (struct task_sample * (sample) = (activity)->samples,            \
				  *last = (sample) + (activity)->nr_samples; \
	     (sample) != last; (sample)++)

static inline fixed activity_total(const struct activity *activity, enum feature feature)
{
	return activity->totals[feature] +
	       activity->totals[CORE_EFFICIENCY * NR_FEATURES + feature];
}

static inline void activity_begin(struct activity *activity)
{
	activity->nr_samples = 0;
	activity->asleep = ONE;
}

/* With no record of when each CPU was busy, they are taken to be independent. */
static inline void activity_add_cpu(struct activity *activity, u64 busy_ns)
{
	activity->asleep =
		times(activity->asleep, fixed_ratio(surplus(activity->duration_ns, busy_ns),
						    max(activity->duration_ns, 1)));
}

void gy_activity_measure(struct activity *activity, struct typical_rates *typical);
const char *gy_term_name(unsigned int term);
u64 gy_hash_bytes(const void *data, size_t size);
u64 gy_program_id(const char *name);

#endif
