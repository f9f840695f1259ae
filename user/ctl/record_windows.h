/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's window stream as windows.csv and activity.csv; see geryon-analyze-attribute(1). */
#ifndef GERYONCTL_RECORD_WINDOWS_H
#define GERYONCTL_RECORD_WINDOWS_H

#include <stdio.h>

#include "client.h"

#define WINDOWS_FILE "windows.csv"
#define ACTIVITY_FILE "activity.csv"
#define WINDOWS_HEADER                                                                              \
	"window,package,duration_ns,cpus,nominal_khz,package_uj,dram_uj,temperature_mc,"            \
	"format,die,time_s,missed,rows,tdp_mw,idle_ns,asleep_ns,package_idle_uj,package_static_uw," \
	"package_partial,dram_idle_uj,dram_static_uw,dram_partial"
#define ACTIVITY_HEADER                                                                     \
	"window,package,tid,name,cgroup,cpu_ns,shared_ns,cycles,instructions,cache_misses," \
	"kind,thread_id,own_ns,counted_ns,core_uj,efficiency_core,energy_uj"

#define NR_WINDOW_COUNTERS 3

struct window_log {
	struct client *client; /* NULL if windows are not recorded */
	bool knows_cgroups;
	unsigned int counters[NR_WINDOW_COUNTERS]; /* the index of each column's */
	uint64_t cursor;
	uint64_t missed;
};

/* These exit if the module refuses, or goes away. */
void window_log_start(struct window_log *log, struct client *client);
/* Writes the windows since the last call, which must be less than a second ago. */
void window_log_drain(struct window_log *log, FILE *windows, FILE *activity);
/* Warns of what was lost. */
void window_log_stop(struct window_log *log);

#endif /* GERYONCTL_RECORD_WINDOWS_H */
