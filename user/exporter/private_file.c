// SPDX-License-Identifier: GPL-2.0-or-later
/* Not g_file_set_contents_full(), whose mode is only for a file that does not exist yet. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/stat.h>

#include "state.h"

static int fill(int file, GBytes *contents, mode_t mode)
{
	size_t left;
	const char *next = g_bytes_get_data(contents, &left);

	while (left) {
		ssize_t written = write(file, next, left);

		if (written < 0)
			return errno;
		next += written;
		left -= written;
	}
	return fchmod(file, mode) ? errno : 0;
}

int private_file_replace(const char *path, GBytes *contents, mode_t mode)
{
	g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
	int file = mkostemp(draft, O_CLOEXEC), error;

	if (file < 0)
		return errno;
	error = fill(file, contents, mode);
	if (close(file) && !error)
		error = errno;
	if (!error && rename(draft, path))
		error = errno;
	if (error)
		unlink(draft);
	return error;
}
