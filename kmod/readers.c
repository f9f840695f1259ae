// SPDX-License-Identifier: GPL-2.0
/* Who follows a table of totals, and how far they have read, so that rows can wait for them. */
#include <linux/jiffies.h>
#include <linux/spinlock.h>

#include "readers.h"
#include "totals.h"

#define MAX_READERS 32
/* A socket that asked once and stayed open is following nothing. */
#define PATIENCE (3600 * HZ)

struct reader {
	struct asker asker; /* a free place has no net */
	unsigned long read_at;
};

/* Not ledger_lock: every generic-netlink socket on the machine takes this as it closes. */
static DEFINE_SPINLOCK(readers_lock);
static struct reader readers[NR_GROUPINGS][MAX_READERS];

#define for_each_place(reader, grouping) \
	for (reader = readers[grouping]; reader != readers[grouping] + MAX_READERS; reader++)

static bool is_following(const struct reader *reader)
{
	return reader->asker.net && time_is_after_jiffies(reader->read_at + PATIENCE);
}

void readers_note(enum geryon_grouping grouping, const struct asker *asker, unsigned long read_at)
{
	struct reader *reader, *place = NULL;

	spin_lock(&readers_lock);
	for_each_place(reader, grouping)
	{
		if (askers_match(&reader->asker, asker) || (!place && !is_following(reader)))
			place = reader;
	}
	if (place)
		*place = (struct reader){ *asker, read_at };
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

void readers_forget(const struct asker *asker)
{
	struct reader *reader;
	unsigned int grouping;

	spin_lock(&readers_lock);
	for (grouping = 0; grouping < NR_GROUPINGS; grouping++) {
		for_each_place(reader, grouping)
		{
			if (askers_match(&reader->asker, asker))
				*reader = (struct reader){ 0 };
		}
	}
	spin_unlock(&readers_lock);
}
