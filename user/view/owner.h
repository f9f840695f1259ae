/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unit or container that a cgroup belongs to, told from its path alone. */
#ifndef GERYON_VIEW_OWNER_H
#define GERYON_VIEW_OWNER_H

struct owner {
	const char *kind; /* such as "unit" or "docker"; "cgroup" if the path is not recognised */
	char *name; /* for people: unescaped or shortened, so two owners may share one */
	char *cgroup; /* the top of its subtree, which identifies it */
	char *container; /* the full id, or NULL */
	char *pod; /* a Kubernetes pod's UID, or NULL */
};

/* Every path has exactly one owner of each sort: itself, for want of a better. */
struct owner owner_unit(const char *path);
struct owner owner_container(const char *path);
struct owner owner_cgroup(const char *path);
void owner_clear(struct owner *owner);

#endif /* GERYON_VIEW_OWNER_H */
