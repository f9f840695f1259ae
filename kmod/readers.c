// SPDX-License-Identifier: GPL-2.0
/* Who follows a table of totals, and how far they have read, so that rows can wait for them. */
#include <linux/jiffies.h>
#include <linux/netlink.h>
#include <linux/notifier.h>
#include <linux/spinlock.h>

#include "readers.h"
#include "totals.h"

#define MAX_READERS 32
/* A socket that asked once and stayed open is following nothing. */
#define PATIENCE (3600 * HZ)

struct reader {
	const struct net *net; /* compared, never followed; NULL if the place is free */
	u32 portid;
	unsigned long read_at;
};

/* Not ledger_lock: every generic-netlink socket on the machine takes this as it closes. */
static DEFINE_SPINLOCK(readers_lock);
static struct reader readers[NR_GROUPINGS][MAX_READERS];

#define for_each_place(reader, grouping) \
	for (reader = readers[grouping]; reader != readers[grouping] + MAX_READERS; reader++)

static bool is_following(const struct reader *reader)
{
	return reader->net && time_is_after_jiffies(reader->read_at + PATIENCE);
}

void readers_note(enum geryon_grouping grouping, const struct net *net, u32 portid,
		  unsigned long read_at)
{
	struct reader *reader, *place = NULL;

	spin_lock(&readers_lock);
	for_each_place(reader, grouping)
	{
		if ((reader->net == net && reader->portid == portid) ||
		    (!place && !is_following(reader)))
			place = reader;
	}
	if (place)
		*place = (struct reader){ net, portid, read_at };
	spin_unlock(&readers_lock);
}

bool readers_slowest(enum geryon_grouping grouping, unsigned long *read_at)
{
	const struct reader *reader;
	bool found = false;

	spin_lock(&readers_lock);
	for_each_place(reader, grouping)
	{
		if (!is_following(reader))
			continue;
		if (!found || time_before(reader->read_at, *read_at))
			*read_at = reader->read_at;
		found = true;
	}
	spin_unlock(&readers_lock);
	return found;
}

static int on_socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct reader *reader;
	unsigned int grouping;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	spin_lock(&readers_lock);
	for (grouping = 0; grouping < NR_GROUPINGS; grouping++) {
		for_each_place(reader, grouping)
		{
			if (reader->net == socket->net && reader->portid == socket->portid)
				*reader = (struct reader){ 0 };
		}
	}
	spin_unlock(&readers_lock);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = { .notifier_call = on_socket_event };

int readers_init(void)
{
	return netlink_register_notifier(&socket_notifier);
}

void readers_exit(void)
{
	netlink_unregister_notifier(&socket_notifier);
}
