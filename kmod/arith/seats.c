// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the programs whose gains are learned jointly. Once the seats are full,
 * four times a second the busiest task left standing takes the seat of the program
 * that has run least. A newcomer that turns out to be small is the next to go.
 */
#include "seats.h"

#define TRIAL_NS (250 * NSEC_PER_MSEC)
#define MAX_NAME_LENGTH 15 /* what the kernel keeps */
#define MEMORY_NS (120 * NSEC_PER_SEC)

/* FNV-1a. Two names that collide share a gain, and nothing else. */
u64 program_id(const char *name)
{
	u64 hash = 0xcbf29ce484222325ULL;
	unsigned int i;

	for (i = 0; i < MAX_NAME_LENGTH && name[i]; i++)
		hash = (hash ^ (u8)name[i]) * 0x100000001b3ULL;
	return hash | 1ULL << 63;
}

static u8 *index_entry(struct seats *seats, u64 program)
{
	unsigned int i = program % SEAT_INDEX_SIZE;

	while (seats->index[i] && seats->programs[seats->index[i] - 1] != program)
		i = (i + 1) % SEAT_INDEX_SIZE;
	return &seats->index[i];
}

static u32 give_seat(struct seats *seats, unsigned int seat, u64 program)
{
	unsigned int i;

	seats->programs[seat] = program;
	seats->seated_ns[seat] = 0;
	memset(seats->index, 0, sizeof(seats->index));
	for (i = 0; i < seats->taken; i++)
		*index_entry(seats, seats->programs[i]) = i + 1;
	return 1U << seat;
}

static u32 try_newcomer(struct seats *seats, const struct workload *workload)
{
	const struct runner *runner, *busiest = NULL;
	unsigned int i, least = 0;

	for (i = 0; i < workload->nr_runners; i++) {
		runner = &workload->runners[i];
		if ((!busiest || runner->own_ns > busiest->own_ns) &&
		    !*index_entry(seats, runner->program))
			busiest = runner;
	}
	for (i = 1; i < NR_SEATS; i++) {
		if (seats->mean_time[i] < seats->mean_time[least])
			least = i;
	}
	if (!busiest || busiest->features[FEATURE_TIME] <= seats->mean_time[least])
		return 0;
	seats->since_change_ns = 0;
	return give_seat(seats, least, busiest->program);
}

u32 seats_assign(struct seats *seats, struct workload *workload)
{
	struct runner *runner, *end = workload->runners + workload->nr_runners;
	fixed time[NR_SEATS + 1] = { 0 };
	unsigned int seat;
	u32 changed = 0;

	seats->since_change_ns = lesser(seats->since_change_ns + workload->duration_ns, TRIAL_NS);
	if (seats->taken == NR_SEATS && seats->since_change_ns == TRIAL_NS)
		changed = try_newcomer(seats, workload);

	for (runner = workload->runners; runner != end; runner++) {
		seat = *index_entry(seats, runner->program);
		if (!seat && seats->taken < NR_SEATS) {
			seat = ++seats->taken;
			changed |= give_seat(seats, seat - 1, runner->program);
		}
		runner->seat = seat;
		time[seat] += runner->features[FEATURE_TIME];
	}
	for (seat = 0; seat < seats->taken; seat++) {
		mean_add(&seats->mean_time[seat], time[seat + 1],
			 mean_weight(seats->seated_ns[seat], MEMORY_NS, workload->duration_ns));
		seats->seated_ns[seat] =
			lesser(seats->seated_ns[seat] + workload->duration_ns, MEMORY_NS);
	}
	return changed;
}
