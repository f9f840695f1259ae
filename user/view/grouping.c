// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "command.h"
#include "container_names.h"
#include "grouping.h"

static const struct {
	const char *singular;
	const char *plural;
} names[NR_GROUPINGS] = {
	[BY_PROCESS] = { "process", "processes" },
	[BY_THREAD] = { "thread", "threads" },
	[BY_NAME] = { "name", "names" },
	[BY_USER] = { "user", "users" },
	[BY_CGROUP] = { "cgroup", "cgroups" },
	[BY_UNIT] = { "unit", "units" },
	[BY_CONTAINER] = { "container", "containers" },
	[BY_POD] = { "pod", "pods" },
};

const char *grouping_name(enum grouping grouping)
{
	return names[grouping].singular;
}

enum grouping require_grouping(const char *name)
{
	if (!name)
		return BY_PROCESS;
	for (enum grouping grouping = 0; grouping < NR_GROUPINGS; grouping++)
		if (!g_ascii_strcasecmp(name, names[grouping].singular) ||
		    !g_ascii_strcasecmp(name, names[grouping].plural))
			return grouping;
	usage_error("unknown --by '%s'; choose from " GROUPING_CHOICES, name);
}

enum geryon_grouping grouping_table(enum grouping grouping)
{
	if (grouping == BY_NAME)
		return GERYON_GROUPING_NAME;
	return grouping == BY_USER ? GERYON_GROUPING_USER : GERYON_GROUPING_CGROUP;
}

static bool merges_cgroups(enum grouping grouping)
{
	return grouping >= BY_UNIT;
}

static struct owner container_or_none(enum grouping grouping, const char *path)
{
	struct owner owner = grouping == BY_POD ? owner_pod(path) : owner_container(path);

	if (owner.kind && owner_is_known(&owner))
		return owner;
	owner_clear(&owner);
	return (struct owner){ .kind = "none", .name = g_strdup("none") };
}

static struct owner owner_of(enum grouping grouping, const struct geryon_total *total)
{
	const char *kind = geryon_row_kind_name(total->kind);

	if (total->kind != GERYON_ROW_KIND_ORDINARY)
		return (struct owner){ .kind = kind, .name = g_strdup(kind) };
	if (grouping == BY_NAME)
		return (struct owner){ .kind = "program", .name = g_strdup(total->name) };
	if (grouping == BY_USER)
		return (struct owner){ .kind = "user" };
	if (grouping == BY_CGROUP || !total->cgroup)
		return owner_cgroup(total->cgroup);
	return grouping == BY_UNIT ? owner_unit(total->cgroup) :
				     container_or_none(grouping, total->cgroup);
}

/* A container's monitor has a cgroup of its own. Any user can copy an id, though. */
static char *key_of(const struct owner *owner)
{
	if (owner_id(owner))
		return g_strdup_printf("%u %s %s", user_of_cgroup(owner->cgroup), owner->kind,
				       owner_id(owner));
	return g_strdup(owner->cgroup ?: owner->kind);
}

/* Where the kubelet's logs are elsewhere, only a pod's containers know its name. */
static void find_names(struct group *group, enum grouping grouping, const char *path)
{
	struct owner member = owner_container(path);
	const struct container_facts *facts = container_facts_of(&member);
	struct group_names *found = &group->names;

	if (facts && (facts->pod_name || (grouping == BY_CONTAINER && facts->name))) {
		found->pod = g_strdup(facts->pod_name);
		found->pod_namespace = g_strdup(facts->pod_namespace);
		found->container = g_strdup(grouping == BY_CONTAINER ? facts->name : NULL);
		found->image = g_strdup(grouping == BY_CONTAINER ? facts->image : NULL);
		found->full = grouping == BY_POD ? pod_full_name(facts, member.pod) :
						   container_full_name(facts, owner_id(&member));
	}
	owner_clear(&member);
}

/* The same in every dump that has the total. */
static char *identify(const struct geryon_total *total)
{
	return g_strdup_printf("%d %" PRIx64 " %" PRIx64 " %s", total->kind, total->id, total->uid,
			       total->name ? total->name : "");
}

static void add_figures(struct geryon_task **sum, const struct geryon_task *figures)
{
	const struct geryon_task *parts[] = { figures, *sum };
	struct geryon_task *grown = geryon_tasks_sum(parts, *sum ? 2 : 1);

	if (!grown)
		errx(EXIT_FAILURE, "out of memory");
	geryon_task_free(*sum);
	*sum = grown;
}

static const struct geryon_task *figures_of(enum grouping grouping,
					    const struct geryon_total *total)
{
	return grouping == BY_CGROUP ? total->subtree : total->own;
}

static struct group *find_or_add(GPtrArray *groups, GHashTable *by_key, enum grouping grouping,
				 const struct geryon_total *total)
{
	struct owner owner = owner_of(grouping, total);
	g_autofree char *key = merges_cgroups(grouping) ? key_of(&owner) : NULL;
	struct group *group = key ? g_hash_table_lookup(by_key, key) : NULL;

	if (group) {
		/* The row has the container's own path, whichever came first. */
		if (owner.container && strstr(group->owner.cgroup, "conmon-")) {
			owner_clear(&group->owner);
			group->owner = owner;
		} else {
			owner_clear(&owner);
		}
		group->removed &= total->removed;
		return group;
	}
	group = g_new(struct group, 1);
	*group = (struct group){
		.owner = owner,
		.uid = total->uid,
		.id = total->id,
		.runs = total->runs,
		.removed = total->removed,
	};
	if (key)
		g_hash_table_insert(by_key, g_steal_pointer(&key), group);
	g_ptr_array_add(groups, group);
	return group;
}

static struct group *group_with(GHashTable *by_total, const struct geryon_total *total)
{
	g_autofree char *identity = identify(total);

	return g_hash_table_lookup(by_total, identity);
}

/* A row that has left the table is now in an ancestor's or in "other", but is no new energy. */
static void add_earlier(GHashTable *by_total, enum grouping grouping,
			const struct geryon_total *total)
{
	static const struct geryon_total other = { .kind = GERYON_ROW_KIND_OTHER,
						   .id = GERYON_UNKNOWN,
						   .uid = GERYON_UNKNOWN };
	struct group *group = group_with(by_total, total);

	if (!group && grouping_table(grouping) != GERYON_GROUPING_CGROUP)
		group = group_with(by_total, &other);
	for (const struct geryon_total *heir = total->parent;
	     !group && heir && merges_cgroups(grouping); heir = heir->parent)
		group = group_with(by_total, heir);
	if (group)
		add_figures(&group->before, figures_of(grouping, total));
}

GPtrArray *groups_of_totals(enum grouping grouping, struct geryon_total **totals,
			    struct geryon_total **before)
{
	g_autoptr(GHashTable) by_total =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *groups = g_ptr_array_new();

	for (; *totals; totals++) {
		struct group *group = find_or_add(groups, by_key, grouping, *totals);

		if (owner_id(&group->owner) && !group->names.full)
			find_names(group, grouping, (*totals)->cgroup);
		add_figures(&group->figures, figures_of(grouping, *totals));
		if (grouping == BY_CGROUP)
			add_figures(&group->own, (*totals)->own);
		if (before)
			g_hash_table_insert(by_total, identify(*totals), group);
	}
	for (; before && *before; before++)
		add_earlier(by_total, grouping, *before);
	return groups;
}

struct geryon_total total_of_process(enum geryon_grouping table, const char *name, uint64_t uid,
				     const char *cgroup)
{
	struct geryon_total total = {
		.name = table == GERYON_GROUPING_NAME ? (char *)name : NULL,
		.uid = table == GERYON_GROUPING_USER ? uid : GERYON_UNKNOWN,
		.cgroup = table == GERYON_GROUPING_CGROUP ? (char *)cgroup : NULL,
	};

	total.kind = total.name || total.cgroup || total.uid != GERYON_UNKNOWN ?
			     GERYON_ROW_KIND_ORDINARY :
			     GERYON_ROW_KIND_OTHER;
	return total;
}

struct group *group_of_process(enum grouping grouping, const char *name, uint64_t uid,
			       const char *cgroup)
{
	struct geryon_total total = total_of_process(grouping_table(grouping), name, uid, cgroup);
	struct group *group = g_new(struct group, 1);

	*group = (struct group){ .owner = owner_of(grouping, &total), .uid = total.uid };
	if (owner_id(&group->owner))
		find_names(group, grouping, cgroup);
	return group;
}

char *group_key(const struct group *group)
{
	if (group->uid != GERYON_UNKNOWN)
		return g_strdup_printf("%" PRIu64, group->uid);
	return group->owner.cgroup ? key_of(&group->owner) :
				     g_strjoin(" ", group->owner.kind, group->owner.name, NULL);
}

void group_free(struct group *group)
{
	if (!group)
		return;
	owner_clear(&group->owner);
	g_free(group->names.container);
	g_free(group->names.image);
	g_free(group->names.pod);
	g_free(group->names.pod_namespace);
	g_free(group->names.full);
	geryon_task_free(group->figures);
	geryon_task_free(group->own);
	geryon_task_free(group->before);
	g_free(group);
}
