/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is profiled, and what the module has billed it. */
#ifndef GERYON_PROFILE_TARGET_H
#define GERYON_PROFILE_TARGET_H

#include <glib.h>

#include "client.h"

enum target_kind {
	TARGET_COMMAND, /* a child that has yet to exec, and its descendants */
	TARGET_PROCESS, /* and the descendants that are born from now on */
	TARGET_UNIT,
	TARGET_MACHINE,
};

struct target {
	enum target_kind kind;
	pid_t pid;
	char *cgroup; /* a unit's, as the module names it */
	char *cgroup_directory;
	struct geryon_measurement *measurement;
	uint64_t start_uj;
};

static inline bool target_is_family(const struct target *target)
{
	return target->kind == TARGET_COMMAND || target->kind == TARGET_PROCESS;
}

/* Both exit if there is no such thing. @pid may be a thread's, and @unit a cgroup's path. */
void target_find_process(struct target *target, pid_t pid);
void target_find_unit(struct target *target, const char *unit);
void target_clear(struct target *target);

/* The ids of the threads that its process has now. */
GArray *target_threads(const struct target *target);
bool target_has_ended(const struct target *target);

void target_begin_bill(struct target *target, struct client *client);
/* Package plus DRAM, since the beginning. */
uint64_t target_end_bill(struct target *target, struct client *client);

#endif /* GERYON_PROFILE_TARGET_H */
