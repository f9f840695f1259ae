/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_BASE_CLIENT_H
#define GERYON_BASE_CLIENT_H

#include <linux/types.h>

struct net;

/* A netlink socket. What it has started ends when it closes. */
struct client {
	const struct net *net; /* compared, never followed */
	u32 portid;
};

static inline bool clients_match(const struct client *a, const struct client *b)
{
	return a->net == b->net && a->portid == b->portid;
}

#endif
