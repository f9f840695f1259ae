// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib.h>

#include "invoker_file.h"
#include "stat_user.h"

void invoker_file_hand_over(const char *path)
{
	struct identity *invoker = identity_choose(NULL);

	if (invoker && lchown(path, invoker->uid, invoker->gid))
		warn("only root can read %s, as it could not be given to you", path);
	identity_free(invoker);
}

FILE *invoker_file_open(const char *path)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
	int fd = open(path, flags | O_EXCL, INVOKER_FILE_MODE);

	if (fd >= 0)
		invoker_file_hand_over(path);
	else if (errno == EEXIST)
		fd = open(path, flags | O_TRUNC, INVOKER_FILE_MODE);
	return fd < 0 ? NULL : fdopen(fd, "w");
}

bool invoker_directory_make(const char *path)
{
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *parent = g_path_get_dirname(whole);

	if (g_mkdir_with_parents(parent, 0777))
		return false;
	if (mkdir(path, 0700))
		return errno == EEXIST;
	invoker_file_hand_over(path);
	return true;
}
