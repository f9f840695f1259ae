// SPDX-License-Identifier: GPL-2.0
/*
 * The latest windows and their rows, in two rings that exist only while a socket follows them.
 *
 * Settlement overwrites the oldest and never waits for a reader: each side holds ring_lock for
 * the copy of one record. Positions only grow, even from one pair of rings to the next, so a
 * reader can always tell that a record is gone.
 */
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#include "health.h"
#include "stream.h"

/* Over a second of the shortest windows on eight packages. */
#define KEPT_WINDOWS 4096
/* A second of the default windows, with 40 threads on every CPU in each. */
#define ROWS_PER_CPU 2048U
#define MIN_ROWS (1U << 14)
#define MAX_ROWS (1U << 19)

struct rings {
	unsigned int nr_rows; /* a power of two */
	struct stream_window windows[KEPT_WINDOWS];
	struct stream_row rows[];
};

/* Held to allocate and free as well, so that there is never a second pair. */
static DEFINE_MUTEX(lifetime_lock);
static DEFINE_SPINLOCK(ring_lock);
static struct rings *rings; /* both locks to change */

/* ring_lock */
static struct asker followers[GERYON_MAX_FOLLOWERS]; /* a free place has no net */
static unsigned int nr_followers;
static u64 first_sequence, next_sequence = 1; /* the first in these rings, and the next to open */
static u64 closed_sequence; /* the latest */
static u64 first_row, next_row;

static u64 oldest_row(void)
{
	return max(first_row, surplus(next_row, rings->nr_rows));
}

bool stream_open_window(struct stream_window *window)
{
	/* This is all that the stream costs while nobody follows it. */
	if (likely(!READ_ONCE(rings)))
		return false;
	spin_lock(&ring_lock);
	*window = (struct stream_window){ .sequence = next_sequence++, .first_row = next_row };
	spin_unlock(&ring_lock);
	return true;
}

void stream_add_row(struct stream_window *window, const struct stream_row *row)
{
	spin_lock(&ring_lock);
	if (rings)
		rings->rows[next_row & (rings->nr_rows - 1)] = *row;
	next_row++;
	spin_unlock(&ring_lock);
	window->nr_rows++;
}

void stream_close_window(const struct stream_window *window)
{
	spin_lock(&ring_lock);
	if (rings)
		rings->windows[window->sequence % KEPT_WINDOWS] = *window;
	closed_sequence = window->sequence;
	spin_unlock(&ring_lock);
}

bool stream_copy_window(u64 sequence, struct stream_window *window)
{
	bool kept = false;

	spin_lock(&ring_lock);
	if (rings) {
		*window = rings->windows[sequence % KEPT_WINDOWS];
		kept = window->sequence == sequence &&
		       (!window->nr_rows || window->first_row >= oldest_row());
	}
	spin_unlock(&ring_lock);
	return kept;
}

bool stream_copy_row(u64 position, struct stream_row *row)
{
	bool kept;

	spin_lock(&ring_lock);
	kept = rings && position >= oldest_row();
	if (kept)
		*row = rings->rows[position & (rings->nr_rows - 1)];
	spin_unlock(&ring_lock);
	return kept;
}

static struct asker *find_follower(const struct asker *wanted)
{
	unsigned int i;

	lockdep_assert_held(&ring_lock);
	for (i = 0; i < ARRAY_SIZE(followers); i++) {
		if (askers_match(&followers[i], wanted))
			return &followers[i];
	}
	return NULL;
}

bool stream_span(const struct asker *follower, u64 *oldest, u64 *end)
{
	bool follows;

	spin_lock(&ring_lock);
	follows = find_follower(follower);
	*end = max(closed_sequence + 1, first_sequence);
	*oldest = max(first_sequence, surplus(*end, KEPT_WINDOWS));
	spin_unlock(&ring_lock);
	return follows;
}

static s64 bytes_of_rings(unsigned int nr_rows)
{
	return sizeof(struct rings) + nr_rows * sizeof(struct stream_row);
}

static int make_rings(void)
{
	unsigned int nr_rows =
		roundup_pow_of_two(clamp(num_online_cpus() * ROWS_PER_CPU, MIN_ROWS, MAX_ROWS));
	struct rings *made = kvzalloc(bytes_of_rings(nr_rows), GFP_KERNEL | __GFP_NOWARN);

	if (!made)
		return -ENOMEM;
	made->nr_rows = nr_rows;
	health_add(HEALTH_TABLE_BYTES, bytes_of_rings(nr_rows));
	spin_lock(&ring_lock);
	first_sequence = next_sequence;
	first_row = next_row;
	WRITE_ONCE(rings, made);
	spin_unlock(&ring_lock);
	return 0;
}

static void free_unfollowed_rings(void)
{
	struct rings *unfollowed = NULL;

	mutex_lock(&lifetime_lock);
	spin_lock(&ring_lock);
	if (!nr_followers) {
		unfollowed = rings;
		WRITE_ONCE(rings, NULL);
	}
	spin_unlock(&ring_lock);
	if (unfollowed)
		health_add(HEALTH_TABLE_BYTES, -bytes_of_rings(unfollowed->nr_rows));
	kvfree(unfollowed);
	mutex_unlock(&lifetime_lock);
}

static int add_follower(const struct asker *follower, u64 *sequence)
{
	struct asker *place;

	spin_lock(&ring_lock);
	place = find_follower(follower) ?: find_follower(&(struct asker){ 0 });
	if (place && !place->net) {
		*place = *follower;
		nr_followers++;
	}
	*sequence = next_sequence;
	spin_unlock(&ring_lock);
	return place ? 0 : -ENOSPC;
}

int stream_follow(const struct asker *follower, u64 *sequence)
{
	int error;

	mutex_lock(&lifetime_lock);
	error = (rings ? 0 : make_rings()) ?: add_follower(follower, sequence);
	mutex_unlock(&lifetime_lock);
	return error;
}

bool stream_leave(const struct asker *follower)
{
	struct asker *place;

	spin_lock(&ring_lock);
	place = find_follower(follower);
	if (place) {
		*place = (struct asker){ 0 };
		nr_followers--;
	}
	spin_unlock(&ring_lock);
	if (place)
		free_unfollowed_rings();
	return place;
}

void stream_exit(void)
{
	kvfree(rings);
}
