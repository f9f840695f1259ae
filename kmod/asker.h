/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ASKER_H
#define GERYON_ASKER_H

#include <linux/types.h>

struct net;

/* A netlink socket. What it has started ends when it closes. */
struct asker {
	const struct net *net; /* compared, never followed */
	u32 portid;
};

static inline bool askers_match(const struct asker *a, const struct asker *b)
{
	return a->net == b->net && a->portid == b->portid;
}

#endif
