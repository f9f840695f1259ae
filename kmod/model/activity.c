// SPDX-License-Identifier: GPL-2.0
/*
 * Turns time and counts into features.
 *
 * What a cycle or an instruction costs goes with the square of the voltage, which
 * rises with frequency. A task's own cycles give its frequency, as a multiple x of
 * the nominal one, and its work is weighted by (1 + x^2) / 2. Where that is not the
 * part's curve, the model bends it with two more terms: time, and time x x^3. So
 * one model serves every frequency, and has nothing to relearn when that changes.
 *
 * Every feature is held to a multiple of the task's time, whatever the counters say.
 */
#include "activity.h"

#define MAX_MISSES_PER_NS FRACTION(1, 2)
#define MAX_CORE_UJ_PER_NS FRACTION(1, 10)
/* One unit of each: ten misses a microsecond, and ten watts. */
#define MISSES_SCALE 100
#define CORE_ENERGY_SCALE (1000 / CORE_ENERGY_UNIT_W)
#define MAX_NAME_LENGTH 15 /* what the kernel keeps */
#define TYPICAL_MEMORY_NS (10 * NSEC_PER_SEC)

static fixed rate(u64 count, u64 duration_ns, fixed highest)
{
	fixed value = fixed_ratio(count, duration_ns);

	return value < highest ? value : highest;
}

static void update_typical(struct typical_rates *typical, const struct counts *counts,
			   u64 counted_ns, fixed max_cycles)
{
	fixed weight = mean_weight(typical->seen_ns, TYPICAL_MEMORY_NS, counted_ns);

	mean_add(&typical->cycles, rate(counts->cycles, counted_ns, max_cycles), weight);
	mean_add(&typical->instructions,
		 rate(counts->instructions, counted_ns, max_cycles * MAX_INSTRUCTIONS_PER_CYCLE),
		 weight);
	mean_add(&typical->misses, rate(counts->misses, counted_ns, MAX_MISSES_PER_NS), weight);
	typical->seen_ns = min(typical->seen_ns + counted_ns, TYPICAL_MEMORY_NS);
}

/* What a window's samples are all measured against. */
struct scales {
	u64 duration_ns;
	u64 fraction_per_ns;
	fixed ns_per_cycle;
	fixed max_cycles;
};

static void measure_sample(struct task_sample *sample, const struct scales *scales,
			   const struct typical_rates *typical)
{
	fixed time = fixed_ratio(sample->own_ns, scales->duration_ns);
	fixed ns_per_cycle = scales->ns_per_cycle;
	fixed instructions = typical->instructions;
	fixed cycles = typical->cycles;
	fixed misses = typical->misses;
	fixed *features = sample->features;
	fixed speed, speed_squared, weighted_time;

	/* The tools that usage_uj and ratio_uj follow know nothing of interrupts. */
	sample->time_fraction = sample->kind == GERYON_ACTIVITY_KIND_INTERRUPTS ?
					0 :
					sample->cpu_ns * scales->fraction_per_ns;
	if (sample->counted_ns) {
		cycles = rate(sample->counts.cycles, sample->counted_ns, scales->max_cycles);
		instructions = rate(sample->counts.instructions, sample->counted_ns,
				    cycles * MAX_INSTRUCTIONS_PER_CYCLE);
		misses = rate(sample->counts.misses, sample->counted_ns, MAX_MISSES_PER_NS);
	}
	/* With no cycle counter, the nominal frequency will have to do. */
	speed = cycles ? times(cycles, ns_per_cycle) : ONE;
	speed_squared = times(speed, speed);
	weighted_time = times(time, (ONE + speed_squared) / 2);

	sample->speed = speed;
	features[FEATURE_TIME] = time;
	features[FEATURE_CYCLES] = times(weighted_time, speed);
	features[FEATURE_FAST_CYCLES] = times(times(time, speed), speed_squared);
	features[FEATURE_SOLO_CYCLES] =
		times(features[FEATURE_CYCLES],
		      rate(surplus(sample->cpu_ns, sample->shared_ns), sample->cpu_ns, ONE));
	features[FEATURE_INSTRUCTIONS] = times(weighted_time, times(instructions, ns_per_cycle));
	features[FEATURE_MISSES] = times(time, misses * MISSES_SCALE);
	features[FEATURE_CORE_ENERGY] =
		sample->core_uj ?
			times(time, rate(sample->core_uj, sample->cpu_ns, MAX_CORE_UJ_PER_NS) *
					    CORE_ENERGY_SCALE) :
			0;
}

void gy_activity_measure(struct activity *activity, struct typical_rates *typical)
{
	u64 cpu_ns = 0, own_ns = 0, counted_ns = 0;
	struct counts counts = { 0 };
	struct scales scales;
	fixed cycles;
	unsigned int i;

	scales.ns_per_cycle = fixed_ratio(NSEC_PER_MSEC, max(activity->nominal_khz, 100000));
	scales.max_cycles = fixed_div(MAX_SPEED, scales.ns_per_cycle);
	for_each_sample(sample, activity) {
		own_ns += sample->own_ns;
		cpu_ns += sample->kind == GERYON_ACTIVITY_KIND_INTERRUPTS ? 0 : sample->cpu_ns;
		counted_ns += sample->counted_ns;
		counts.cycles += sample->counts.cycles;
		counts.instructions += sample->counts.instructions;
		counts.misses += sample->counts.misses;
	}
	if (counted_ns)
		update_typical(typical, &counts, counted_ns, scales.max_cycles);
	cycles = counted_ns ? rate(counts.cycles, counted_ns, scales.max_cycles) : typical->cycles;
	activity->speed = cycles ? times(cycles, scales.ns_per_cycle) : ONE;
	activity->cpu_ns = cpu_ns;
	activity->own_ns = own_ns;
	/* The CPUs' clocks and the window's can disagree, but no CPU is more than busy. */
	activity->duration_ns = max(activity->duration_ns, own_ns / activity->cpus + 1);

	scales.duration_ns = activity->duration_ns;
	scales.fraction_per_ns = U64_MAX / max(cpu_ns, 1);
	memset(activity->totals, 0, sizeof(activity->totals));
	for_each_sample(sample, activity) {
		fixed *totals = &activity->totals[sample->core_kind * NR_FEATURES];

		measure_sample(sample, &scales, typical);
#pragma GCC unroll 8
		for (i = 0; i < NR_FEATURES; i++)
			totals[i] += sample->features[i];
	}
	activity->time = activity_total(activity, FEATURE_TIME);
	activity->totals[TERM_AWAKE] = ONE - activity->asleep;
}

const char *gy_term_name(unsigned int term)
{
	static const char *const names[NR_TERMS] = {
		"time",		 "cache_misses",  "cycles",	    "fast_cycles",    "solo_cycles",
		"instructions",	 "core_energy",	  "e_time",	    "e_cache_misses", "e_cycles",
		"e_fast_cycles", "e_solo_cycles", "e_instructions", "e_core_energy",  "awake",
	};

	return names[term];
}

/* FNV-1a. */
u64 gy_hash_bytes(const void *data, size_t size)
{
	u64 hash = 0xcbf29ce484222325ULL;
	const u8 *byte = data;

	while (size--)
		hash = (hash ^ *byte++) * 0x100000001b3ULL;
	return hash;
}

/* Two names that collide share their costs, and nothing else. */
u64 gy_program_id(const char *name)
{
	return gy_hash_bytes(name, strnlen(name, MAX_NAME_LENGTH)) | 1ULL << 63;
}
