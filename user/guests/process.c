// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Anyone can choose a process's name and arguments, even those of a setuid program. So a
 * guest is known by its user, its executable and its PID namespace, which leaves out root
 * in a container.
 */
#include <inttypes.h>
#include <pwd.h>
#include <string.h>

#include "command.h"
#include "files.h"
#include "guests.h"

GHashTable *require_guest_users(const char *names)
{
	g_auto(GStrv) words = g_strsplit_set(names ? names : DEFAULT_GUEST_USERS, ", ", -1);
	GHashTable *users = g_hash_table_new(NULL, NULL);

	for (char **word = words; *word; word++) {
		const struct passwd *user = getpwnam(*word);
		guint64 uid;

		if (user)
			g_hash_table_add(users, GUINT_TO_POINTER(user->pw_uid));
		else if (g_ascii_string_to_unsigned(*word, 10, 0, G_MAXUINT - 1, &uid, NULL))
			g_hash_table_add(users, GUINT_TO_POINTER(uid));
		else if (names && **word)
			usage_error("--users: there is no user '%s'", *word);
	}
	if (!g_hash_table_size(users))
		usage_error("--users needs at least one user");
	return users;
}

static char *read_link(uint64_t pid, const char *name, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/%s", pid, name);

	return g_file_read_link(path, error);
}

static bool read_names(uint64_t pid, struct guest_process *process, char **refusal)
{
	g_autofree char *ours = g_file_read_link("/proc/self/ns/pid", NULL);
	g_autofree char *theirs = read_link(pid, "ns/pid", NULL);
	g_auto(GStrv) arguments = read_arguments(pid);
	g_autofree char *name = guest_name((const char *const *)arguments);

	if (!theirs || !arguments[0])
		return false;
	if (g_strcmp0(ours, theirs))
		*refusal = g_strdup("a QEMU in a container may not claim a name");
	else if (!name)
		*refusal = g_strdup("a QEMU has no -name, and so no folder");
	if (*refusal)
		return false;
	process->folder_name = guest_folder_name(name);
	process->vmid = guest_vmid((const char *const *)arguments);
	return true;
}

bool guest_process_read(const struct geryon_task *task, GHashTable *users,
			struct guest_process *process, char **refusal)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *program = NULL;

	*refusal = NULL;
	if (task->kernel_thread)
		return false;
	if (!g_hash_table_contains(users, GUINT_TO_POINTER(task->uid))) {
		if (is_qemu_program(task->name))
			*refusal = g_strdup_printf("user %" PRIu64 " runs a QEMU, but is not among "
						   "the --users who may claim a name",
						   task->uid);
		return false;
	}
	program = read_link(task->pid, "exe", &error);
	if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES) && is_qemu_program(task->name))
		*refusal = g_strdup("to see that a process is QEMU needs CAP_SYS_PTRACE; use sudo");
	return program && is_qemu_program(program) && read_names(task->pid, process, refusal);
}

/* From Linux 6.4, vhost's are threads of their owner, and so are in its figure already. */
uint64_t guest_worker_owner(const struct geryon_task *task)
{
	static const char *const prefixes[] = { "vhost-", "kvm-pit/" };
	guint64 pid;

	for (size_t i = 0; task->kernel_thread && i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(task->name, prefixes[i]) &&
		    g_ascii_string_to_unsigned(task->name + strlen(prefixes[i]), 10, 1, G_MAXINT,
					       &pid, NULL))
			return pid;
	return 0;
}
