// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "container_names.h"
#include "files.h"
#include "quantity.h"
#include "recorder.h"

/* How old a reservation, or the lack of a name, may be. */
#define REVIEW_NS (600 * NS_PER_S)

struct entry {
	struct known_cgroup known;
	struct owner unit;
	struct owner container;
	uint64_t reviewed_ns; /* zero if never */
	uint64_t used_ns;
};

struct known_cgroups {
	struct geryon *geryon;
	GHashTable *by_path;
	struct runtimes *runtimes; /* of this reading; NULL until it is needed */
	uint64_t now_ns; /* the same, or zero */
};

static void entry_free(void *pointer)
{
	struct entry *entry = pointer;

	owner_clear(&entry->unit);
	owner_clear(&entry->container);
	g_free(entry);
}

struct known_cgroups *known_cgroups_new(struct geryon *geryon)
{
	struct known_cgroups *known = g_new0(struct known_cgroups, 1);

	known->geryon = geryon;
	known->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
	return known;
}

void known_cgroups_free(struct known_cgroups *known)
{
	g_clear_pointer(&known->runtimes, runtimes_free);
	g_hash_table_unref(known->by_path);
	g_free(known);
}

/* A runtime's scope is a unit too, but one that is named after the id and ends with it. */
static bool has_own_scope(const struct entry *entry)
{
	return entry->container.container &&
	       (!owner_is_known(&entry->unit) ||
		strlen(entry->unit.cgroup) >= strlen(entry->container.cgroup));
}

static struct entry *entry_new(const char *path)
{
	struct entry *entry = g_new0(struct entry, 1);
	const struct owner *container = &entry->container;
	struct history_group *group = &entry->known.group;

	entry->unit = owner_unit(path);
	entry->container = owner_container(path);
	*group = (struct history_group){
		.source = FROM_CGROUPS,
		.name = has_own_scope(entry) ? "" : entry->unit.name,
		.runtime = "",
		.container = "",
		.pod = container->pod ?: "",
		.tenant = user_of_cgroup(path),
	};
	group->uid = group->tenant ?: NO_USER;
	if (owner_is_known(container)) {
		group->runtime = container->kind;
		group->container = container->container ?: container->name;
	}
	return entry;
}

static int64_t first_process_uid(struct geryon *geryon, const char *directory)
{
	g_autofree char *pids = sysfs_read_text(directory, "cgroup.procs");
	pid_t pid = (pid_t)g_ascii_strtoll(pids ?: "", NULL, 10);
	struct geryon_task *task;
	int64_t uid;

	if (!pid || geryon_get_task(geryon, pid, GERYON_SCOPE_PROCESS, &task))
		return NO_USER;
	uid = (int64_t)task->uid;
	geryon_task_free(task);
	return uid;
}

/* Only the top of a unit or a container has one, and a slice's is for those below it to share. */
static double read_reservation(const struct entry *entry, const char *path, const char *directory)
{
	const struct owner *top =
		owner_is_known(&entry->container) ? &entry->container : &entry->unit;
	g_autofree char *parent = NULL;

	if (strcmp(path, top->cgroup) != 0 || (!top->pod && g_str_has_suffix(path, ".slice")))
		return 0;
	/* With a colon, a container is beside its pod and not in it. */
	if (!top->pod || strchr(path, ':'))
		return cgroup_limit_cpus(directory);
	parent = g_path_get_dirname(directory);
	return top->container ? pod_request_part_cpus(parent) : 0;
}

static void review(struct known_cgroups *known, struct history *history, struct entry *entry,
		   const char *path, bool is_live)
{
	g_autofree char *directory = g_strconcat(CGROUP_ROOT, path, NULL);
	struct history_group *group = &entry->known.group;
	const char *id = owner_id(&entry->container);

	if (is_live && !entry->reviewed_ns && group->uid == NO_USER)
		group->uid = first_process_uid(known->geryon, directory);
	entry->known.reserved_cpus = is_live ? read_reservation(entry, path, directory) : 0;
	entry->reviewed_ns = known->now_ns;
	if (!id || history_names_read(history, group->tenant, id, NULL))
		return;
	if (!known->runtimes)
		known->runtimes = runtimes_new("/");
	container_names_store(history, known->runtimes, &entry->container);
}

const struct known_cgroup *known_cgroups_get(struct known_cgroups *known, struct history *history,
					     const char *path, bool is_live)
{
	struct entry *entry = g_hash_table_lookup(known->by_path, path);

	if (!known->now_ns)
		known->now_ns = monotonic_ns();
	if (!entry) {
		entry = entry_new(path);
		g_hash_table_insert(known->by_path, g_strdup(path), entry);
	}
	entry->used_ns = known->now_ns;
	if (!entry->reviewed_ns || known->now_ns - entry->reviewed_ns >= REVIEW_NS)
		review(known, history, entry, path, is_live);
	return &entry->known;
}

static gboolean is_unused(void *path G_GNUC_UNUSED, void *entry, void *known)
{
	return ((struct entry *)entry)->used_ns != ((struct known_cgroups *)known)->now_ns;
}

void known_cgroups_sweep(struct known_cgroups *known, bool is_saved)
{
	if (is_saved)
		g_hash_table_foreach_remove(known->by_path, is_unused, known);
	else
		g_hash_table_remove_all(known->by_path);
	g_clear_pointer(&known->runtimes, runtimes_free);
	known->now_ns = 0;
}
