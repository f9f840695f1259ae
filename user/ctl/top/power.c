// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "quantity.h"
#include "top.h"

#define MAX_HISTORY 1024

/* Microwatts from microjoules, or millionths of a CPU from microseconds. */
static uint64_t growth_per_second(uint64_t before, uint64_t now, int64_t interval_us)
{
	if (now == GERYON_UNKNOWN || before > now || interval_us <= 0)
		return GERYON_UNKNOWN;
	return llround((double)(now - before) * G_USEC_PER_SEC / (double)interval_us);
}

void machine_power_init(struct machine_power *power)
{
	for (enum account account = 0; account < NR_ACCOUNTS; account++)
		power->energy_uj[account] = power->power_uw[account] = GERYON_UNKNOWN;
	power->settled_ns = 0;
	power->history_uw = g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

void machine_power_clear(struct machine_power *power)
{
	g_array_unref(power->history_uw);
}

static uint64_t sum_uj(struct geryon_book **books, unsigned int domains, enum account account)
{
	uint64_t sum = GERYON_UNKNOWN;

	for (; *books; books++) {
		const struct geryon_book *book = *books;
		const uint64_t accounts_uj[NR_ACCOUNTS] = {
			book->total_uj,	     book->static_uj,	    book->tasks_uj,
			book->interrupts_uj, book->unattributed_uj,
		};

		if (book_is_among(book, domains) && accounts_uj[account] != GERYON_UNKNOWN)
			sum = or_zero(sum) + accounts_uj[account];
	}
	return sum;
}

static void enter(struct machine_power *power, const uint64_t *now_uj, int64_t interval_us)
{
	for (enum account account = 0; account < NR_ACCOUNTS; account++) {
		power->power_uw[account] =
			growth_per_second(power->energy_uj[account], now_uj[account], interval_us);
		power->energy_uj[account] = now_uj[account];
	}
	if (power->power_uw[ACCOUNT_TOTAL] == GERYON_UNKNOWN)
		return;
	if (power->history_uw->len == MAX_HISTORY)
		g_array_remove_index(power->history_uw, 0);
	g_array_append_val(power->history_uw, power->power_uw[ACCOUNT_TOTAL]);
}

void machine_power_update(struct machine_power *power, struct geryon_book **books,
			  unsigned int domains, int64_t interval_us)
{
	uint64_t now_uj[NR_ACCOUNTS];

	for (enum account account = 0; account < NR_ACCOUNTS; account++)
		now_uj[account] = sum_uj(books, domains, account);
	enter(power, now_uj, interval_us);
}

void machine_power_update_external(struct machine_power *power,
				   const struct geryon_external *external)
{
	if (!external) {
		machine_power_clear(power);
		machine_power_init(power);
	} else if (external->settled_ns != power->settled_ns) {
		const uint64_t now_uj[NR_ACCOUNTS] = {
			external->total_uj, external->static_uj,       external->tasks_uj,
			GERYON_UNKNOWN,	    external->unattributed_uj,
		};

		enter(power, now_uj,
		      (int64_t)((external->settled_ns - power->settled_ns) / NS_PER_US));
		power->settled_ns = external->settled_ns;
	}
}

void machine_power_update_gpus(struct machine_power *power, const struct gpu_books *books)
{
	uint64_t now_uj[NR_ACCOUNTS] = { [ACCOUNT_INTERRUPTS] = GERYON_UNKNOWN };

	if (!books) {
		machine_power_update_external(power, NULL);
		return;
	}
	if (books->read_ns == power->settled_ns)
		return;
	for (unsigned int i = 0; i < books->devices->len; i++) {
		const uint64_t *accounts_uj = gpu_books_device(books, i)->accounts_uj;

		now_uj[ACCOUNT_TOTAL] += accounts_uj[GPU_TOTAL];
		now_uj[ACCOUNT_STATIC] += accounts_uj[GPU_IDLE];
		now_uj[ACCOUNT_TASKS] += accounts_uj[GPU_PROCESSES];
		now_uj[ACCOUNT_UNATTRIBUTED] += accounts_uj[GPU_UNATTRIBUTED];
	}
	enter(power, now_uj, (int64_t)((books->read_ns - power->settled_ns) / NS_PER_US));
	power->settled_ns = books->read_ns;
}
