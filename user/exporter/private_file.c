// SPDX-License-Identifier: GPL-2.0-or-later
/* Not g_file_set_contents_full(), whose mode is only for a file that does not exist yet. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/stat.h>

#include "state.h"

int private_file_replace(const char *path, GBytes *contents, mode_t mode)
{
	g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
	int file = mkostemp(draft, O_CLOEXEC), error;
	size_t left;
	const char *next = g_bytes_get_data(contents, &left);

	if (file < 0)
		return errno;
	for (ssize_t written; left && (written = write(file, next, left)) >= 0; left -= written)
		next += written;
	error = left || fchmod(file, mode) ? errno : 0;
	if (close(file) && !error)
		error = errno;
	if (!error && rename(draft, path))
		error = errno;
	if (error)
		unlink(draft);
	return error;
}
