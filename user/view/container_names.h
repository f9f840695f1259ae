/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of containers and pods, remembered for the whole process. For one thread only. */
#ifndef GERYON_VIEW_CONTAINER_NAMES_H
#define GERYON_VIEW_CONTAINER_NAMES_H

#include "cgroups.h"
#include "history.h"

/* @owner is from owner_container(). NULL if nothing is known; otherwise good until the next call. */
const struct container_facts *container_facts_of(const struct owner *owner);

/* Gives @history the names that the runtimes have for @owner. Returns whether they had its own. */
bool container_names_store(struct history *history, struct runtimes *runtimes,
			   const struct owner *owner);

/* Such as "shop/web-0/nginx" or "shop/web-0"; failing that, by @id. The caller frees it. */
char *container_full_name(const struct container_facts *facts, const char *id);
char *pod_full_name(const struct container_facts *facts, const char *id);

/* Forgets all, and looks below @root from now on. It must last, and is "/" but in tests. */
void container_names_reset(const char *root);

#endif /* GERYON_VIEW_CONTAINER_NAMES_H */
