/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A child that works on request, on one CPU, and otherwise sleeps so that its figures hold still. */
#ifndef GERYONCTL_SELFTEST_LOAD_H
#define GERYONCTL_SELFTEST_LOAD_H

#include <stdint.h>
#include <sys/types.h>

struct load {
	pid_t pid;
	int cpu;
	int requests[2];
	int reply_fd;
};

/* These exit if they fail. The child ends when this process does, however that is. */
void load_start(struct load *load);
void load_stop(struct load *load);

/* Returns when the child has worked for so long. */
void load_run(const struct load *load, uint8_t work_ms);

/* Moves the caller to the child's CPU, for good. */
void load_join(const struct load *load);

#endif /* GERYONCTL_SELFTEST_LOAD_H */
