// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include <libgeryon.h>

#include "command.h"
#include "files.h"
#include "process_tree.h"
#include "quantity.h"

#define MAX_PROC_FILE_BYTES 65536
#define V2_LINE "0::"
#define REMOVED " (deleted)"

struct process_tree {
	GHashTable *children; /* by the parent's PID, a GArray of theirs */
};

GArray *require_pids(char **operands)
{
	g_autofree char *joined = g_strjoinv(",", operands);
	g_auto(GStrv) words = g_strsplit_set(joined, ", \n", -1);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (char **word = words; *word; word++) {
		pid_t pid;

		if (!**word)
			continue;
		if (g_ascii_isalpha(**word))
			usage_error("'%s' is not a PID; to find a name, use 'geryonctl list %s'",
				    *word, *word);
		pid = (pid_t)require_number("a PID", *word, 1, INT_MAX);
		g_array_append_val(pids, pid);
	}
	if (!pids->len)
		usage_error("give at least one PID");
	return pids;
}

/* A PID namespace may have been left with the /proc of the one around it. */
static bool proc_is_ours(void)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	return self && g_ascii_strtoll(self, NULL, 10) == getpid();
}

static GString *read_proc_file(uint64_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/%s", pid, name);

	return read_whole_file(path, MAX_PROC_FILE_BYTES, NULL);
}

/* A cgroup's name cannot hold a newline. */
char *process_read_cgroup(uint64_t pid)
{
	g_autoptr(GString) text = read_proc_file(pid, "cgroup");
	const char *line = text ? strstr(g_string_prepend_c(text, '\n')->str, "\n" V2_LINE) : NULL;
	char *path;

	if (!line)
		return NULL;
	line += strlen("\n" V2_LINE);
	path = g_strndup(line, strcspn(line, "\n"));
	if (g_str_has_suffix(path, REMOVED))
		path[strlen(path) - strlen(REMOVED)] = '\0';
	/* It is outside our cgroup namespace. */
	if (!strcmp(path, "/..") || g_str_has_prefix(path, "/../"))
		g_clear_pointer(&path, g_free);
	return path;
}

/* The file has "PID (NAME) STATE PARENT ...", and the name may hold anything. */
uint64_t process_read_parent(uint64_t pid)
{
	g_autoptr(GString) text = read_proc_file(pid, "stat");
	const char *name_end = text ? strrchr(text->str, ')') : NULL;

	if (!name_end || strlen(name_end) <= strlen(") S "))
		return GERYON_UNKNOWN;
	/* The first tasks have none, and one outside our PID namespace has no number here. */
	return g_ascii_strtoull(name_end + strlen(") S "), NULL, 10) ?: GERYON_UNKNOWN;
}

pid_t process_read_newest(void)
{
	g_autofree char *text = proc_is_ours() ? sysfs_read_text("/proc", "loadavg") : NULL;
	const char *last_word = text ? strrchr(text, ' ') : NULL;

	return last_word ? (pid_t)g_ascii_strtoll(last_word, NULL, 10) : 0;
}

static void add_child(struct process_tree *tree, pid_t parent, pid_t child)
{
	GArray *children = g_hash_table_lookup(tree->children, GINT_TO_POINTER(parent));

	if (!children) {
		children = g_array_new(FALSE, FALSE, sizeof(pid_t));
		g_hash_table_insert(tree->children, GINT_TO_POINTER(parent), children);
	}
	g_array_append_val(children, child);
}

struct process_tree *process_tree_read(void)
{
	g_autoptr(GDir) proc = proc_is_ours() ? g_dir_open("/proc", 0, NULL) : NULL;
	struct process_tree *tree = g_new(struct process_tree, 1);
	const char *name;

	tree->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	while (proc && (name = g_dir_read_name(proc))) {
		pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);

		if (pid && pid != getpid())
			add_child(tree, (pid_t)process_read_parent(pid), pid);
	}
	return tree;
}

void process_tree_free(struct process_tree *tree)
{
	g_hash_table_unref(tree->children);
	g_free(tree);
}

void process_tree_warn_of_gaps(void)
{
	if (!proc_is_ours())
		warnx("/proc is not this PID namespace's, so descendants cannot be found; mount it");
	else if (access("/proc/1/stat", R_OK))
		warnx("/proc hides other users' processes, so some descendants may be left out");
}

static void add_once(GArray *family, GHashTable *seen, struct kin kin)
{
	if (g_hash_table_add(seen, GINT_TO_POINTER(kin.pid)))
		g_array_append_val(family, kin);
}

GArray *process_tree_descend(const struct process_tree *tree, const pid_t *roots, size_t count)
{
	GArray *family = g_array_new(FALSE, FALSE, sizeof(struct kin));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < count; i++)
		add_once(family, seen, (struct kin){ roots[i], 0 });
	for (unsigned int i = 0; i < family->len; i++) {
		pid_t parent = g_array_index(family, struct kin, i).pid;
		const GArray *children =
			g_hash_table_lookup(tree->children, GINT_TO_POINTER(parent));

		for (unsigned int child = 0; children && child < children->len; child++)
			add_once(family, seen,
				 (struct kin){ g_array_index(children, pid_t, child), parent });
	}
	return family;
}
