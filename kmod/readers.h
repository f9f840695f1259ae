/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_READERS_H
#define GERYON_READERS_H

#include <linux/types.h>

#include "../uapi/geryon.h"

struct net;

int readers_init(void);
void readers_exit(void);

/* A socket has had every row of @grouping as it stood at @read_at, in jiffies. */
void readers_note(enum geryon_grouping grouping, const struct net *net, u32 portid,
		  unsigned long read_at);
/* Gives the time up to which all its readers have had it, or false if it has none. */
bool readers_slowest(enum geryon_grouping grouping, unsigned long *read_at);

#endif
