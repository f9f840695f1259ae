// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "container_names.h"
#include "record.h"

#define MAX_PLACES_KEPT 4096

static void place_clear(void *pointer)
{
	struct place *place = pointer;

	owner_clear(&place->owner);
	g_free(place->cgroup);
	g_free(place->unit);
	g_free(place->container_name);
	g_free(place->pod_name);
	g_free(place->pod_namespace);
}

void place_release(void *place)
{
	if (place)
		g_rc_box_release_full(place, place_clear);
}

static struct place *place_new(const char *cgroup)
{
	struct place *place = g_rc_box_new0(struct place);
	struct owner unit = owner_unit(cgroup);

	place->cgroup = g_strdup(cgroup);
	if (strcmp(unit.kind, "cgroup") != 0)
		place->unit = g_steal_pointer(&unit.name);
	owner_clear(&unit);
	place->owner = owner_container(cgroup);
	if (strcmp(place->owner.kind, "cgroup") != 0 && strcmp(place->owner.kind, "pod") != 0)
		place->container = place->owner.container ?: place->owner.name;
	return place;
}

static void fill_in(char **name, const char *found)
{
	if (!*name)
		*name = g_strdup(found);
}

GHashTable *places_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, place_release);
}

struct place *place_acquire(GHashTable *places, const char *cgroup)
{
	struct place *place = g_hash_table_lookup(places, cgroup);
	const struct container_facts *facts;

	if (!place) {
		if (g_hash_table_size(places) >= MAX_PLACES_KEPT)
			g_hash_table_remove_all(places);
		place = place_new(cgroup);
		g_hash_table_insert(places, place->cgroup, place);
	}
	facts = container_facts_of(&place->owner);
	if (facts) {
		fill_in(&place->container_name, facts->name);
		fill_in(&place->pod_name, facts->pod_name);
		fill_in(&place->pod_namespace, facts->pod_namespace);
	}
	return g_rc_box_acquire(place);
}
