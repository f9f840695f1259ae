// SPDX-License-Identifier: GPL-2.0
/* Who follows a table of totals, and how far they have read, so that rows can wait for them. */
#include <linux/jiffies.h>
#include <linux/spinlock.h>

#include "acct/readers.h"
#include "acct/totals.h"

#define MAX_READERS 32
/* A socket that asked once and stayed open is following nothing. */
#define PATIENCE (3600 * HZ)

struct reader {
	struct client client; /* a free place has no net */
	unsigned long read_at;
};

/* Not gy_ledger_lock: every generic-netlink socket on the machine takes this as it closes. */
static DEFINE_SPINLOCK(readers_lock);
static struct reader readers[NR_GROUPINGS][MAX_READERS];

#define for_each_place(reader, grouping) \
	for (reader = readers[grouping]; reader != readers[grouping] + MAX_READERS; reader++)

static bool is_following(const struct reader *reader)
{
	return reader->client.net && time_is_after_jiffies(reader->read_at + PATIENCE);
}

void gy_readers_note(enum geryon_grouping grouping, const struct client *client,
		     unsigned long read_at)
{
	struct reader *reader, *place = NULL;

	spin_lock(&readers_lock);
	for_each_place(reader, grouping) {
		if (clients_match(&reader->client, client) || (!place && !is_following(reader)))
			place = reader;
	}
	if (place)
		*place = (struct reader){ *client, read_at };
	spin_unlock(&readers_lock);
}

bool gy_readers_slowest(enum geryon_grouping grouping, unsigned long *read_at)
{
	const struct reader *reader;
	bool found = false;

	spin_lock(&readers_lock);
	for_each_place(reader, grouping) {
		if (!is_following(reader))
			continue;
		if (!found || time_before(reader->read_at, *read_at))
			*read_at = reader->read_at;
		found = true;
	}
	spin_unlock(&readers_lock);
	return found;
}

void gy_readers_forget(const struct client *client)
{
	struct reader *reader;
	unsigned int grouping;

	spin_lock(&readers_lock);
	for (grouping = 0; grouping < NR_GROUPINGS; grouping++) {
		for_each_place(reader, grouping) {
			if (clients_match(&reader->client, client))
				*reader = (struct reader){ 0 };
		}
	}
	spin_unlock(&readers_lock);
}
