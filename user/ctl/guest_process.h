/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the QEMU processes that may claim a guest's name from all others. */
#ifndef GERYONCTL_GUEST_PROCESS_H
#define GERYONCTL_GUEST_PROCESS_H

#include <glib.h>
#include <libgeryon.h>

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

#endif /* GERYONCTL_GUEST_PROCESS_H */
