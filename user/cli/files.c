// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <libgeryon.h>

#include "files.h"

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

GStrv find_paths(const char *pattern)
{
	glob_t found = { 0 };
	GStrv paths = glob(pattern, GLOB_BRACE, NULL, &found) ? g_strsplit("", "/", 0) :
								g_strdupv(found.gl_pathv);

	globfree(&found);
	return paths;
}

GString *read_whole_file(const char *path, size_t max_bytes, struct stat *status)
{
	FILE *file = fopen(path, "re");
	GString *text;
	int error;

	if (!file)
		return NULL;
	text = g_string_set_size(g_string_new(NULL), max_bytes + 1);
	g_string_truncate(text, fread(text->str, 1, text->len, file));
	error = ferror(file) || (status && fstat(fileno(file), status)) ? errno : 0;
	fclose(file);
	if (error || text->len > max_bytes) {
		g_string_free(text, TRUE);
		errno = error ?: EFBIG;
		return NULL;
	}
	if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
		g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
	return text;
}

GStrv read_arguments(uint64_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/cmdline", pid);
	g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
	g_autofree char *text = NULL;
	size_t bytes = 0;

	g_file_get_contents(path, &text, &bytes, NULL);
	for (size_t at = 0; at < bytes; at += strlen(text + at) + 1)
		g_strv_builder_add(arguments, text + at);
	return g_strv_builder_end(arguments);
}

char *read_boot_id(void)
{
	return sysfs_read_text("/proc/sys/kernel/random", "boot_id") ?: g_strdup("");
}

static uint64_t zone_cap_uw(const char *zone)
{
	g_autofree char *name = sysfs_read_text(zone, "name");
	g_autofree char *enabled = sysfs_read_text(zone, "enabled");
	g_autofree char *constraint = sysfs_read_text(zone, "constraint_0_name");
	g_autofree char *limit = sysfs_read_text(zone, "constraint_0_power_limit_uw");
	guint64 cap_uw;

	if (!name || !g_str_has_prefix(name, "package") || g_strcmp0(enabled, "1") ||
	    g_strcmp0(constraint, "long_term") || !limit ||
	    !g_ascii_string_to_unsigned(limit, 10, 1, INT64_MAX, &cap_uw, NULL))
		return GERYON_UNKNOWN;
	return cap_uw;
}

uint64_t read_power_cap_uw(const char *powercap)
{
	g_autofree char *pattern = g_build_filename(powercap, "intel-rapl*:*", NULL);
	uint64_t least_uw = GERYON_UNKNOWN;
	g_auto(GStrv) zones = find_paths(pattern);

	for (size_t i = 0; zones[i]; i++) {
		uint64_t cap_uw = zone_cap_uw(zones[i]);

		least_uw = MIN(least_uw, cap_uw);
	}
	return least_uw;
}

char *read_cpu_field(const char *field)
{
	g_autofree char *pattern = g_strdup_printf("^%s\\s*:\\s*(.*\\S)", field);
	g_autofree char *text = NULL;
	g_auto(GStrv) parts = NULL;

	if (!g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL))
		return NULL;
	parts = g_regex_split_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
	return parts[0] ? g_strdup(parts[1]) : NULL;
}
