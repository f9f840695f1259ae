// SPDX-License-Identifier: GPL-2.0-or-later
#include <glib.h>

#include "cpu_name.h"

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

char *read_cpu_name(void)
{
	return read_cpu_field("model name");
}
