/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl guests'. */
#ifndef GERYON_GUESTS_H
#define GERYON_GUESTS_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>
#include <libgeryon.h>

/* process.c: tells the QEMU processes that may claim a guest's name from all others. */

bool is_qemu_program(const char *path);

/* As QEMU reads -name; NULL if there is none. The caller frees it. */
char *guest_name(const char *const *arguments);
/* Proxmox's -id, which tells guests of one name apart; 0 if there is none. */
unsigned int guest_vmid(const char *const *arguments);

/* One visible ASCII path component, without '@', that no other name gives. The caller frees it. */
char *guest_folder_name(const char *name);

#define DEFAULT_GUEST_USERS "root,libvirt-qemu,qemu"

struct guest_process {
	char *folder_name;
	unsigned int vmid;
};

/* A set of uids. NULL is those of the default that exist. Exits with a usage error. */
GHashTable *require_guest_users(const char *names);

/*
 * False if @task is no guest. If it looks like one all the same, *@refusal says why
 * not, and the caller frees that.
 */
bool guest_process_read(const struct geryon_task *task, GHashTable *users,
			struct guest_process *process, char **refusal);

/* The PID that @task works for, if it is one of vhost's or KVM's kernel threads; or else 0. */
uint64_t guest_worker_owner(const struct geryon_task *task);

/* ledger.c: each guest's counter, which outlives its process, the module and this program. */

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

/* folder.c: a guest's counter, in the shape of /sys/class/powercap. */

/* Makes the directory that holds the folders, and locks it. Exits, saying why, if it cannot. */
int guest_directory_open(const char *path);

/* Makes whatever is missing. On failure it sets errno. */
bool guest_folder_write(int directory, const char *folder_name, uint64_t energy_uj,
			const char *source);

#endif /* GERYON_GUESTS_H */
