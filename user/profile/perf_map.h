/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /tmp/perf-PID.map, in which a runtime names the code that it makes: START SIZE NAME, in hex. */
#ifndef GERYON_PROFILE_PERF_MAP_H
#define GERYON_PROFILE_PERF_MAP_H

#include "root.h"
#include "tree.h"

struct perf_map;

/* @pid is the process's own idea of it. The file need not exist yet, and must be @uid's or root's. */
struct perf_map *perf_map_new(struct root *root, pid_t pid, uid_t uid);
void perf_map_free(struct perf_map *map);

/* Reads the lines that have been added. */
void perf_map_update(struct perf_map *map);
/* NULL if there is none. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

#endif /* GERYON_PROFILE_PERF_MAP_H */
