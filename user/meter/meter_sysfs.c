// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <glib.h>

#include "meter_sysfs.h"

#define MAX_VALUE_BYTES 127
/* A file that is rewritten in place, as Scaphandre's are, is empty for a moment. */
#define EMPTY_ATTEMPTS 5
#define EMPTY_WAIT_US 2000

char *sysfs_read_text(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), read_errno;
	char text[MAX_VALUE_BYTES];
	ssize_t length;

	if (fd < 0)
		return NULL;
	length = read(fd, text, sizeof(text));
	read_errno = errno;
	close(fd);
	errno = read_errno;
	return length < 0 ? NULL : g_strstrip(g_strndup(text, length));
}

char *sysfs_read_number(const char *directory, const char *name, double *number)
{
	for (int attempt = 0; attempt < EMPTY_ATTEMPTS; attempt++) {
		g_autofree char *text = sysfs_read_text(directory, name);
		gint64 whole;

		if (!text)
			return g_strdup_printf("cannot read %s/%s: %s", directory, name,
					       g_strerror(errno));
		if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &whole, NULL)) {
			*number = (double)whole;
			return NULL;
		}
		if (*text)
			return g_strdup_printf("%s holds '%.40s', not a whole number", name, text);
		g_usleep(EMPTY_WAIT_US);
	}
	return g_strdup_printf("%s/%s is empty", directory, name);
}
