// SPDX-License-Identifier: GPL-2.0-or-later
/* What 'geryonctl bill' is given: tariffs, and times as people type them. */
#include "../../user/bill/bill.h"
#include "fuzz.h"

#define MARCH_28_2025_MS INT64_C(1743120000000)

static bool read_rate_file(struct input input)
{
	const struct span week = { MARCH_28_2025_MS, MARCH_28_2025_MS + 7 * DAY_MS };
	struct rates rates;

	rates_init(&rates, RATE_PRICE, scratch_write("prices.csv", input), NULL, week);
	for (unsigned int i = 0; i < rates.all->len; i++) {
		const struct rate *rate = &g_array_index(rates.all, struct rate, i);

		g_assert(span_length_ms(rate->span));
		g_assert(!i || rate[-1].span.to_ms <= rate->span.from_ms);
	}
	rates_mean(&rates, week);
	rates_clear(&rates);
	return true;
}

static bool read_moment(struct input input)
{
	g_autofree char *text = text_of(input);
	int64_t time_ms = require_moment_ms("--from", text, MARCH_28_2025_MS);
	g_autofree char *shown = format_moment(time_ms);

	g_assert(shown);
	for (enum step step = 0; step < STEP_NONE; step++)
		g_assert(step_around(step, time_ms).to_ms > time_ms);
	return true;
}

const struct target bill_targets[] = {
	{ "rate_file", read_rate_file, 500 },
	{ "moment", read_moment, 500 },
	{ 0 },
};
