/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine's books as top shows them: summed over packages, in watts, with a history. */
#ifndef GERYONCTL_TOP_POWER_H
#define GERYONCTL_TOP_POWER_H

#include <glib.h>

#include "client.h"

enum account {
	ACCOUNT_TOTAL,
	ACCOUNT_STATIC,
	ACCOUNT_TASKS,
	ACCOUNT_INTERRUPTS,
	ACCOUNT_UNATTRIBUTED,

	NR_ACCOUNTS
};

/* Any figure may be GERYON_UNKNOWN. */
struct machine_power {
	uint64_t energy_uj[NR_ACCOUNTS];
	uint64_t power_uw[NR_ACCOUNTS];
	uint64_t settled_ns; /* of a trained model's books */
	GArray *history_uw; /* of the total, oldest first */
};

/* Microwatts from microjoules, or millionths of a CPU from microseconds. */
uint64_t growth_per_second(uint64_t before, uint64_t now, int64_t interval_us);

void machine_power_init(struct machine_power *power);
void machine_power_clear(struct machine_power *power);
/* @interval_us is the time since the last update. */
void machine_power_update(struct machine_power *power, struct geryon_book **books,
			  unsigned int domains, int64_t interval_us);
/* The same from a trained model, or NULL. Its power stands until it next predicts. */
void machine_power_update_external(struct machine_power *power,
				   const struct geryon_external *external);

#endif /* GERYONCTL_TOP_POWER_H */
