// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turns belong to a user, so neither parallel connections nor new ones bring more of them, and
 * nobody waits for another's. A connection keeps its place while it waits, which bounds the queue.
 */
#include "share.h"

/* No user has more than this part of the places. */
#define PARTS 4

struct allowance {
	unsigned int connections;
	int64_t next_us[NR_TURNS];
};

static GMutex lock;
static GHashTable *by_user;
static unsigned int connections;

static gboolean is_as_new(void *user G_GNUC_UNUSED, void *value, void *now_us)
{
	const struct allowance *allowance = value;

	for (enum turn turn = 0; turn < NR_TURNS; turn++)
		if (allowance->next_us[turn] > *(int64_t *)now_us)
			return false;
	return !allowance->connections;
}

static struct allowance *find_or_add(uid_t user, int64_t now_us)
{
	struct allowance *allowance;

	if (!by_user)
		by_user = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_foreach_remove(by_user, is_as_new, &now_us);
	allowance = g_hash_table_lookup(by_user, GUINT_TO_POINTER(user));
	if (!allowance) {
		allowance = g_new0(struct allowance, 1);
		g_hash_table_insert(by_user, GUINT_TO_POINTER(user), allowance);
	}
	return allowance;
}

struct allowance *allowance_enter(uid_t user, unsigned int places, int64_t now_us,
				  const char **refusal)
{
	struct allowance *allowance;

	g_mutex_lock(&lock);
	allowance = find_or_add(user, now_us);
	*refusal = NULL;
	if (allowance->connections >= CLAMP(places / PARTS, 1, MAX_CONNECTIONS_PER_USER))
		*refusal = "you have too many measurements at once; wait for one to end";
	else if (connections >= places)
		*refusal = "there are too many measurements at once on this machine; try again";
	if (!*refusal) {
		allowance->connections++;
		connections++;
	}
	g_mutex_unlock(&lock);
	return *refusal ? NULL : allowance;
}

void allowance_leave(struct allowance *allowance)
{
	g_mutex_lock(&lock);
	allowance->connections--;
	connections--;
	g_mutex_unlock(&lock);
}

int64_t allowance_book(struct allowance *allowance, enum turn turn, int64_t now_us)
{
	int64_t time_us;

	g_mutex_lock(&lock);
	time_us = MAX(now_us, allowance->next_us[turn]);
	allowance->next_us[turn] =
		time_us + (turn == TURN_FOR_GREETING ? GREETING_TURN_US : TURN_US);
	g_mutex_unlock(&lock);
	return time_us;
}

uint64_t step_for_uj(uint64_t energy_uj)
{
	uint64_t step_uj = LEAST_STEP_UJ;

	while (energy_uj / step_uj >= MAX_STEPS)
		step_uj *= 2;
	return step_uj;
}

uint64_t coarsen_uj(uint64_t energy_uj, uint64_t lot)
{
	uint64_t step_uj = step_for_uj(energy_uj);

	return (energy_uj + lot % step_uj) / step_uj * step_uj;
}
