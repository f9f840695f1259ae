// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the workloads that have costs of their own. Learning takes time in proportion to the
 * square of their number, so a few are taken as they come, and kept after they end for the sake
 * of their next run. Beyond those, a workload is chosen with odds in proportion to its CPU time,
 * and dropped once it hardly runs.
 */
#include "tracking.h"

/* So many can be learned from every window. */
#define FEW_TRACKED 64
/* Half a window of one CPU: a job that starts is tracked in time for its step. */
#define CHOICE_NS (10 * NSEC_PER_MSEC)
/* Less than this draws a few hundredths of a watt, which no register shows. */
#define MIN_USAGE FRACTION(1, 200)
/* Longer than a bursty task sleeps; and longer than a service takes to restart. */
#define REVIEW_NS (250 * NSEC_PER_MSEC)
#define USAGE_MEMORY_NS (5 * NSEC_PER_SEC)
/* Of CPU time: with less than a few windows of it, a workload has taught nothing. */
#define WORTH_KEEPING_NS (100 * NSEC_PER_MSEC)
/* Two runs of one program count within this of each other. */
#define ALIKE FRACTION(1, 8)
/* These only keep the arithmetic in bounds. */
#define TINY FRACTION(1, 1000000)
#define MAX_RATIO FRACTION(64, 1)

static u64 key_of(const struct task_sample *sample)
{
	return (sample->cgroup * 0x9e3779b97f4a7c15ULL ^ sample->program) + sample->core_kind;
}

static u8 *index_entry(struct tracking *tracking, u64 key)
{
	unsigned int i = (key ^ key >> 32) % TRACKING_INDEX_SIZE;

	while (tracking->index[i] && tracking->workloads[tracking->index[i] - 1].key != key)
		i = (i + 1) % TRACKING_INDEX_SIZE;
	return &tracking->index[i];
}

static bool is_chosen(struct tracking *tracking, const struct task_sample *sample, u64 key)
{
	if (tracking->count < FEW_TRACKED)
		return true;
	if (key == tracking->challenger)
		tracking->challenger_ns += sample->own_ns;
	tracking->untracked_ns += sample->own_ns;
	if (tracking->untracked_ns < CHOICE_NS)
		return false;
	tracking->untracked_ns = 0;
	tracking->challenger = tracking->challenger ?: key;
	return tracking->count < MAX_TRACKED;
}

static u8 add(struct tracking *tracking, u64 key, u64 program, fixed instructions_per_work,
	      fixed misses_per_instruction)
{
	tracking->workloads[tracking->count] = (struct tracked_workload){
		.key = key,
		.program = program,
		.instructions_per_work = clamp(instructions_per_work, 0, MAX_RATIO),
		.misses_per_instruction = clamp(misses_per_instruction, 0, MAX_RATIO),
	};
	return ++tracking->count;
}

static u8 track(struct tracking *tracking, const struct task_sample *sample, u64 key)
{
	const fixed *features = sample->features;
	fixed instructions = features[FEATURE_INSTRUCTIONS];

	return add(tracking, key, sample->program + sample->core_kind,
		   fixed_div(instructions, work_of(features) + TINY),
		   fixed_div(features[FEATURE_MISSES], instructions + TINY));
}

void gy_tracking_recall(struct tracking *tracking, u64 program, fixed instructions_per_work,
			fixed misses_per_instruction)
{
	/* No sample's key is so near the top. */
	u64 key = U64_MAX - tracking->count;
	u8 *place = index_entry(tracking, key);

	*place = add(tracking, key, program, instructions_per_work, misses_per_instruction);
	tracking->workloads[*place - 1].total_ns = WORTH_KEEPING_NS;
}

void gy_tracking_assign(struct tracking *tracking, struct activity *activity)
{
	for_each_sample(sample, activity) {
		u64 key = key_of(sample);
		u8 *place = index_entry(tracking, key);

		if (!*place && sample->own_ns && is_chosen(tracking, sample, key))
			*place = track(tracking, sample, key);
		sample->tracked = *place;
		if (*place)
			tracking->workloads[*place - 1].recent_ns += sample->own_ns;
	}
}

static fixed difference(fixed a, fixed b)
{
	return fixed_div(magnitude(a - b), (a + b) / 2 + TINY);
}

int gy_tracking_find_like(const struct tracking *tracking, unsigned int newcomer, bool *alike)
{
	const struct tracked_workload *new = &tracking->workloads[newcomer];
	fixed least = FIXED_LIMIT;
	unsigned int i;
	int like = -1;

	for (i = 0; i < newcomer; i++) {
		const struct tracked_workload *old = &tracking->workloads[i];
		fixed distance;

		if (old->program != new->program)
			continue;
		distance = difference(old->instructions_per_work, new->instructions_per_work) +
			   difference(old->misses_per_instruction, new->misses_per_instruction);
		if (distance <= least) {
			least = distance;
			like = (int)i;
		}
	}
	*alike = least < 2 * ALIKE;
	return like;
}

int gy_tracking_review(struct tracking *tracking, u64 duration_ns)
{
	u64 period_ns = tracking->since_review_ns += min(duration_ns, USAGE_MEMORY_NS);
	fixed least = FIXED_LIMIT, needed = MIN_USAGE;
	unsigned int i;
	int idlest = -1;

	if (period_ns < REVIEW_NS)
		return -1;
	for (i = 0; i < tracking->count; i++) {
		struct tracked_workload *tracked = &tracking->workloads[i];

		mean_add(&tracked->usage, fixed_ratio(tracked->recent_ns, period_ns),
			 mean_weight(tracked->age_ns, USAGE_MEMORY_NS, period_ns));
		tracked->age_ns = min(tracked->age_ns + period_ns, USAGE_MEMORY_NS);
		tracked->total_ns = min(tracked->total_ns + tracked->recent_ns, WORTH_KEEPING_NS);
		tracked->recent_ns = 0;
		if (tracked->usage < least &&
		    (tracking->count >= FEW_TRACKED || tracked->total_ns < WORTH_KEEPING_NS)) {
			least = tracked->usage;
			idlest = (int)i;
		}
	}
	/* Only a clear win, or equals would take turns and each lose what it had learned. */
	if (tracking->count == MAX_TRACKED)
		needed += fixed_ratio(tracking->challenger_ns, period_ns) / 4;
	tracking->since_review_ns = tracking->challenger = tracking->challenger_ns = 0;
	return least < needed ? idlest : -1;
}

void gy_tracking_drop(struct tracking *tracking, unsigned int index)
{
	unsigned int i;

	tracking->workloads[index] = tracking->workloads[--tracking->count];
	memset(tracking->index, 0, sizeof(tracking->index));
	for (i = 0; i < tracking->count; i++)
		*index_entry(tracking, tracking->workloads[i].key) = i + 1;
}
