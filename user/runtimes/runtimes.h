/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What container runtimes and the kubelet have on disk; Documentation/names.md lists the files. */
#ifndef GERYON_RUNTIMES_H
#define GERYON_RUNTIMES_H

#include <stdbool.h>
#include <sys/types.h>

#include <jansson.h>

/* Any member may be NULL, and all are owned. Texts are UTF-8, and may hold control characters. */
struct container_facts {
	char *name; /* as its user knows it: "web"; in a pod, the container's name within the pod */
	char *image;
	char *pod_uid; /* as the cgroup path has it, with dashes */
	char *pod_name;
	char *pod_namespace;
	json_t *labels; /* an object of strings; a Kubernetes container's include its pod's */
};

/* Remembers parsed files and directory listings, so it should last for one pass only. */
struct runtimes;

/* @root is "/" but in tests. */
struct runtimes *runtimes_new(const char *root);
void runtimes_free(struct runtimes *runtimes);

/*
 * @id is the full id, or NULL for a pod's own cgroup; @pod_uid may be NULL; @cgroup is the top of
 * its subtree. Overwrites @facts, and returns whether anything was found.
 */
bool runtimes_find(struct runtimes *runtimes, const char *id, const char *pod_uid,
		   const char *cgroup, struct container_facts *facts);
void container_facts_clear(struct container_facts *facts);

/* Whose slice @cgroup is in, and who may have made up its name and its facts; otherwise root. */
uid_t user_of_cgroup(const char *cgroup);

#endif /* GERYON_RUNTIMES_H */
