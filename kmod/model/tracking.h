/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_TRACKING_H
#define GERYON_MODEL_TRACKING_H

#include "activity.h"

#define MAX_TRACKED 192
#define TRACKING_INDEX_SIZE 512

/* A program in a cgroup, on one kind of core. */
struct tracked_workload {
	u64 key;
	u64 program;
	/* How it behaved when first seen. */
	fixed instructions_per_work;
	fixed misses_per_instruction;

	u64 age_ns;
	u64 recent_ns; /* of CPU time, since the last review */
	u64 total_ns; /* only until it is worth keeping */
	fixed usage; /* in CPUs, lately */
};

/* The workloads that use most of a package, and so have costs of their own there. */
struct tracking {
	unsigned int count;
	struct tracked_workload workloads[MAX_TRACKED];
	u8 index[TRACKING_INDEX_SIZE]; /* a hash table of places, from one */

	u64 untracked_ns; /* of CPU time, since one was last chosen */
	u64 since_review_ns;
	u64 challenger; /* the key of one for which there was no room */
	u64 challenger_ns;
};

/*
 * Sets each sample's place. Newcomers are added at the end, for the caller to introduce;
 * it knows them by the count.
 */
void gy_tracking_assign(struct tracking *tracking, struct activity *activity);
/* Adds one that has ended, to be the like of newcomers. There is room. */
void gy_tracking_recall(struct tracking *tracking, u64 program, fixed instructions_per_work,
			fixed misses_per_instruction);
/* The earlier workload that a newcomer most resembles, or -1. *@alike is if it behaves the same. */
int gy_tracking_find_like(const struct tracking *tracking, unsigned int newcomer, bool *alike);
/* Before a window is assigned. Returns the index of a workload to drop, or -1. */
int gy_tracking_review(struct tracking *tracking, u64 duration_ns);
/* The last takes its index. */
void gy_tracking_drop(struct tracking *tracking, unsigned int index);

#endif
