/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_EXITS_H
#define GERYON_ACCT_EXITS_H

#include <linux/sched.h>
#include <linux/uidgid.h>

#include "acct/usage.h"

#define EXIT_NAMESPACE_LEVELS 4

/* Who a process was as it ended, noted while its task_struct could still say. */
struct ending {
	u64 start_ns;
	u64 end_ns;
	u64 cgroup_id;
	kuid_t uid;
	u32 wait_status;
	struct {
		unsigned int namespace;
		pid_t nr;
	} pids[EXIT_NAMESPACE_LEVELS];
	char name[TASK_COMM_LEN];
	bool kernel_thread;
};

struct exit_record {
	u64 sequence;
	u64 id;
	bool predates_load;
	struct ending ending;
	struct usage usage;
};

int gy_exits_init(void);
void gy_exits_exit(void);
u64 gy_exits_next(void);

/* Under RCU. NULL if memory is short. */
struct ending *gy_ending_new(struct task_struct *task);
void gy_ending_free(struct ending *ending);
void gy_endings_free(size_t count, void **endings);

void gy_exits_record(u64 id, bool predates_load, const struct ending *ending,
		     const struct usage *usage);
u64 gy_exits_oldest(void);
const struct exit_record *gy_exit_record_at(u64 sequence);
/* In the caller's PID namespace; zero if it was never in it. */
pid_t gy_exit_record_pid(const struct exit_record *record);
const struct exit_record *gy_exit_record_find(pid_t pid);

#endif
