// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Mounts would mislead in a sandbox, a container or a chroot. /proc/self/cgroup has a line for
 * each of the kernel's hierarchies, whoever mounted it: ID:CONTROLLERS:PATH, where a v1
 * hierarchy may have name=NAME for controllers, and v2 has ID 0 once it has been mounted.
 */
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <glib.h>

#include "cgroup_layout.h"

#define MEMBERSHIPS "/proc/self/cgroup"
#define HOW_TO_SWITCH "boot with systemd.unified_cgroup_hierarchy=1"

enum cgroup_layout cgroup_layout_parse(const char *memberships)
{
	bool has_v1 = false, has_v1_controller = false, in_v1_unit = false;
	bool has_v2 = false, in_v2_root = false;
	g_auto(GStrv) lines = g_strsplit(memberships, "\n", -1);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
		bool in_root;

		if (g_strv_length(fields) < 3)
			continue;
		in_root = !strcmp(fields[2], "/");
		if (!strcmp(fields[0], "0")) {
			has_v2 = true;
			in_v2_root = in_root;
			continue;
		}
		has_v1 = true;
		has_v1_controller |= !g_str_has_prefix(fields[1], "name=");
		in_v1_unit |= !strcmp(fields[1], "name=systemd") && !in_root;
	}
	if (!has_v2)
		return has_v1 ? CGROUP_LAYOUT_V1 : CGROUP_LAYOUT_V2;
	/* A v2 host gains a bare name=systemd from any container with an old systemd in it. */
	if (!has_v1_controller)
		return CGROUP_LAYOUT_V2;
	/* Anything may have mounted v2, as BPF tools do. What counts is whether systemd uses it. */
	return in_v1_unit && in_v2_root ? CGROUP_LAYOUT_V1 : CGROUP_LAYOUT_HYBRID;
}

enum cgroup_layout cgroup_layout_read(void)
{
	g_autofree char *memberships = NULL;

	if (!g_file_get_contents(MEMBERSHIPS, &memberships, NULL, NULL))
		return CGROUP_LAYOUT_UNKNOWN;
	return cgroup_layout_parse(memberships);
}

static const struct {
	const char *name;
	const char *problem;
} layouts[] = {
	[CGROUP_LAYOUT_UNKNOWN] = {
		.problem = "cannot read " MEMBERSHIPS " to see that this host has cgroup v2, "
			   "without which all energy is billed to /; mount /proc",
	},
	[CGROUP_LAYOUT_V2] = { .name = "v2" },
	[CGROUP_LAYOUT_HYBRID] = {
		.name = "hybrid",
		.problem = "a container, VM or job that has only v1 cgroups is not seen, and is "
			   "billed to whatever started it: this host mixes cgroup v1 and v2; "
			   "to see all, " HOW_TO_SWITCH,
	},
	[CGROUP_LAYOUT_V1] = {
		.name = "v1",
		.problem = "energy by cgroup, unit, container or VM needs cgroup v2, "
			   "and this host uses only v1; " HOW_TO_SWITCH,
	},
};

const char *cgroup_layout_name(enum cgroup_layout layout)
{
	return layouts[layout].name;
}

const char *cgroup_layout_problem(enum cgroup_layout layout)
{
	return layouts[layout].problem;
}

void cgroup_layout_require(void)
{
	enum cgroup_layout layout = cgroup_layout_read();

	if (layout == CGROUP_LAYOUT_V1)
		errx(EXIT_FAILURE, "%s", cgroup_layout_problem(layout));
	if (layout != CGROUP_LAYOUT_V2)
		warnx("%s", cgroup_layout_problem(layout));
}
