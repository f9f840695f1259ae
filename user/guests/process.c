// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <pwd.h>
#include <string.h>

#include "command.h"
#include "files.h"
#include "guests.h"

/* With a digest and a VM id, this stays within NAME_MAX. */
#define MAX_ESCAPED_BYTES 160

bool is_qemu_program(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	/* The kernel adds " (deleted)" once an upgrade has replaced the file. */
	static const char *const others[] = { "kvm", "kvm (deleted)", "qemu-kvm",
					      "qemu-kvm (deleted)", NULL };

	return g_str_has_prefix(name, "qemu-system-") || g_strv_contains(others, name);
}

static bool is_option(const char *argument, const char *name)
{
	return argument[0] == '-' && !strcmp(argument + (argument[1] == '-' ? 2 : 1), name);
}

/* Takes the text up to a comma that is not doubled. */
static char *take_value(const char **list)
{
	GString *value = g_string_new(NULL);
	const char *next = *list;

	while (*next && (*next != ',' || *++next == ','))
		g_string_append_c(value, *next++);
	*list = next;
	return g_string_free(value, FALSE);
}

/* The list is [NAME][,KEY=VALUE|,FLAG]..., and a later name replaces an earlier one. */
static void read_name_list(const char *list, char **name)
{
	for (bool first = true; *list; first = false) {
		size_t key_bytes = strcspn(list, "=,");
		bool has_key = list[key_bytes] == '=';
		bool is_name = has_key ? g_str_has_prefix(list, "guest=") : first;
		char *value;

		if (has_key)
			list += key_bytes + 1;
		value = take_value(&list);
		g_free(is_name ? *name : value);
		if (is_name)
			*name = value;
	}
}

char *guest_name(const char *const *arguments)
{
	char *name = NULL;

	for (; *arguments; arguments++)
		if (is_option(arguments[0], "name") && arguments[1])
			read_name_list(*++arguments, &name);
	if (name && !*name)
		g_clear_pointer(&name, g_free);
	return name;
}

unsigned int guest_vmid(const char *const *arguments)
{
	guint64 vmid;

	for (; *arguments; arguments++)
		if (is_option(arguments[0], "id") && arguments[1] &&
		    g_ascii_string_to_unsigned(arguments[1], 10, 1, G_MAXINT, &vmid, NULL))
			return vmid;
	return 0;
}

char *guest_folder_name(const char *name)
{
	bool is_hidden = name[0] == '.';
	g_autofree char *rest = g_uri_escape_string(name + is_hidden, NULL, FALSE);
	g_autofree char *escaped = g_strconcat(is_hidden ? "%2E" : "", rest, NULL);
	g_autofree char *digest = NULL;

	if (strlen(escaped) <= MAX_ESCAPED_BYTES)
		return g_steal_pointer(&escaped);
	digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
	return g_strdup_printf("%.*s+%s", MAX_ESCAPED_BYTES, escaped, digest);
}

/*
 * Anyone can choose a process's name and arguments, even those of a setuid program. So a
 * guest is known by its user, its executable and its PID namespace, which leaves out root
 * in a container.
 */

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
	if (*refusal || !name)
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
