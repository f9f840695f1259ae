/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_RECORDED_H
#define BUSY_RECORDED_H

#include <glib.h>

/* A real program on some cores of a real machine. Rates and watts are for one of those cores. */
struct recorded_run {
	char program[16];
	int cores, repeat;
	double cycles_per_ns, instructions_per_ns, lines_per_ns, vectors_per_ns;
	double package_w, dram_w; /* above being awake */
};

GArray *read_recorded_runs(const char *path);

#endif
