// SPDX-License-Identifier: GPL-2.0-or-later
/* A cgroup's total outlives it, so a unit may start, end and restart while it is measured. */
#include <err.h>
#include <unistd.h>

#include "command.h"
#include "grouping.h"
#include "names.h"
#include "process_tree.h"
#include "stat.h"

#define SLICE ".slice"

static char *complete_name(const char *word)
{
	if (g_str_has_prefix(word, CGROUP_ROOT "/"))
		word += strlen(CGROUP_ROOT);
	if (word[0] == '/')
		return g_canonicalize_filename(word, NULL);
	if (g_regex_match_simple("\\.(service|scope|slice|socket|mount|swap)\\z", word, G_REGEX_RAW,
				 0))
		return g_strdup(word);
	return g_strconcat(word, ".service", NULL);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorted, so that a baseline matches in whatever order they are given. */
char **units_require(const GPtrArray *words)
{
	GPtrArray *units = g_ptr_array_new();

	for (unsigned int i = 0; i < words->len; i++) {
		g_autofree char *unit = complete_name(words->pdata[i]);

		if (!*(char *)words->pdata[i])
			usage_error("--unit takes a unit's name, or a cgroup's path");
		if (!g_ptr_array_find_with_equal_func(units, unit, g_str_equal, NULL))
			g_ptr_array_add(units, g_steal_pointer(&unit));
	}
	g_ptr_array_sort(units, compare_texts);
	g_ptr_array_add(units, NULL);
	return (char **)g_ptr_array_free(units, FALSE);
}

/* Only the system's own slices and units count: below those, anyone may use any name. */
static bool is_named_on_the_way(const char *unit, const char *cgroup)
{
	g_auto(GStrv) names = g_strsplit(cgroup + (*cgroup == '/'), "/", -1);

	for (char **name = names; *name; name++) {
		if (g_pattern_match_simple(unit, *name + (**name == '_')))
			return true;
		if (!g_str_has_suffix(*name, SLICE))
			break;
	}
	return false;
}

bool unit_holds(const char *unit, const char *cgroup)
{
	struct owner owner;
	bool holds;

	if (unit[0] == '/')
		return !unit[1] || (g_str_has_prefix(cgroup, unit) &&
				    (!cgroup[strlen(unit)] || cgroup[strlen(unit)] == '/'));
	if (is_named_on_the_way(unit, cgroup))
		return true;
	/* As 'list --by unit' has it: unescaped, and a user's unit after its manager's name. */
	owner = owner_unit(cgroup);
	holds = owner_is_known(&owner) && !strchr(unit, '/') == !strchr(owner.name, '/') &&
		g_pattern_match_simple(unit, owner.name);
	owner_clear(&owner);
	return holds;
}

static const char *find_holder(char **units, const char *cgroup)
{
	for (; units && cgroup && *units; units++)
		if (unit_holds(*units, cgroup))
			return *units;
	return NULL;
}

void units_require_apart(char **units, pid_t pid)
{
	g_autofree char *cgroup = units ? process_read_cgroup(pid) : NULL;
	const char *unit = find_holder(units, cgroup);

	if (unit && pid == getpid())
		errx(EXIT_FAILURE, "the command would run in %s, and be counted twice",
		     name_on_screen(unit));
	if (unit)
		errx(EXIT_FAILURE, "PID %d is in %s, and would be counted twice", pid,
		     name_on_screen(unit));
}

/* A cgroup that several units hold is counted in the first. */
static void add_total(struct unit_reading *readings, const struct stat_result *result,
		      const struct geryon_total *total)
{
	bool is_counted = false;

	for (size_t i = 0; total->cgroup && result->units[i]; i++) {
		if (!unit_holds(result->units[i], total->cgroup))
			continue;
		if (!is_counted)
			usage_add(&readings[i].usage, total->own, result);
		readings[i].is_found = is_counted = true;
	}
}

struct unit_reading *units_read(struct client *client, const struct stat_result *result)
{
	struct unit_reading *readings = g_new0(struct unit_reading, g_strv_length(result->units));
	struct geryon_total **totals;
	int error = geryon_get_totals(client->geryon, GERYON_GROUPING_CGROUP, &totals);

	if (error)
		errx(EXIT_FAILURE, "cannot measure a unit: %s", geryon_error(client->geryon));
	for (struct geryon_total **total = totals; *total; total++)
		add_total(readings, result, *total);
	geryon_totals_free(totals);
	return readings;
}

static bool is_measured(const struct owner *owner, const struct stat_result *result)
{
	for (unsigned int i = 0; i <= (result->pids ? result->pids->len : 0); i++) {
		g_autofree char *cgroup = process_read_cgroup(
			i ? g_array_index(result->pids, pid_t, i - 1) : getpid());

		if (cgroup && unit_holds(owner->cgroup, cgroup))
			return true;
	}
	return find_holder(result->units, owner->cgroup);
}

void units_find_busiest(struct client *client, struct geryon_total **before,
			struct stat_result *result)
{
	unsigned int runs = result->runs->len;
	double most_ns = result_spread(result, FIGURE_OTHERS_CPU_NS, runs).mean * runs / 2;
	g_autoptr(GPtrArray) groups = NULL;
	struct geryon_total **totals;

	if (geryon_get_totals(client->geryon, GERYON_GROUPING_CGROUP, &totals))
		return;
	groups = groups_of_totals(BY_UNIT, totals, before);
	for (unsigned int i = 0; i < groups->len; i++) {
		struct group *group = groups->pdata[i];
		double cpu_ns = figure_of(group->figures->cpu_ns) -
				(group->before ? figure_of(group->before->cpu_ns) : 0);

		if (cpu_ns > most_ns && group->owner.cgroup &&
		    !is_measured(&group->owner, result)) {
			most_ns = cpu_ns;
			g_free(result->busiest_unit);
			result->busiest_unit = g_strdup(group->owner.name);
		}
		group_free(group);
	}
	geryon_totals_free(totals);
}
