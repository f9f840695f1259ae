/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_READERS_H
#define GERYON_READERS_H

#include <linux/types.h>

#include "../uapi/geryon.h"
#include "asker.h"

/* A socket has had every row of @grouping as it stood at @read_at, in jiffies. */
void readers_note(enum geryon_grouping grouping, const struct asker *asker, unsigned long read_at);
/* Gives the time up to which all its readers have had it, or false if it has none. */
bool readers_slowest(enum geryon_grouping grouping, unsigned long *read_at);
void readers_forget(const struct asker *asker);

#endif
