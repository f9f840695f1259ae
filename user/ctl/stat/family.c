// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Forks say which processes belong to the measurement, and exit records what each used. Each is
 * read after the measurement's first reading and before its last, so the parts never exceed it.
 */
#include "stat.h"

struct member {
	uint64_t alive_ns; /* a moment of its life, which tells it from others with its PID */
	bool lost_its_pid;
	double start_uj; /* with start_ns, what it had used before the run */
	double start_ns;
};

struct family {
	struct client *client;
	struct stat_result *result;
	GHashTable *members; /* by PID, until they have a part */
	uint64_t next_exit;
	GPtrArray *parts;
	GHashTable *by_name;
};

static double energy_of(const struct family *family, const struct geryon_task *task)
{
	return figure_of(
		geryon_task_energy_uj(task, family->result->domains, family->result->estimator));
}

static void add_member(struct family *family, pid_t pid, uint64_t alive_ns)
{
	struct member *member = g_new0(struct member, 1);

	member->alive_ns = alive_ns;
	g_hash_table_insert(family->members, GINT_TO_POINTER(pid), member);
}

static struct member *find_member(const struct family *family, pid_t pid)
{
	return g_hash_table_lookup(family->members, GINT_TO_POINTER(pid));
}

static void take_forks(struct family *family)
{
	struct fork fork;

	while (forks_next(&fork, &family->result->parts_lost)) {
		struct member *parent = find_member(family, fork.parent);
		struct member *namesake = find_member(family, fork.child);

		/* Once PIDs have wrapped, looking them up finds old processes too. */
		if (namesake && family->result->parts_polled)
			continue;
		if (parent && !parent->lost_its_pid)
			add_member(family, fork.child, fork.time_ns);
		else if (namesake && namesake->alive_ns)
			namesake->lost_its_pid = true;
	}
}

static gboolean note_start_or_drop(void *pid, void *value, void *data)
{
	struct family *family = data;
	struct geryon_task *task = client_find_process(family->client, GPOINTER_TO_INT(pid));
	struct member *member = value;
	bool has_gone = !task;

	if (task) {
		member->alive_ns = task->start_ns;
		member->start_uj = fmax(energy_of(family, task), 0);
		member->start_ns = figure_of(task->cpu_ns);
	}
	geryon_task_free(task);
	return has_gone;
}

struct family *family_new(struct client *client, struct stat_result *result, const GArray *pids)
{
	struct family *family = g_new(struct family, 1);

	client_read_status(client);
	*family = (struct family){
		.client = client,
		.result = result,
		.members = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.next_exit = client->status->next_exit,
		.parts = parts_new(),
		.by_name = g_hash_table_new(g_str_hash, g_str_equal),
	};
	for (unsigned int i = 0; i < pids->len; i++)
		add_member(family, g_array_index(pids, pid_t, i), 0);
	take_forks(family);
	g_hash_table_foreach_remove(family->members, note_start_or_drop, family);
	return family;
}

static struct part *part_for(struct family *family, const struct geryon_task *task)
{
	bool by_name = family->result->split == SPLIT_BY_NAME;
	struct part *part = g_hash_table_lookup(family->by_name, task->name);

	if (part)
		return part;
	part = part_new(by_name ? "program" : "process", g_strdup(task->name), 0, 0);
	part->processes = 0;
	g_ptr_array_add(family->parts, part);
	if (by_name)
		g_hash_table_insert(family->by_name, part->name, part);
	else
		part->pid = task->pid;
	return part;
}

/* Returns whether @task is @member. A live task's end is unknown, which is later than any time. */
static bool bill(struct family *family, const struct member *member, const struct geryon_task *task)
{
	struct part *part;

	if (!member || !task || member->alive_ns < task->start_ns ||
	    member->alive_ns > task->end_ns)
		return false;
	part = part_for(family, task);
	part->processes++;
	part->energy_uj += energy_of(family, task) - member->start_uj;
	part->cpu_ns += figure_of(task->cpu_ns) - member->start_ns;
	return true;
}

/* The exits are fetched first, so that all their forks are in the queue. */
void family_poll(struct family *family)
{
	struct geryon_task **exits;
	uint64_t missed;

	client_check(family->client,
		     geryon_get_exits(family->client->geryon, &family->next_exit, &missed, &exits));
	family->result->parts_lost |= missed > 0;
	take_forks(family);
	for (struct geryon_task **task = exits; *task; task++)
		if (bill(family, find_member(family, (pid_t)(*task)->pid), *task))
			g_hash_table_remove(family->members, GINT_TO_POINTER((pid_t)(*task)->pid));
	geryon_tasks_free(exits);
}

static gboolean bill_if_alive(void *pid, void *member, void *data)
{
	struct family *family = data;
	struct geryon_task *task = client_find_process(family->client, GPOINTER_TO_INT(pid));
	bool is_billed = bill(family, member, task);

	geryon_task_free(task);
	return is_billed;
}

GPtrArray *family_finish(struct family *family)
{
	GPtrArray *parts = family->parts;

	family_poll(family);
	g_hash_table_foreach_remove(family->members, bill_if_alive, family);
	/* These have just ended. */
	if (g_hash_table_size(family->members)) {
		client_sync(family->client);
		family_poll(family);
	}
	g_hash_table_unref(family->by_name);
	g_hash_table_unref(family->members);
	g_free(family);
	return parts;
}
