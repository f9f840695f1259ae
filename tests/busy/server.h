/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_SERVER_H
#define BUSY_SERVER_H

#include <jansson.h>

#include "loads.h"
#include "trace.h"

struct plan {
	const struct machine *machine;
	struct load load;
	int seed, seconds;
	const char *spechpc;
	const struct kernel *kernel; /* runs beside the load, on that many threads */
	int threads;
	double most_ghz, limit_w; /* or zero */
	gboolean second_socket;
};

/* Returns a summary of the run. */
json_t *simulate(const struct plan *plan, struct trace *trace);

#endif
