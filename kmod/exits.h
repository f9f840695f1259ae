/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_EXITS_H
#define GERYON_EXITS_H

#include <linux/sched.h>
#include <linux/uidgid.h>

#include "tally.h"

#define EXIT_NAMESPACE_LEVELS 4

struct process;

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
	struct tally tally;
};

int exits_init(void);
void exits_exit(void);
void exits_on_process_exit(void *unused, struct task_struct *task MORE_EXIT_ARGUMENTS);
u64 exits_next(void);

/* The rest need ledger_lock. */
void exits_record(struct process *process, const struct tally *tally);
u64 exits_oldest(void);
const struct exit_record *exit_record_at(u64 sequence);
/* In the caller's PID namespace; zero if it was never in it. */
pid_t exit_record_pid(const struct exit_record *record);
const struct exit_record *exit_record_find(pid_t pid);

#endif
