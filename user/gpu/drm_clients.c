// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Only /proc tells who has a DRM device open, and to go through every descriptor each second would
 * cost more than all else here. So a process is searched when it is new, and then ever more seldom.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "drivers.h"
#include "each.h"
#include "quantity.h"

#define DEVICES "/dev/dri/"
#define FIRST_WAIT_NS NS_PER_S
#define LONGEST_WAIT_NS (64 * NS_PER_S)
/* A process with thousands of sockets waits longer still. */
#define WAIT_PER_DESCRIPTOR_NS (20 * NS_PER_MS)
#define MAX_DESCRIPTORS 65536 /* of a process, that are looked at */
#define MAX_OPENINGS 64 /* of a process, that are followed */
/* A client that nobody is seen to hold may have been passed to a process that is yet to be searched. */
#define CLIENT_MEMORY_NS (2 * LONGEST_WAIT_NS)

struct process {
	uint32_t pid;
	uint64_t listed_ns;
	uint64_t due_ns;
	uint64_t wait_ns;
	GArray *descriptors; /* int: those of DRM devices; or NULL */
};

struct client {
	struct drm_usage most;
	uint64_t read_ns;
};

struct drm_clients {
	char *proc;
	GHashTable *processes; /* by PID */
	GPtrArray *holders; /* those with descriptors, in the order that they were found */
	GHashTable *clients; /* by address and id */
	uint64_t read_ns;
	bool are_hidden;
};

static void process_free(void *pointer)
{
	struct process *process = pointer;

	if (process->descriptors)
		g_array_unref(process->descriptors);
	g_free(process);
}

struct drm_clients *drm_clients_new(const char *root)
{
	struct drm_clients *clients = g_new0(struct drm_clients, 1);

	clients->proc = g_build_filename(root, "proc", NULL);
	clients->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	clients->holders = g_ptr_array_new();
	clients->clients = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return clients;
}

void drm_clients_free(struct drm_clients *clients)
{
	if (!clients)
		return;
	g_hash_table_unref(clients->processes);
	g_ptr_array_unref(clients->holders);
	g_hash_table_unref(clients->clients);
	g_free(clients->proc);
	g_free(clients);
}

bool drm_clients_are_hidden(const struct drm_clients *clients)
{
	return clients->are_hidden;
}

static void note_descriptor(struct drm_clients *clients, struct process *process, const char *name)
{
	int descriptor = (int)g_ascii_strtoll(name, NULL, 10);

	if (!process->descriptors) {
		process->descriptors = g_array_new(FALSE, FALSE, sizeof(int));
		g_ptr_array_add(clients->holders, process);
	}
	if (process->descriptors->len < MAX_OPENINGS)
		g_array_append_val(process->descriptors, descriptor);
}

static void search(struct drm_clients *clients, struct process *process, uint64_t now_ns)
{
	g_autofree char *path = g_strdup_printf("%s/%u/fd", clients->proc, process->pid);
	DIR *listing = opendir(path);
	bool is_refused = !listing && (errno == EACCES || errno == EPERM);
	char target[sizeof(DEVICES) - 1];
	const struct dirent *entry;
	unsigned int count = 0;

	if (process->descriptors)
		g_array_set_size(process->descriptors, 0);
	while (listing && !is_refused && count < MAX_DESCRIPTORS && (entry = readdir(listing))) {
		ssize_t length;

		if (!g_ascii_isdigit(*entry->d_name))
			continue;
		count++;
		length = readlinkat(dirfd(listing), entry->d_name, target, sizeof(target));
		is_refused = length < 0 && errno == EACCES;
		if (length == sizeof(target) && !memcmp(target, DEVICES, sizeof(target)))
			note_descriptor(clients, process, entry->d_name);
	}
	if (listing)
		closedir(listing);
	/* Whoever may look into init may look into any. */
	if (process->pid == 1)
		clients->are_hidden = is_refused;
	process->wait_ns = MIN(2 * process->wait_ns ?: FIRST_WAIT_NS, LONGEST_WAIT_NS);
	/* Those that were there at the start must not all fall due together ever after. */
	process->due_ns =
		now_ns + MAX(process->wait_ns - process->wait_ns / 32 * (process->pid % 16),
			     count * WAIT_PER_DESCRIPTOR_NS);
}

static void review_processes(struct drm_clients *clients, uint64_t now_ns)
{
	g_autoptr(GDir) listing = g_dir_open(clients->proc, 0, NULL);
	struct process *process;
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		uint32_t pid = (uint32_t)g_ascii_strtoull(name, NULL, 10);

		if (!pid)
			continue;
		process = g_hash_table_lookup(clients->processes, GUINT_TO_POINTER(pid));
		if (!process) {
			process = g_new0(struct process, 1);
			process->pid = pid;
			process->wait_ns = clients->read_ns ? 0 : LONGEST_WAIT_NS / 8;
			g_hash_table_insert(clients->processes, GUINT_TO_POINTER(pid), process);
		}
		process->listed_ns = now_ns;
		if (now_ns >= process->due_ns)
			search(clients, process, now_ns);
	}
	for_each_value(each, clients->processes, process) {
		if (process->listed_ns == now_ns)
			continue;
		if (process->descriptors)
			g_ptr_array_remove(clients->holders, process);
		g_hash_table_iter_remove(&each);
	}
	/* hidepid= leaves it out. */
	if (!g_hash_table_contains(clients->processes, GUINT_TO_POINTER(1)))
		clients->are_hidden = true;
}

static bool read_usage(const struct drm_clients *clients, uint32_t pid, int descriptor,
		       struct drm_usage *usage)
{
	g_autofree char *path = g_strdup_printf("%s/%u/fdinfo/%d", clients->proc, pid, descriptor);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	char text[MAX_FDINFO_BYTES + 1];
	ssize_t length;

	if (file < 0)
		return false;
	length = read(file, text, MAX_FDINFO_BYTES);
	close(file);
	text[MAX(length, 0)] = '\0';
	return drm_usage_parse(usage, text);
}

/* Descriptors that were duplicated or inherited are one client, and its first holder's. */
static void take_usage(struct drm_clients *clients, uint32_t pid, const struct drm_usage *usage,
		       struct gpu_reading *reading, uint64_t now_ns)
{
	g_autofree char *key =
		g_strdup_printf("%s %" G_GUINT64_FORMAT, usage->address, usage->client);
	struct client *client = g_hash_table_lookup(clients->clients, key);

	if (!client) {
		client = g_new0(struct client, 1);
		client->read_ns = clients->read_ns;
		g_hash_table_insert(clients->clients, g_steal_pointer(&key), client);
	}
	if (client->read_ns == now_ns)
		return;
	drm_usage_advance(&client->most, usage, client->read_ns ? now_ns - client->read_ns : 0,
			  gpu_reading_use(reading, pid)->busy);
	client->read_ns = now_ns;
}

static void read_holder(struct drm_clients *clients, struct process *process, GHashTable *readings,
			uint64_t now_ns)
{
	for (unsigned int i = 0; i < process->descriptors->len; i++) {
		struct gpu_reading *reading;
		struct drm_usage usage;

		if (!read_usage(clients, process->pid, g_array_index(process->descriptors, int, i),
				&usage))
			continue;
		reading = g_hash_table_lookup(readings, usage.address);
		if (reading)
			take_usage(clients, process->pid, &usage, reading, now_ns);
	}
}

void drm_clients_read(struct drm_clients *clients, GHashTable *readings, uint64_t now_ns)
{
	struct client *client;

	review_processes(clients, now_ns);
	for (unsigned int i = 0; i < clients->holders->len; i++)
		read_holder(clients, clients->holders->pdata[i], readings, now_ns);
	for_each_value(each, clients->clients, client)
		if (now_ns - client->read_ns > CLIENT_MEMORY_NS)
			g_hash_table_iter_remove(&each);
	clients->read_ns = now_ns;
}
