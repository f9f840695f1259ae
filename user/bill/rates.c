// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "bill.h"
#include "names.h"
#include "sheet.h"

#define MAX_DAILY_RATES 5000000

static const char *const options[NR_RATE_KINDS] = { "--price", "--carbon" };

static int by_start(const void *a, const void *b)
{
	int64_t a_ms = ((const struct rate *)a)->span.from_ms;
	int64_t b_ms = ((const struct rate *)b)->span.from_ms;

	return (a_ms > b_ms) - (a_ms < b_ms);
}

static int64_t spacing_ms(const GArray *rows, unsigned int i)
{
	return g_array_index(rows, struct rate, i + 1).span.from_ms -
	       g_array_index(rows, struct rate, i).span.from_ms;
}

/* The step of a series that keeps to one, of a day at most, for over half of its rows; or zero. */
static int64_t regular_step_ms(const GArray *rows)
{
	int64_t step_ms = LAST_TIME_MS;
	unsigned int count = 0;

	for (unsigned int i = 0; i + 1 < rows->len; i++) {
		if (spacing_ms(rows, i) && spacing_ms(rows, i) < step_ms) {
			step_ms = spacing_ms(rows, i);
			count = 0;
		}
		count += spacing_ms(rows, i) == step_ms;
	}
	return count >= 3 && 2 * count >= rows->len && step_ms <= DAY_MS ? step_ms : 0;
}

/* As "to 23:59" does, and "to 30 June" before "from 1 July". */
static bool ends_inclusively(struct span span, int64_t until_next_ms)
{
	int64_t gap_ms = until_next_ms - span_length_ms(span);
	struct span last_day;

	if (gap_ms <= MINUTE_MS || span_length_ms(span) <= DAY_MS + HOUR_MS)
		return gap_ms > 0 && gap_ms <= MINUTE_MS;
	last_day = local_period(LEVEL_DAY, MAX(span.to_ms, 0));
	return span.to_ms == last_day.from_ms && gap_ms == span_length_ms(last_day);
}

/* A rate lasts until the next, unless rows are missing from a series. The last lasts as long. */
static void give_ends(GArray *rows)
{
	int64_t step_ms = regular_step_ms(rows), length_ms = LAST_TIME_MS;

	for (unsigned int i = 0; i < rows->len; i++) {
		struct span *span = &g_array_index(rows, struct rate, i).span;

		if (i + 1 < rows->len)
			length_ms = spacing_ms(rows, i) ?: length_ms;
		else if (!step_ms && length_ms < LAST_TIME_MS)
			length_ms = length_ms < 28 * DAY_MS ? MAX(length_ms, HOUR_MS) :
							      length_ms + 3 * DAY_MS;
		if (step_ms && length_ms > step_ms * 3 / 2)
			length_ms = step_ms;
		if (!span->to_ms)
			span->to_ms = span->from_ms + length_ms;
		else if (i + 1 < rows->len && ends_inclusively(*span, spacing_ms(rows, i)))
			span->to_ms = span->from_ms + spacing_ms(rows, i);
	}
}

static int64_t at_time_of_day_ms(int64_t day_ms, int64_t time_of_day_ms)
{
	g_autoptr(GDateTime) day = g_date_time_new_from_unix_local(day_ms / 1000);
	g_autoptr(GDateTime) time =
		g_date_time_add_full(day, 0, 0, (int)(time_of_day_ms / DAY_MS), 0, 0, 0);
	int seconds = (int)(time_of_day_ms % DAY_MS / 1000);
	g_autoptr(GDateTime) moment =
		g_date_time_new_local(g_date_time_get_year(time), g_date_time_get_month(time),
				      g_date_time_get_day_of_month(time), seconds / 3600,
				      seconds / 60 % 60, seconds % 60);

	return g_date_time_to_unix(moment) * 1000;
}

static GArray *repeat_daily(const GArray *day, struct span span, const char *path)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct rate));
	const struct rate *rates = (const void *)day->data;

	for (int64_t at_ms = MAX(span.from_ms - 2 * DAY_MS, 0); at_ms < span.to_ms + DAY_MS;
	     at_ms = local_period(LEVEL_DAY, at_ms).to_ms) {
		for (unsigned int i = 0; i < day->len; i++) {
			struct span times = rates[i].span;
			struct rate rate = rates[i];

			times.to_ms = times.to_ms ?: rates[(i + 1) % day->len].span.from_ms;
			times.to_ms += times.to_ms <= times.from_ms ? DAY_MS : 0;
			rate.span = (struct span){ at_time_of_day_ms(at_ms, times.from_ms),
						   at_time_of_day_ms(at_ms, times.to_ms) };
			g_array_append_val(rows, rate);
		}
		if (rows->len > MAX_DAILY_RATES)
			errx(EXIT_FAILURE, "%s has too many times of day for so long a bill", path);
	}
	return rows;
}

/* Joins equal neighbours, so that a steady rate needs no finer periods. */
static void append_rate(struct rates *rates, struct rate rate)
{
	struct rate *last = rates->all->len ?
				    &g_array_index(rates->all, struct rate, rates->all->len - 1) :
				    NULL;

	if (isnan(rate.value) || !span_length_ms(rate.span))
		return;
	if (last && rate.span.from_ms <= last->span.to_ms && rate.value == last->value)
		last->span.to_ms = MAX(last->span.to_ms, rate.span.to_ms);
	else if (last && rate.span.from_ms < last->span.to_ms)
		errx(EXIT_FAILURE,
		     "%s has two rates for %s; keep the rows of one region and one tariff",
		     rates->file, format_moment(rate.span.from_ms));
	else
		g_array_append_val(rates->all, rate);
}

static void read_file(struct rates *rates, enum rate_kind kind, const char *column,
		      struct span span)
{
	bool is_daily;
	g_autoptr(GArray) read = rate_file_read(rates->file, kind, column, &is_daily);
	g_autoptr(GArray) rows = NULL;

	g_array_sort(read, by_start);
	rows = is_daily ? repeat_daily(read, span, rates->file) : g_array_ref(read);
	give_ends(rows);
	for (unsigned int i = 0; i < rows->len; i++)
		append_rate(rates, g_array_index(rows, struct rate, i));
}

/* Such as 0.28, 0,28, $0.28, 28ct or "350 g/kWh". */
static bool parse_rate(enum rate_kind kind, const char *text, double *value)
{
	size_t sign = strcspn(text, G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z "-.,/");
	struct number number;

	if (!number_parse(text + sign, &number) ||
	    g_regex_match_simple("[^a-z/ $\\x80-\\xff]", number.suffix,
				 G_REGEX_CASELESS | G_REGEX_RAW, 0))
		return false;
	if (number_is_ambiguous(&number) && strchr(text, ','))
		usage_error("%s '%s' is ambiguous; write it with a point, or with no comma",
			    options[kind], name_on_screen(text));
	*value = number_value(&number, false) * rate_unit_factor(kind, text);
	if (*value < 0 && kind == RATE_CARBON)
		usage_error("--carbon cannot be negative");
	return true;
}

void rates_init(struct rates *rates, enum rate_kind kind, const char *given, const char *column,
		struct span span)
{
	struct rate rate = { .span = { 0, LAST_TIME_MS } };

	*rates = (struct rates){ 0 };
	if (!given)
		return;
	rates->all = g_array_new(FALSE, FALSE, sizeof(struct rate));
	if (parse_rate(kind, given, &rate.value) && (!strchr(given, '/') || access(given, F_OK))) {
		g_array_append_val(rates->all, rate);
		return;
	}
	if (strcmp(given, "-") != 0 && access(given, F_OK))
		usage_error("%s takes a number or a file, and '%s' is neither", options[kind],
			    name_on_screen(given));
	rates->file = given;
	read_file(rates, kind, column, span);
}

void rates_clear(struct rates *rates)
{
	g_clear_pointer(&rates->all, g_array_unref);
}

/* The first that ends after @time_ms, or else the number of them. */
static unsigned int find_rate(const GArray *all, int64_t time_ms)
{
	unsigned int low = 0, high = all->len;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (g_array_index(all, struct rate, middle).span.to_ms > time_ms)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

double rates_mean(const struct rates *rates, struct span span)
{
	int64_t at_ms = span.from_ms;
	double sum = 0;

	for (unsigned int i = rates->all ? find_rate(rates->all, at_ms) : 0; at_ms < span.to_ms;
	     i++) {
		const struct rate *rate = rates->all && i < rates->all->len ?
						  &g_array_index(rates->all, struct rate, i) :
						  NULL;

		if (!rate || rate->span.from_ms > at_ms)
			return NAN;
		sum += rate->value * (double)span_length_ms(span_within(rate->span, span));
		at_ms = rate->span.to_ms;
	}
	return sum / (double)span_length_ms(span);
}

bool rates_are_steady(const struct rates *rates, struct span span)
{
	unsigned int first = rates->all ? find_rate(rates->all, span.from_ms) : 0;
	int64_t rated_ms;

	if (!rates->all || first == rates->all->len)
		return true;
	rated_ms = span_length_ms(
		span_within(g_array_index(rates->all, struct rate, first).span, span));
	return !rated_ms || rated_ms == span_length_ms(span);
}
