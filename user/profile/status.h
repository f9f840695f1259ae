/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc/PID/status says of a task. */
#ifndef GERYON_PROFILE_STATUS_H
#define GERYON_PROFILE_STATUS_H

#include <stdbool.h>
#include <sys/types.h>

struct task_status {
	pid_t pid; /* its process's */
	pid_t inner_pid; /* the same, in its own namespace */
	uid_t uid; /* that its files get */
	bool has_ended;
};

/* Of one that has gone, it says so, and guesses the rest. */
struct task_status task_status_read(pid_t tid);

#endif /* GERYON_PROFILE_STATUS_H */
