/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each process has mapped, kept up by perf's records. One that is older is read from /proc. */
#ifndef GERYON_PROFILE_PROCESSES_H
#define GERYON_PROFILE_PROCESSES_H

#include "binary.h"
#include "perf_map.h"

struct process {
	pid_t pid;
	struct frame *program;
	struct root *root;
	GArray *mappings; /* the newest last */
	bool makes_code;
	struct perf_map *perf_map; /* NULL until code that it made is sampled */
	bool perf_map_is_fresh;
	bool is_ending;
	bool has_gone;
};

struct processes;

struct processes *processes_new(struct profile *profile);
void processes_free(struct processes *processes);

struct process *processes_get(struct processes *processes, pid_t pid);

void processes_note_fork(struct processes *processes, pid_t parent, pid_t child);
void processes_note_name(struct processes *processes, pid_t pid, const char *name, bool is_exec);
void processes_note_mapping(struct processes *processes, pid_t pid, const struct mapped *mapped);
void processes_note_exit(struct processes *processes, pid_t pid);
/* After each reading of the samples. @checks_all finds those whose exit was not seen. */
void processes_sweep(struct processes *processes, bool checks_all);

/* NULL if @address is in no file. It lasts until the next call. */
const struct site *process_site(const struct process *process, uint64_t address);
/* From its perf map, or NULL. */
const char *process_code_name(struct process *process, uint64_t address);

#endif /* GERYON_PROFILE_PROCESSES_H */
