/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_BASE_PARAMS_H
#define GERYON_BASE_PARAMS_H

#include <linux/time64.h>
#include <linux/types.h>

#include "model/regression.h"

#define PARAM_UNSET U32_MAX /* written as -1 */

/* Fixed once the module has loaded. */
struct params {
	bool counters;
	bool counters_given;
	bool interrupts;
	char *events;
	char *calibration;
	char *source;
	char *voltages;
	unsigned int tdp_mw;
	unsigned int vcpu_mw;
	unsigned int window_ms;
	unsigned int static_mw;
	unsigned int gid; /* but access.c may change this one */
	unsigned int max_tasks;
	unsigned int max_names;
	unsigned int max_users;
	unsigned int max_cgroups;
	unsigned int max_exits;
	unsigned int max_measurements;
};

extern struct params gy_params;
/* These can be changed later, under gy_ledger_lock. */
extern struct regression_settings gy_model_settings;

static inline u64 window_ns(void)
{
	return (u64)gy_params.window_ms * NSEC_PER_MSEC;
}

#endif
