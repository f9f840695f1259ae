/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_STREAM_H
#define GERYON_STREAM_H

#include <linux/sched.h>

#include "model/workload.h"
#include "asker.h"

struct package;

/* What one thread did in one window; or the interrupts, or the untracked tasks. */
struct stream_row {
	u64 thread_id;
	u64 cgroup_id;
	char name[TASK_COMM_LEN];
	pid_t tid; /* in the initial namespace */
	u8 kind; /* enum geryon_activity_kind */
	bool on_efficiency_core;
	u64 cpu_ns;
	u64 own_ns;
	u64 shared_ns;
	u64 counted_ns;
	u64 cycles, instructions, misses;
	u64 core_uj;
	u64 energy_uj[GERYON_NR_DOMAINS]; /* by lane: what it was billed */
};

struct stream_energy {
	u64 total_uj;
	u64 idle_uj;
	u64 static_uw;
	enum geryon_static_method static_method;
	bool partial;
};

struct stream_window {
	u64 sequence;
	u64 first_row;
	unsigned int nr_rows;
	const struct package *package; /* lasts as long as the module */
	unsigned int cpus;
	u32 nominal_khz;
	s32 temperature_mc;
	u64 end_ns;
	u64 duration_ns;
	u64 idle_ns;
	u64 asleep_ns;
	unsigned long known_lanes;
	struct stream_energy lanes[GERYON_NR_DOMAINS];
};

void stream_exit(void);

/*
 * For settlement alone. Opening numbers @window, or returns false if nobody follows. One that
 * is opened and never closed counts as missed.
 */
bool stream_open_window(struct stream_window *window);
void stream_add_row(struct stream_window *window, const struct stream_row *row);
void stream_close_window(const struct stream_window *window);

/* Gives the sequence of the first window that @follower will get whole. */
int stream_follow(const struct asker *follower, u64 *sequence);
/* These two return false if it does not follow. Windows are kept from @oldest up to @end. */
bool stream_leave(const struct asker *follower);
bool stream_span(const struct asker *follower, u64 *oldest, u64 *end);
/* These two return false if it has been overwritten. */
bool stream_copy_window(u64 sequence, struct stream_window *window);
bool stream_copy_row(u64 position, struct stream_row *row);

#endif
