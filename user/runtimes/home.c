// SPDX-License-Identifier: GPL-2.0-or-later
/* getpwuid() may wait for a directory server without end, so it is not called. */
#include <limits.h>
#include <pwd.h>
#include <stdio.h>

#include "readers.h"

#define MAX_PASSWD_BYTES (2 * MIB)

static void find_in_passwd(struct user_files *user, struct user_files *system)
{
	g_autoptr(GString) text = user_file_read(system, "/etc/passwd", MAX_PASSWD_BYTES);
	FILE *stream = text && text->len ? fmemopen(text->str, text->len, "r") : NULL;
	const struct passwd *entry;

	if (!stream)
		return;
	while (!user->home && (entry = fgetpwent(stream))) {
		if (entry->pw_uid == user->uid) {
			user->name = g_strdup(entry->pw_name);
			user->home = g_strdup(entry->pw_dir);
		}
	}
	fclose(stream);
}

static void find_by_owner(struct user_files *user)
{
	/* As a user, root keeps off a /home that is on a server. */
	struct user_files root = { .tree = user->tree, .bytes_left = user->bytes_left };
	g_autoptr(GPtrArray) names = user_folder_list(&root, "/home");

	for (unsigned int i = 0; !user->home && i < names->len; i++) {
		g_autofree char *path = g_build_filename("/home", names->pdata[i], NULL);

		if (user_file_exists(user, path, S_IFDIR)) {
			user->name = g_strdup(names->pdata[i]);
			user->home = g_steal_pointer(&path);
		}
	}
}

void user_find_home(struct user_files *user, struct user_files *system)
{
	find_in_passwd(user, system);
	if (!user->home)
		find_by_owner(user);
}

static void fill_in(GString *path, const char *variable, const char *value)
{
	g_autofree char *plain = g_strconcat("$", variable, NULL);
	g_autofree char *braced = g_strconcat("${", variable, "}", NULL);

	if (!value || path->len >= PATH_MAX)
		return;
	g_string_replace(path, plain, value, 0);
	g_string_replace(path, braced, value, 0);
}

char *user_path_expand(const struct user_files *files, const char *path)
{
	g_autofree char *uid = g_strdup_printf("%u", files->uid);
	GString *expanded = g_string_new(path);

	fill_in(expanded, "HOME", files->home);
	fill_in(expanded, "USER", files->name);
	fill_in(expanded, "UID", uid);
	return g_string_free(expanded, FALSE);
}
