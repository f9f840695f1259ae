// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module follows a process and the children that it has from then on. Those that it has
 * already are found in /proc and added one by one, but no child that has inherited the measurement
 * may be: it would count twice. When it was born tells which it is.
 */
#include <err.h>
#include <errno.h>

#include "process_tree.h"
#include "quantity.h"
#include "stat.h"

/* A look finds more only if a process was born between the last one and its parent's turn. */
#define MAX_LOOKS 10

struct attachment {
	struct client *client;
	struct geryon_measurement *measurement;
	GHashTable *since_ns; /* by PID: from when its children inherit the measurement */
	GArray *pids;
};

static void note(struct attachment *attachment, pid_t pid, uint64_t since_ns)
{
	g_hash_table_insert(attachment->since_ns, GINT_TO_POINTER(pid),
			    g_memdup2(&since_ns, sizeof(since_ns)));
	g_array_append_val(attachment->pids, pid);
}

static bool follow(struct attachment *attachment, pid_t pid)
{
	struct geryon *geryon = attachment->client->geryon;
	uint64_t since_ns = monotonic_ns();
	int error = attachment->measurement ?
			    geryon_measure_add(attachment->measurement, pid) :
			    geryon_measure_start(geryon, pid, &attachment->measurement);

	if (error == -ESRCH)
		return false;
	if (error == -ENOSPC)
		errx(EXIT_FAILURE,
		     "each of these processes takes a measurement, and the module ran out after %u\n"
		     "Use --unit, or load the module with a larger max_measurements.",
		     attachment->pids->len);
	client_check(attachment->client, error);
	note(attachment, pid, since_ns);
	return true;
}

static bool follow_unless_heir(struct attachment *attachment, struct kin kin)
{
	uint64_t *since_ns = g_hash_table_lookup(attachment->since_ns, GINT_TO_POINTER(kin.parent));
	struct geryon_task *task = client_find_process(attachment->client, kin.pid);
	bool is_heir = task && since_ns && task->start_ns >= *since_ns;
	bool is_added = task && !is_heir && follow(attachment, kin.pid);

	if (is_heir)
		note(attachment, kin.pid, 0);
	geryon_task_free(task);
	return is_added;
}

static bool follow_more(struct attachment *attachment, const GArray *roots)
{
	struct process_tree *tree = process_tree_read();
	g_autoptr(GArray) family = process_tree_descend(tree, (pid_t *)roots->data, roots->len);
	bool found_more = false;

	for (unsigned int i = 0; i < family->len; i++) {
		struct kin kin = g_array_index(family, struct kin, i);

		if (!g_hash_table_contains(attachment->since_ns, GINT_TO_POINTER(kin.pid)))
			found_more |= follow_unless_heir(attachment, kin);
	}
	process_tree_free(tree);
	return found_more;
}

GArray *attach(struct client *client, const GArray *roots, struct geryon_measurement **measurement)
{
	g_autoptr(GHashTable) since_ns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct attachment attachment = { client, *measurement, since_ns,
					 g_array_new(FALSE, FALSE, sizeof(pid_t)) };

	for (int look = 0; look < MAX_LOOKS && follow_more(&attachment, roots); look++)
		continue;
	for (unsigned int i = 0; i < roots->len; i++)
		if (!g_hash_table_contains(since_ns,
					   GINT_TO_POINTER(g_array_index(roots, pid_t, i))))
			errx(EXIT_FAILURE, "PID %d has ended", g_array_index(roots, pid_t, i));
	*measurement = attachment.measurement;
	return attachment.pids;
}

bool any_is_alive(struct client *client, const GArray *pids)
{
	for (unsigned int i = 0; i < pids->len; i++) {
		struct geryon_task *task =
			client_find_process(client, g_array_index(pids, pid_t, i));
		bool is_alive = task;

		geryon_task_free(task);
		if (is_alive)
			return true;
	}
	return false;
}
