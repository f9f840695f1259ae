// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "command.h"
#include "parts.h"

#define SHORT_ID_LENGTH 12
#define FULL_ID_LENGTH 64

static char *by_name(const struct process_row *row)
{
	return g_strdup(row->name);
}

static char *by_cgroup(const struct process_row *row)
{
	return g_strdup(row->cgroup);
}

static char *by_unit(const struct process_row *row)
{
	return g_strdup(row->unit);
}

static char *by_pod(const struct process_row *row)
{
	if (!*row->pod_name)
		return g_strdup(row->pod_uid);
	return g_strconcat(row->pod_namespace, "/", row->pod_name, NULL);
}

/* By name, so that a redeployed container continues its row. */
static char *by_container(const struct process_row *row)
{
	if (*row->container_name && *row->pod_name)
		return g_strjoin("/", row->pod_namespace, row->pod_name, row->container_name, NULL);
	if (*row->container_name)
		return g_strdup(row->container_name);
	if (strspn(row->container, "0123456789abcdef") == FULL_ID_LENGTH)
		return g_strndup(row->container, SHORT_ID_LENGTH);
	return g_strdup(row->container);
}

static const struct page_grouping groupings[] = {
	{ "name", "Program", "Other programs", by_name },
	{ "unit", "Unit", "Other units", by_unit },
	{ "container", "Container", "Other containers", by_container },
	{ "pod", "Pod", "Other pods", by_pod },
	{ "cgroup", "Cgroup", "Other cgroups", by_cgroup },
};

const struct page_grouping *page_require_grouping(const char *option)
{
	if (!option || !g_ascii_strcasecmp(option, "program"))
		return groupings;
	for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++)
		if (!g_ascii_strcasecmp(option, groupings[i].option))
			return &groupings[i];
	usage_error("unknown --by '%s'; choose from " PAGE_GROUPING_CHOICES, option);
}

bool page_grouping_needs_cgroups(const struct page_grouping *grouping)
{
	return grouping->name_of != by_name;
}

char *page_group_of(const struct page_grouping *grouping, const struct process_row *row)
{
	char *name = grouping->name_of(row);

	if (*name || !page_grouping_needs_cgroups(grouping))
		return name;
	g_free(name);
	return g_strdup(*row->cgroup ? "(none)" : "(unknown)");
}
