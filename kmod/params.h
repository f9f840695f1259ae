/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_PARAMS_H
#define GERYON_PARAMS_H

#include <linux/time64.h>
#include <linux/types.h>

#define PARAM_UNSET (-1)

/* Fixed once the module has loaded. */
struct params {
	bool counters;
	char *events;
	unsigned int window_ms;
	int static_mw;
	long gid;
	unsigned int max_tasks;
};

extern struct params params;

static inline u64 window_ns(void)
{
	return (u64)params.window_ms * NSEC_PER_MSEC;
}

int params_check(void);

#endif
