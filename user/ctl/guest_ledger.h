/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each guest's counter, which outlives its process, the module and this program. */
#ifndef GERYONCTL_GUEST_LEDGER_H
#define GERYONCTL_GUEST_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#define MAX_GUESTS 10000

struct guest_account {
	char *folder_name;
	unsigned int vmid;
	uint64_t total_uj;
	uint64_t task_id; /* of the process that holds the name, or 0 */
	uint64_t pid;
	uint64_t billed_uj; /* how much of its figure is in the total, or GERYON_UNKNOWN */
};

struct guest_ledger {
	char *path;
	char *load; /* the load of the module to which the task ids belong */
	char *figure; /* the estimator and domains that were billed */
	GHashTable *accounts; /* by folder name */
	/* Accounts of kernel threads that work for the guest of that folder, and pass it their totals. */
	GPtrArray *workers;
};

/* Exits, saying why, if the directory has a ledger that cannot be read. */
void guest_ledger_open(struct guest_ledger *ledger, const char *directory);
bool guest_ledger_save(const struct guest_ledger *ledger, GError **error);
void guest_ledger_clear(struct guest_ledger *ledger);

/* Says where the figures that follow come from. */
void guest_ledger_follow(struct guest_ledger *ledger, const char *load, const char *figure);

/* Finds or adds a guest's account. NULL if the ledger is full. */
struct guest_account *guest_ledger_account(struct guest_ledger *ledger, const char *folder_name,
					   unsigned int vmid);

void guest_ledger_add_worker(struct guest_ledger *ledger, const char *folder_name, uint64_t task_id,
			     uint64_t pid);

void guest_account_hold(struct guest_account *account, uint64_t task_id, uint64_t pid);
/* Adds what the holder's cumulative figure has grown by. */
void guest_account_bill(struct guest_account *account, uint64_t figure_uj);

#endif /* GERYONCTL_GUEST_LEDGER_H */
