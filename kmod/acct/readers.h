/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_READERS_H
#define GERYON_ACCT_READERS_H

#include <linux/types.h>

#include "../uapi/geryon.h"
#include "base/client.h"

/* A socket has had every row of @grouping as it stood at @read_at, in jiffies. */
void gy_readers_note(enum geryon_grouping grouping, const struct client *client,
		     unsigned long read_at);
/* Gives the time up to which all its readers have had it, or false if it has none. */
bool gy_readers_slowest(enum geryon_grouping grouping, unsigned long *read_at);
void gy_readers_forget(const struct client *client);

#endif
