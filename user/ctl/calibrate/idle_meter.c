// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each of n readings adds some idle time t and its energy e. The power is p = sum(e) / sum(t),
 * and its variance is n / (n - 1) x sum((e - p t)^2) / sum(t)^2.
 */
#include <math.h>

#include "calibrate.h"

#define MIN_READINGS 4

/* One book's readings. */
struct series {
	uint64_t package;
	uint64_t die;
	enum geryon_domain domain;
	bool broken;
	uint64_t first_settled_ns, first_idle_ns, first_idle_uj;
	uint64_t settled_ns, idle_ns, idle_uj;
	unsigned int readings;
	double sum_ee, sum_et, sum_tt; /* in millijoules and seconds */
};

struct idle_meter {
	GArray *series;
};

static bool is_working(const struct geryon_book *book)
{
	return book->state == GERYON_DOMAIN_STATE_LIVE && book->domain < GERYON_NR_DOMAINS;
}

struct idle_meter *idle_meter_new(struct geryon_book **books)
{
	struct idle_meter *meter = g_new(struct idle_meter, 1);

	meter->series = g_array_new(FALSE, FALSE, sizeof(struct series));
	for (; *books; books++) {
		const struct geryon_book *book = *books;
		struct series series = {
			.package = book->package,
			.die = book->die,
			.domain = book->domain,
			.broken = !is_working(book),
		};

		series.settled_ns = series.first_settled_ns = book->settled_ns;
		series.idle_ns = series.first_idle_ns = or_zero(book->idle_ns);
		series.idle_uj = series.first_idle_uj = or_zero(book->idle_uj);
		g_array_append_val(meter->series, series);
	}
	return meter;
}

void idle_meter_free(struct idle_meter *meter)
{
	g_array_unref(meter->series);
	g_free(meter);
}

static const struct geryon_book *find_book(const struct series *series, struct geryon_book **books)
{
	for (; *books; books++)
		if ((*books)->package == series->package && (*books)->die == series->die &&
		    (*books)->domain == series->domain)
			break;
	return *books;
}

static void add_reading(struct series *series, const struct geryon_book *book)
{
	double energy_mj, idle_s;

	/* The figures go back if the module is loaded anew. */
	if (!book || !is_working(book) || book->total_uj == GERYON_UNKNOWN ||
	    or_zero(book->idle_ns) < series->idle_ns || or_zero(book->idle_uj) < series->idle_uj) {
		series->broken = true;
		return;
	}
	energy_mj = (double)(or_zero(book->idle_uj) - series->idle_uj) / 1e3;
	idle_s = (double)(or_zero(book->idle_ns) - series->idle_ns) / 1e9;
	series->readings += idle_s > 0;
	series->sum_ee += energy_mj * energy_mj;
	series->sum_et += energy_mj * idle_s;
	series->sum_tt += idle_s * idle_s;
	series->settled_ns = book->settled_ns;
	series->idle_ns = or_zero(book->idle_ns);
	series->idle_uj = or_zero(book->idle_uj);
}

void idle_meter_add(struct idle_meter *meter, struct geryon_book **books)
{
	for (unsigned int i = 0; i < meter->series->len; i++) {
		struct series *series = &g_array_index(meter->series, struct series, i);

		add_reading(series, find_book(series, books));
	}
}

static void add_die(struct idle_level *level, const struct series *die)
{
	uint64_t idle_ns = die->idle_ns - die->first_idle_ns;
	double idle_s = (double)idle_ns / 1e9, count = die->readings;
	double power_mw, residue;

	if (idle_ns < level->idle_ns) {
		level->idle_ns = idle_ns;
		level->elapsed_ns = die->settled_ns - die->first_settled_ns;
	}
	if (!level->idle_ns) {
		level->static_mw = level->error_mw = GERYON_UNKNOWN;
		return;
	}
	power_mw = (double)(die->idle_uj - die->first_idle_uj) / 1e3 / idle_s;
	level->static_mw += llround(power_mw);

	residue = die->sum_ee - 2 * power_mw * die->sum_et + power_mw * power_mw * die->sum_tt;
	if (die->readings < MIN_READINGS)
		level->error_mw = GERYON_UNKNOWN;
	else if (level->error_mw != GERYON_UNKNOWN)
		level->error_mw += llround(sqrt(fmax(residue, 0) * count / (count - 1)) / idle_s);
}

/* Returns false unless series @index is its package's first die, and all the dies work. */
static bool sum_dies(const GArray *all, unsigned int index, struct idle_level *level)
{
	const struct series *first = &g_array_index(all, struct series, index);

	*level = (struct idle_level){
		.package = first->package,
		.domain = first->domain,
		.idle_ns = UINT64_MAX,
	};
	for (unsigned int i = 0; i < all->len; i++) {
		const struct series *die = &g_array_index(all, struct series, i);

		if (die->package != first->package || die->domain != first->domain)
			continue;
		if (i < index || die->broken)
			return false;
		add_die(level, die);
	}
	return true;
}

GArray *idle_meter_levels(const struct idle_meter *meter)
{
	GArray *levels = g_array_new(FALSE, FALSE, sizeof(struct idle_level));
	struct idle_level level;

	for (unsigned int i = 0; i < meter->series->len; i++)
		if (sum_dies(meter->series, i, &level))
			g_array_append_val(levels, level);
	return levels;
}
