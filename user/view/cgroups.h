/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a cgroup's path tells, and whether this host's paths can be trusted. */
#ifndef GERYON_VIEW_CGROUPS_H
#define GERYON_VIEW_CGROUPS_H

#include <stdbool.h>

/* The unit or container that a cgroup belongs to, told from its path alone. */

struct owner {
	const char *kind; /* such as "unit" or "docker"; "cgroup" if the path is not recognised */
	char *name; /* for people: unescaped or shortened, so two owners may share one */
	char *cgroup; /* the top of its subtree, which identifies it */
	char *container; /* the full id (LXC's is its name), which its monitor shares; or NULL */
	char *pod; /* a Kubernetes pod's UID, or NULL */
};

/* Every path has exactly one owner of each sort: itself, for want of a better. */
struct owner owner_unit(const char *path);
struct owner owner_container(const char *path);
struct owner owner_cgroup(const char *path);
/* Its cgroup is NULL if @path is in no pod. */
struct owner owner_pod(const char *path);
bool owner_is_known(const struct owner *owner);
/* What its names are kept under: a container's id, a pod's UID, or NULL. */
const char *owner_id(const struct owner *owner);
/* Slurm's or PBS's. */
bool owner_is_job(const struct owner *owner);
void owner_clear(struct owner *owner);

/* Whether this host keeps its services in cgroup v2, the only hierarchy that the module follows. */

#define CGROUP_ROOT "/sys/fs/cgroup"

enum cgroup_layout {
	CGROUP_LAYOUT_UNKNOWN, /* there is no /proc */
	CGROUP_LAYOUT_V2, /* also if nothing is mounted: every task really is in "/" */
	CGROUP_LAYOUT_HYBRID, /* a group that is only in v1 is not seen */
	CGROUP_LAYOUT_V1, /* all is billed to "/", so any figure by cgroup is wrong */
};

enum cgroup_layout cgroup_layout_read(void);
/* @memberships is what /proc/self/cgroup holds. */
enum cgroup_layout cgroup_layout_parse(const char *memberships);

/* "v2", "hybrid" or "v1"; NULL if unknown. */
const char *cgroup_layout_name(enum cgroup_layout layout);
/* What is not seen and what to do about it; NULL for v2. */
const char *cgroup_layout_problem(enum cgroup_layout layout);

/* For whatever shows figures by cgroup: exits under v1, and warns of any lesser problem. */
void cgroup_layout_require(void);

#endif /* GERYON_VIEW_CGROUPS_H */
