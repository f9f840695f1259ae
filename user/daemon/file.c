// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/stat.h>

#include "client.h"
#include "daemon.h"

bool history_file_make(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	int file;

	if (g_mkdir_with_parents(directory, 0755))
		return false;
	file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return file < 0 ? errno == EEXIST : !close(file);
}

void history_file_share(const char *path)
{
	struct stat status;
	bool is_shared;
	gid_t readers;

	/* With no module to ask, it stays as the last one had it. */
	if (!module_is_loaded() || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid())
		return;
	is_shared = module_readers_gid(&readers) &&
		    (status.st_gid == readers || !chown(path, -1, readers));
	if ((status.st_mode & ACCESSPERMS) != (is_shared ? 0640 : 0600))
		chmod(path, is_shared ? 0640 : 0600);
}

static bool rename_anew(const char *from, const char *to)
{
	/* NFS has no RENAME_NOREPLACE. */
	return !link(from, to) && !unlink(from);
}

void history_file_set_aside(const char *path, const char *problem)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
	g_autofree char *aside = g_strdup_printf("%s.damaged-%s", path, stamp);
	g_autofree char *journal = g_strconcat(path, "-journal", NULL);
	g_autofree char *journal_aside = NULL;

	for (unsigned int number = 2; !rename_anew(path, aside); number++) {
		if (errno != EEXIST)
			err(EXIT_FAILURE, "%s is damaged (%s), and cannot be set aside", path,
			    problem);
		g_free(aside);
		aside = g_strdup_printf("%s.damaged-%s-%u", path, stamp, number);
	}
	journal_aside = g_strconcat(aside, "-journal", NULL);
	rename_anew(journal, journal_aside);
	warnx("%s is damaged: %s\nIt is set aside as %s, and a new history begins. "
	      "geryond(8) says how to recover the old one.",
	      path, problem, aside);
}
