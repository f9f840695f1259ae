/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who descends from whom among the live processes, by /proc: the module keeps no parents. */
#ifndef GERYON_VIEW_PROCESS_TREE_H
#define GERYON_VIEW_PROCESS_TREE_H

#include <stdint.h>
#include <sys/types.h>

#include <glib.h>

/* Takes what pidof and 'pgrep -d,' print, and gives an array of pid_t. Exits with a usage error. */
GArray *require_pids(char **operands);

struct kin {
	pid_t pid;
	pid_t parent; /* zero for a root */
};

/* The caller is nobody's child in it, so that it does not measure itself. */
struct process_tree *process_tree_read(void);
void process_tree_free(struct process_tree *tree);
/* Warns if /proc does not show every process. */
void process_tree_warn_of_gaps(void);

/* An array of struct kin: the roots, and then their descendants, parents first and each once. */
GArray *process_tree_descend(const struct process_tree *tree, const pid_t *roots, size_t count);

/* NULL, or GERYON_UNKNOWN, if the process has gone. The caller frees the path. */
char *process_read_cgroup(uint64_t pid);
uint64_t process_read_parent(uint64_t pid);
/* The last PID or thread id to be given out; zero if /proc cannot say. */
pid_t process_read_newest(void);

#endif /* GERYON_VIEW_PROCESS_TREE_H */
