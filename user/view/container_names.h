/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of containers and pods, remembered for the whole process. For one thread only. */
#ifndef GERYON_VIEW_CONTAINER_NAMES_H
#define GERYON_VIEW_CONTAINER_NAMES_H

#include "cgroups.h"
#include "runtimes.h"

/* @owner is from owner_container(). NULL if nothing is known; otherwise good until the next call. */
const struct container_facts *container_facts_of(const struct owner *owner);

/* Forgets all, and looks below @root from now on. It must last, and is "/" but in tests. */
void container_names_reset(const char *root);

#endif /* GERYON_VIEW_CONTAINER_NAMES_H */
