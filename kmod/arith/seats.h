/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ARITH_SEATS_H
#define GERYON_ARITH_SEATS_H

#include "workload.h"

#define NR_SEATS 32
#define NO_SEAT 0 /* a runner's seat counts from one */
#define SEAT_INDEX_SIZE 128

/* The programs that use most of a package, and so have a gain of their own there. */
struct seats {
	unsigned int taken;
	u64 programs[NR_SEATS];
	u64 seated_ns[NR_SEATS];
	fixed mean_time[NR_SEATS];
	u8 index[SEAT_INDEX_SIZE]; /* a hash table of seat + 1 */
	u64 since_change_ns;
};

/* Gives each runner its seat. Returns a bit for each seat that has changed hands. */
u32 seats_assign(struct seats *seats, struct workload *workload);

u64 program_id(const char *name);

#endif
