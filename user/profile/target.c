// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "cgroups.h"
#include "command.h"
#include "names.h"
#include "status.h"
#include "target.h"

void target_find_process(struct target *target, pid_t pid)
{
	struct task_status status = task_status_read(pid);

	if (status.has_ended)
		errx(EXIT_FAILURE, "there is no process %d", pid);
	target->kind = TARGET_PROCESS;
	target->pid = status.pid;
}

bool target_has_ended(const struct target *target)
{
	return target->kind == TARGET_PROCESS && task_status_read(target->pid).has_ended;
}

GArray *target_threads(const struct target *target)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", target->pid);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);

		g_array_append_val(tids, tid);
	}
	return tids;
}

static void add_subdirectories(GPtrArray *paths, const char *parent)
{
	g_autoptr(GDir) directory = g_dir_open(parent, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		g_autofree char *path = g_build_filename(parent, name, NULL);

		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			g_ptr_array_add(paths, g_steal_pointer(&path));
	}
}

/* The one nearest the top, so the host's own comes before a user's or a container's. */
static char *search_for_unit(const char *mount, const char *unit)
{
	g_autoptr(GPtrArray) level = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *service = g_strconcat(unit, ".service", NULL);
	char *found = NULL;

	add_subdirectories(level, mount);
	while (level->len && !found) {
		unsigned int count = level->len;

		for (unsigned int i = 0; i < count; i++) {
			const char *path = level->pdata[i], *name = strrchr(path, '/') + 1;

			if (strcmp(name, unit) != 0 && strcmp(name, service) != 0)
				add_subdirectories(level, path);
			else if (found)
				errx(EXIT_FAILURE, "that unit is both %s and %s; give the path",
				     name_on_screen(found + strlen(mount)),
				     name_on_screen(path + strlen(mount)));
			else
				found = g_strdup(path);
		}
		g_ptr_array_remove_range(level, 0, count);
	}
	return found;
}

void target_find_unit(struct target *target, const char *unit)
{
	bool is_hybrid = access(CGROUP_ROOT "/cgroup.controllers", F_OK);
	const char *mount = is_hybrid ? CGROUP_ROOT "/unified" : CGROUP_ROOT;
	g_autofree char *path = unit[0] == '/' ? g_canonicalize_filename(unit, "/") : NULL;
	char *directory;

	cgroup_layout_require();
	directory = path ? g_strconcat(mount, path, NULL) : search_for_unit(mount, unit);
	if (!directory || !g_file_test(directory, G_FILE_TEST_IS_DIR))
		errx(EXIT_FAILURE, "no unit '%s' is running; see 'geryonctl list --by unit'",
		     name_on_screen(unit));
	target->kind = TARGET_UNIT;
	target->cgroup_directory = directory;
	target->cgroup = g_strdup(directory + strlen(mount));
}

void target_clear(struct target *target)
{
	g_free(target->cgroup);
	g_free(target->cgroup_directory);
}

static uint64_t energy_of(const struct geryon_task *task)
{
	return or_zero(
		geryon_task_energy_uj(task, GERYON_DEFAULT_DOMAINS, GERYON_ESTIMATOR_ENERGY));
}

static uint64_t read_family_uj(const struct target *target, struct client *client)
{
	unsigned int attempts = target->kind == TARGET_COMMAND ? MAX_FINAL_READS : 1;
	struct geryon_task *figures;
	uint64_t energy_uj;

	client_check(client, measurement_read(target->measurement, attempts, &figures));
	energy_uj = energy_of(figures);
	geryon_task_free(figures);
	return energy_uj;
}

static uint64_t read_unit_uj(const struct target *target, struct client *client)
{
	struct geryon_total **totals;
	uint64_t energy_uj = 0;

	client_check(client, geryon_get_totals(client->geryon, GERYON_GROUPING_CGROUP, &totals));
	for (struct geryon_total **total = totals; *total; total++)
		if (!g_strcmp0((*total)->cgroup, target->cgroup))
			energy_uj = energy_of((*total)->subtree);
	geryon_totals_free(totals);
	return energy_uj;
}

static uint64_t read_machine_uj(struct client *client)
{
	uint64_t energy_uj = 0;

	client_read_books(client);
	for (struct geryon_book **book = client->books; *book; book++)
		if (book_is_among(*book, GERYON_DEFAULT_DOMAINS))
			energy_uj += or_zero((*book)->tasks_uj) + or_zero((*book)->interrupts_uj);
	return energy_uj;
}

static uint64_t read_total_uj(const struct target *target, struct client *client)
{
	return target->kind == TARGET_UNIT ? read_unit_uj(target, client) : read_machine_uj(client);
}

void target_begin_bill(struct target *target, struct client *client)
{
	if (target_is_family(target))
		client_check(client, geryon_measure_start(client->geryon, target->pid,
							  &target->measurement));
	else
		target->start_uj = read_total_uj(target, client);
}

uint64_t target_end_bill(struct target *target, struct client *client)
{
	uint64_t energy_uj;

	if (target_is_family(target)) {
		energy_uj = read_family_uj(target, client);
		client_check(client, geryon_measure_stop(g_steal_pointer(&target->measurement)));
		return energy_uj;
	}
	client_sync(client);
	energy_uj = read_total_uj(target, client);
	/* The row of a cgroup that was removed can be folded away. */
	return energy_uj - MIN(target->start_uj, energy_uj);
}
