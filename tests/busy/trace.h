/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_TRACE_H
#define BUSY_TRACE_H

#include <stdio.h>

#include "machines.h"
#include "threads.h"

struct trace {
	const char *folder;
	const struct machine *machine;
	bool no_pmu, vectors;
	FILE *windows, *activity;
	long window;
};

struct reading {
	int package, ticks;
	guint64 package_uj, dram_uj;
	double temperature_c;
};

void trace_open(struct trace *trace);
void trace_window(struct trace *trace, const struct reading *reading);
void trace_thread(struct trace *trace, const struct thread *thread);
void trace_close(struct trace *trace, const GPtrArray *groups);

#endif
