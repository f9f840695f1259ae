/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MEASUREMENTS_H
#define GERYON_MEASUREMENTS_H

#include <linux/list.h>
#include <linux/refcount.h>

#include "asker.h"
#include "tally.h"

struct process;

/* The measurements that follow a process. Never changed, and shared with its descendants. */
struct measured {
	refcount_t processes;
	struct list_head list; /* ledger_lock */
	unsigned int count;
	u64 ids[GERYON_MAX_NESTED_MEASUREMENTS];
};

struct measurement {
	u64 id;
	struct asker asker;
	struct bill bill;
};

void measurements_forget(const struct asker *asker);
void measurements_exit(void);

/* The rest need ledger_lock. */
struct measurement *measurement_start(const struct asker *asker, struct process *process);
struct measurement *measurement_find(const struct asker *asker, u64 id);
void measurement_stop(struct measurement *measurement);
unsigned int measurement_processes(const struct measurement *measurement);

void measurements_add(const struct measured *measured, const struct bill *bill);
void measured_put(struct measured *measured);

#endif
