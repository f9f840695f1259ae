/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that processes run. Each is opened when it is mapped, and read once for them all. */
#ifndef GERYON_PROFILE_BINARY_H
#define GERYON_PROFILE_BINARY_H

#include "root.h"
#include "rule.h"
#include "tree.h"

/* Executable memory, as perf or /proc tells of it. */
struct mapped {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode; /* zero if it is no file */
	const char *path;
};

/* What is known of one instruction. */
struct site {
	uint64_t offset;
	struct frame *frame; /* its function, or else its file */
	struct rule *rule; /* or NULL */
};

struct binary;
struct binaries;

struct binaries *binaries_new(struct profile *profile);
void binaries_free(struct binaries *binaries);

/* NULL for memory that is no file. One that cannot be read still gives its name. */
struct binary *binaries_open(struct binaries *binaries, const struct mapped *mapped, pid_t pid,
			     struct root *root);
/* Both take NULL. */
struct binary *binary_hold(struct binary *binary);
void binary_release(struct binary *binary);

/* It lasts until the next call. */
const struct site *binary_site(struct binary *binary, uint64_t offset);

#endif /* GERYON_PROFILE_BINARY_H */
