// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include <glib.h>

#include "guests.h"

/* With a digest and a VM id, this stays within NAME_MAX. */
#define MAX_ESCAPED_BYTES 160

bool is_qemu_program(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	/* The kernel adds " (deleted)" once an upgrade has replaced the file. */
	static const char *const others[] = { "kvm", "kvm (deleted)", "qemu-kvm",
					      "qemu-kvm (deleted)", NULL };

	return g_str_has_prefix(name, "qemu-system-") || g_strv_contains(others, name);
}

static bool is_option(const char *argument, const char *name)
{
	return argument[0] == '-' && !strcmp(argument + (argument[1] == '-' ? 2 : 1), name);
}

/* Takes the text up to a comma that is not doubled. */
static char *take_value(const char **list)
{
	GString *value = g_string_new(NULL);
	const char *next = *list;

	while (*next && (*next != ',' || *++next == ','))
		g_string_append_c(value, *next++);
	*list = next;
	return g_string_free(value, FALSE);
}

/* The list is [NAME][,KEY=VALUE|,FLAG]..., and a later name replaces an earlier one. */
static void read_name_list(const char *list, char **name)
{
	for (bool first = true; *list; first = false) {
		size_t key_bytes = strcspn(list, "=,");
		bool has_key = list[key_bytes] == '=';
		bool is_name = has_key ? g_str_has_prefix(list, "guest=") : first;
		char *value;

		if (has_key)
			list += key_bytes + 1;
		value = take_value(&list);
		g_free(is_name ? *name : value);
		if (is_name)
			*name = value;
	}
}

char *guest_name(const char *const *arguments)
{
	char *name = NULL;

	for (; *arguments; arguments++)
		if (is_option(arguments[0], "name") && arguments[1])
			read_name_list(*++arguments, &name);
	if (name && !*name)
		g_clear_pointer(&name, g_free);
	return name;
}

unsigned int guest_vmid(const char *const *arguments)
{
	guint64 vmid;

	for (; *arguments; arguments++)
		if (is_option(arguments[0], "id") && arguments[1] &&
		    g_ascii_string_to_unsigned(arguments[1], 10, 1, G_MAXINT, &vmid, NULL))
			return vmid;
	return 0;
}

char *guest_folder_name(const char *name)
{
	bool is_hidden = name[0] == '.';
	g_autofree char *rest = g_uri_escape_string(name + is_hidden, NULL, FALSE);
	g_autofree char *escaped = g_strconcat(is_hidden ? "%2E" : "", rest, NULL);
	g_autofree char *digest = NULL;

	if (strlen(escaped) <= MAX_ESCAPED_BYTES)
		return g_steal_pointer(&escaped);
	digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
	return g_strdup_printf("%.*s+%s", MAX_ESCAPED_BYTES, escaped, digest);
}
