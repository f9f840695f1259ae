/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_MEASUREMENTS_H
#define GERYON_ACCT_MEASUREMENTS_H

#include <linux/list.h>
#include <linux/refcount.h>

#include "acct/usage.h"
#include "base/client.h"

/* The measurements that follow a process. Never changed, and shared with its descendants. */
struct measured {
	refcount_t processes;
	struct list_head list; /* gy_ledger_lock */
	unsigned int count;
	u64 ids[GERYON_MAX_NESTED_MEASUREMENTS];
};

struct measurement {
	u64 id;
	struct client client;
	struct group_usage group;
};

void gy_measurements_forget(const struct client *client);
void gy_measurements_exit(void);

/* Points *@list, which may be NULL, at a new one with this added. The old keeps its reference. */
struct measurement *gy_measurement_start(const struct client *client, struct measured **list);
struct measurement *gy_measurement_find(const struct client *client, u64 id);
void gy_measurement_stop(struct measurement *measurement);
unsigned int gy_measurement_processes(const struct measurement *measurement);

void gy_measurements_add(const struct measured *measured, const struct group_usage *group);
void gy_measured_put(struct measured *measured);

#endif
