/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_STREAM_H
#define GERYON_SETTLE_STREAM_H

#include <linux/sched.h>

#include "base/client.h"
#include "model/activity.h"

struct gathered;
struct package;
struct window;
struct window_energy;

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
	struct counts counts;
	u64 core_uj;
	u64 energy_uj[GERYON_NR_DOMAINS]; /* by domain index: what it was billed */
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
	unsigned long known_domains;
	struct stream_energy domains[GERYON_NR_DOMAINS];
};

void gy_stream_exit(void);

/* For settlement alone, once the window is paid. It does nothing while nobody follows. */
void gy_stream_add_window(const struct package *package, const struct window *window,
			  const struct gathered *gathered, const struct window_energy *energies);

/* Gives the sequence of the first window that @follower will get whole. */
int gy_stream_follow(const struct client *follower, u64 *sequence);
/* These two return false if it does not follow. Windows are kept from @oldest up to @end. */
bool gy_stream_leave(const struct client *follower);
bool gy_stream_span(const struct client *follower, u64 *oldest, u64 *end);
/* These two return false if it has been overwritten. */
bool gy_stream_copy_window(u64 sequence, struct stream_window *window);
bool gy_stream_copy_row(u64 position, struct stream_row *row);

#endif
