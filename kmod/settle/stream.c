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

#include "acct/threads.h"
#include "base/health.h"
#include "base/ledger.h"
#include "settle/gather.h"
#include "settle/stream.h"
#include "window/package.h"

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
static struct client followers[GERYON_MAX_FOLLOWERS]; /* a free place has no net */
static unsigned int nr_followers;
static u64 first_sequence, next_sequence = 1; /* the first in these rings, and the next to open */
static u64 closed_sequence; /* the latest */
static u64 first_row, next_row;

static u64 oldest_row(void)
{
	return max(first_row, surplus(next_row, rings->nr_rows));
}

static void add_row(const struct task_sample *sample, const struct gathered_task *task)
{
	const struct thread *thread = task->thread;
	struct stream_row row = {
		.kind = sample->kind,
		.on_efficiency_core = sample->core_kind == CORE_EFFICIENCY,
		.cpu_ns = sample->cpu_ns,
		.own_ns = sample->own_ns,
		/* The siblings' clocks can disagree. */
		.shared_ns = min(sample->shared_ns, sample->cpu_ns),
		.counted_ns = sample->counted_ns,
		.counts = sample->counts,
		.core_uj = sample->core_uj,
	};
	unsigned int i;

	for (i = 0; i < gy_nr_domains; i++)
		row.energy_uj[i] = sample->shares[i].energy_uj;
	if (thread) {
		const struct total *name = total_of_name(task->owner.name_id);

		row.thread_id = thread->id;
		row.tid = READ_ONCE(thread->tid);
		row.cgroup_id = task->owner.cgroup_id;
		strscpy(row.name,
			name->id == OTHER_TOTAL_ID ? thread->process->name.text : name->name,
			sizeof(row.name));
	}
	spin_lock(&ring_lock);
	if (rings)
		rings->rows[next_row & (rings->nr_rows - 1)] = row;
	next_row++;
	spin_unlock(&ring_lock);
}

static void add_energy(struct stream_window *record, const struct window *window,
		       const struct window_energy *energy)
{
	unsigned int i = energy->domain_index;
	const struct books *books = &record->package->books[i];
	u64 level_uw = books->static_power.level_uw;

	if (gy_package_has_domain(record->package, i) && books->total_uj)
		record->known_domains |= BIT(i);
	record->domains[i] = (struct stream_energy){
		/* A feed's late energy was drawn in earlier windows. */
		.total_uj = books_entry_total_uj(&energy->entry) - window->late_uj,
		.idle_uj = source_is_modelled() ? energy_uj_of(level_uw, window->idle.duration_ns) :
						  window->idle.energy_uj[i],
		.static_uw = level_uw,
		.static_method = books->static_power.method,
		.partial = (window->idle.partial_domains | window->busy.partial_domains) & BIT(i),
	};
}

void gy_stream_add_window(const struct package *package, const struct window *window,
			  const struct gathered *gathered, const struct window_energy *energies)
{
	const struct activity *activity = &gathered->activity;
	struct stream_window record;
	unsigned int i;

	lockdep_assert_held(&gy_ledger_lock);
	if (likely(!READ_ONCE(rings)))
		return;
	record = (struct stream_window){
		.nr_rows = activity->nr_samples,
		.package = package,
		.cpus = window->online_cpus,
		.nominal_khz = activity->nominal_khz,
		.temperature_mc = window->temperature_mc,
		.end_ns = window->end_ns,
		.duration_ns = window->idle.duration_ns + window->busy.duration_ns,
		.idle_ns = window->idle.duration_ns,
		.asleep_ns = scale(window->busy.duration_ns, activity->asleep, ONE),
	};
	for (i = 0; i < gy_nr_domains; i++)
		add_energy(&record, window, &energies[i]);

	spin_lock(&ring_lock);
	record.sequence = next_sequence++;
	record.first_row = next_row;
	spin_unlock(&ring_lock);
	for (i = 0; i < activity->nr_samples; i++) {
		add_row(&activity->samples[i], &gathered->tasks[i]);
		cond_resched();
	}
	spin_lock(&ring_lock);
	if (rings)
		rings->windows[record.sequence % KEPT_WINDOWS] = record;
	closed_sequence = record.sequence;
	spin_unlock(&ring_lock);
}

bool gy_stream_copy_window(u64 sequence, struct stream_window *window)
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

bool gy_stream_copy_row(u64 position, struct stream_row *row)
{
	bool kept;

	spin_lock(&ring_lock);
	kept = rings && position >= oldest_row();
	if (kept)
		*row = rings->rows[position & (rings->nr_rows - 1)];
	spin_unlock(&ring_lock);
	return kept;
}

static struct client *find_follower(const struct client *wanted)
{
	unsigned int i;

	lockdep_assert_held(&ring_lock);
	for (i = 0; i < ARRAY_SIZE(followers); i++) {
		if (clients_match(&followers[i], wanted))
			return &followers[i];
	}
	return NULL;
}

bool gy_stream_span(const struct client *follower, u64 *oldest, u64 *end)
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

static int add_follower(const struct client *follower, u64 *sequence)
{
	struct client *place;

	spin_lock(&ring_lock);
	place = find_follower(follower) ?: find_follower(&(struct client){ 0 });
	if (place && !place->net) {
		*place = *follower;
		nr_followers++;
	}
	*sequence = next_sequence;
	spin_unlock(&ring_lock);
	return place ? 0 : -ENOSPC;
}

int gy_stream_follow(const struct client *follower, u64 *sequence)
{
	int error;

	mutex_lock(&lifetime_lock);
	error = (rings ? 0 : make_rings()) ?: add_follower(follower, sequence);
	mutex_unlock(&lifetime_lock);
	return error;
}

bool gy_stream_leave(const struct client *follower)
{
	struct client *place;

	spin_lock(&ring_lock);
	place = find_follower(follower);
	if (place) {
		*place = (struct client){ 0 };
		nr_followers--;
	}
	spin_unlock(&ring_lock);
	if (place)
		free_unfollowed_rings();
	return place;
}

void gy_stream_exit(void)
{
	kvfree(rings);
}
