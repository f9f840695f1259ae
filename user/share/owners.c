// SPDX-License-Identifier: GPL-2.0-or-later
#include <pwd.h>
#include <string.h>

#include "share.h"

struct range {
	char *owner; /* a name or a number */
	uint64_t first;
	uint64_t count;
	bool is_resolved;
	uid_t uid; /* the owner's */
};

struct owners {
	GArray *ranges;
};

static bool parse_id(const char *text, uint64_t *id)
{
	return g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, id, NULL);
}

/* OWNER:FIRST:COUNT */
static void add_line(struct owners *owners, char *line)
{
	g_auto(GStrv) fields = g_strsplit(g_strstrip(line), ":", 3);
	struct range range = { 0 };

	if (g_strv_length(fields) < 3 || fields[0][0] == '#' ||
	    !parse_id(fields[1], &range.first) || !parse_id(fields[2], &range.count))
		return;
	range.owner = g_strdup(fields[0]);
	g_array_append_val(owners->ranges, range);
}

struct owners *owners_parse(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	struct owners *owners = g_new(struct owners, 1);

	owners->ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
	for (char **line = lines; *line; line++)
		add_line(owners, *line);
	return owners;
}

void owners_free(struct owners *owners)
{
	if (!owners)
		return;
	for (unsigned int i = 0; i < owners->ranges->len; i++)
		g_free(g_array_index(owners->ranges, struct range, i).owner);
	g_array_unref(owners->ranges);
	g_free(owners);
}

/* A range whose owner is not known is still one user. */
static uid_t resolve(const struct range *range)
{
	const struct passwd *entry;
	uint64_t number;

	if (parse_id(range->owner, &number))
		return (uid_t)number;
	entry = getpwnam(range->owner);
	return entry ? entry->pw_uid : (uid_t)range->first;
}

uid_t owners_find(struct owners *owners, uid_t uid)
{
	for (unsigned int i = 0; i < owners->ranges->len; i++) {
		struct range *range = &g_array_index(owners->ranges, struct range, i);

		if (uid < range->first || uid - range->first >= range->count)
			continue;
		if (!range->is_resolved)
			range->uid = resolve(range);
		range->is_resolved = true;
		return range->uid;
	}
	return uid;
}
