// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <string.h>

#include "bill.h"
#include "names.h"
#include "quantity.h"
#include "timestamp.h"

#define FIRST_UNIX_TIME_S 1e9

static const struct {
	const char *name;
	const char *adverb;
} steps[STEP_NONE] = {
	{ "minute", "minutely" }, { "hour", "hourly" },	  { "day", "daily" },
	{ "week", "weekly" },	  { "month", "monthly" },
};

static enum step find_step(const char *name)
{
	enum step step = 0;

	while (step < STEP_NONE && g_ascii_strcasecmp(name, steps[step].name) &&
	       g_ascii_strcasecmp(name, steps[step].adverb))
		step++;
	return step;
}

enum step require_step(const char *name)
{
	if (name && find_step(name) == STEP_NONE)
		usage_error("unknown --every '%s'; choose from " STEP_CHOICES, name);
	return name ? find_step(name) : STEP_NONE;
}

const char *step_name(enum step step)
{
	return steps[step].name;
}

static GDateTime *local_time(int64_t time_ms)
{
	return g_date_time_new_from_unix_local(time_ms / 1000);
}

/* The same time of day, by the calendar. */
static int64_t shifted_ms(int64_t time_ms, int months, int days)
{
	g_autoptr(GDateTime) time = local_time(time_ms);
	g_autoptr(GDateTime) shifted = g_date_time_add_full(time, 0, months, days, 0, 0, 0);

	return shifted ? g_date_time_to_unix(shifted) * 1000 : 0;
}

/* Goes by noon, which no change of the clocks skips. */
static int64_t day_start_ms(int64_t time_ms, int months, int days)
{
	int64_t noon_ms = local_period(LEVEL_DAY, time_ms).from_ms + DAY_MS / 2;

	return local_period(LEVEL_DAY, MAX(shifted_ms(noon_ms, months, days), 0)).from_ms;
}

struct span step_around(enum step step, int64_t time_ms)
{
	g_autoptr(GDateTime) time = NULL;
	int64_t from_ms;

	if (step <= STEP_DAY)
		return local_period(LEVEL_MINUTE - step, time_ms);
	time = local_time(time_ms);
	from_ms = day_start_ms(time_ms, 0,
			       1 - (step == STEP_WEEK ? g_date_time_get_day_of_week(time) :
							g_date_time_get_day_of_month(time)));
	return (struct span){ from_ms, day_start_ms(from_ms, step == STEP_MONTH,
						    step == STEP_WEEK ? 7 : 0) };
}

static bool is_whole(enum step step, struct span span)
{
	return step_around(step, span.from_ms).from_ms == span.from_ms &&
	       step_around(step, span.to_ms).from_ms == span.to_ms;
}

struct span span_before(struct span span)
{
	double days = (double)span_length_ms(span) / DAY_MS;
	int64_t from_ms = span.from_ms - span_length_ms(span);

	if (is_whole(STEP_MONTH, span))
		from_ms = day_start_ms(span.from_ms, -(int)lround(days / (365.25 / 12)), 0);
	else if (is_whole(STEP_DAY, span))
		from_ms = day_start_ms(span.from_ms, 0, -(int)lround(days));
	return (struct span){ MAX(from_ms, 0), span.from_ms };
}

char *format_local(int64_t time_ms, const char *format)
{
	g_autoptr(GDateTime) time = local_time(time_ms);

	return g_date_time_format(time, format);
}

char *format_moment(int64_t time_ms)
{
	return format_local(time_ms, time_ms % MINUTE_MS < 1000 ? "%F %R %Z" : "%F %T %Z");
}

char *format_length(uint64_t length_ms)
{
	return format_duration((unsigned __int128)length_ms * NS_PER_MS);
}

/* The groups of @pattern, if it is all of @text. */
static GStrv match(const char *pattern, const char *text)
{
	g_autofree char *whole = g_strconcat("^(?:", pattern, ")\\z", NULL);
	g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) info = NULL;

	return g_regex_match(regex, text, 0, &info) ? g_match_info_fetch_all(info) : NULL;
}

/* 7d, 3 hours ago, -2 months */
static bool parse_length_ago(const char *text, int64_t now_ms, int64_t *time_ms)
{
	g_auto(GStrv) months = match("-?([0-9]{1,3}) *(?:mo|months?)(?: +ago)?", text);
	g_auto(GStrv) length = match("-?([0-9.]+ *[a-z]+)(?: +ago)?", text);
	uint64_t length_ns;

	if (months)
		*time_ms = shifted_ms(now_ms, -(int)g_ascii_strtoll(months[1], NULL, 10), 0);
	else if (length && parse_duration_ns(length[1], &length_ns))
		*time_ms = now_ms - (int64_t)(length_ns / NS_PER_MS);
	else
		return false;
	return true;
}

/* this month, last week: its start */
static bool parse_named_step(const char *text, int64_t now_ms, int64_t *time_ms)
{
	g_auto(GStrv) words = match("(this|last)[ _-]+([a-z]+)", text);
	enum step step = words ? find_step(words[2]) : STEP_NONE;

	if (step == STEP_NONE)
		return false;
	*time_ms = step_around(step, now_ms).from_ms;
	if (!g_ascii_strcasecmp(words[1], "last"))
		*time_ms = step_around(step, *time_ms - 1).from_ms;
	return true;
}

/* How far from today the day of that name is. A weekday is the latest such. */
static bool parse_day_name(const char *name, bool is_last, int64_t now_ms, int *days)
{
	static const char *const near[] = { "yesterday", "today", "tomorrow" };

	for (*days = -1; *days <= 1; ++*days)
		if (!g_ascii_strcasecmp(name, near[*days + 1]))
			return !is_last;
	for (*days = -is_last; *days > -is_last - 7; --*days) {
		g_autofree char *weekday = format_local(day_start_ms(now_ms, 0, *days), "%A");

		if (strlen(name) >= 3 && !g_ascii_strncasecmp(name, weekday, strlen(name)))
			return true;
	}
	return false;
}

/* Gives "yesterday 3pm" and "14:00" their date, and 3pm its minutes. */
static char *spell_out_day(const char *text, int64_t now_ms)
{
	g_auto(GStrv) parts = match("(last +)?([a-z]*)(?:,? +(?:at +)?|^|\\z)"
				    "(?|([0-9]{1,2}:[0-9]{2}.*)()|([0-9]{1,2}) *([ap]m)|()())",
				    text);
	g_autofree char *date = NULL;
	int days = 0;

	if (!parts || (*parts[2] && !parse_day_name(parts[2], *parts[1], now_ms, &days)))
		return NULL;
	date = format_local(day_start_ms(now_ms, 0, days), "%F");
	return g_strconcat(date, " ", parts[3], *parts[4] ? ":00 " : "", parts[4], NULL);
}

/* Gives "2026-12" and "December 2026" their day, and "1 Dec" and "December" their year too. */
static char *spell_out_date(const char *text, int year)
{
	g_auto(GStrv) month = match("([0-9]{4}[-/][0-9]{1,2})|([a-z]{3,}),? +([0-9]{4})", text);
	g_auto(GStrv) yearless =
		match("(?|([0-9]{1,2}\\.? *[a-z]{3,})|([a-z]{3,} *[0-9]{1,2})|([a-z]{3,}))"
		      "(,? +[0-9]{1,2}:.*|)",
		      text);

	if (month)
		return *month[1] ? g_strconcat(month[1], "-01", NULL) :
				   g_strconcat("1 ", month[2], " ", month[3], NULL);
	if (yearless)
		return g_strdup_printf("%s%s %d%s", strpbrk(yearless[1], G_CSET_DIGITS) ? "" : "1 ",
				       yearless[1], year, yearless[2]);
	return g_strdup(text);
}

static bool parse_date(const char *option, const char *text, int64_t *time_ms)
{
	struct calendar calendar;
	struct timestamp stamp;
	bool is_date;

	if (!timestamp_parse(text + (*text == '@'), &stamp) || stamp.form == TIMESTAMP_CLOCK ||
	    (stamp.form == TIMESTAMP_NUMBER && stamp.seconds < FIRST_UNIX_TIME_S))
		return false;
	calendar_init(&calendar, option);
	is_date = calendar_admit(&calendar, &stamp);
	if (is_date && !calendar_has_time(&calendar, &stamp))
		stamp.seconds += 3600;
	if (is_date)
		*time_ms = llround(calendar_unix_s(&calendar, &stamp) * 1000);
	calendar_clear(&calendar);
	return is_date;
}

/* A date with no year is the latest such, but it may end a period a month from now. */
static bool parse_partial_date(const char *option, const char *text, int64_t now_ms,
			       int64_t *time_ms)
{
	g_autoptr(GDateTime) now = local_time(now_ms);
	bool is_date = false;

	for (int year = g_date_time_get_year(now) + 1; year >= g_date_time_get_year(now) - 1;
	     year--) {
		g_autofree char *date = spell_out_date(text, year);

		is_date = parse_date(option, date, time_ms);
		if (is_date && *time_ms <= now_ms + (strcmp(option, "--to") ? 0 : 31 * DAY_MS))
			break;
	}
	return is_date;
}

int64_t require_moment_ms(const char *option, const char *typed, int64_t now_ms)
{
	g_autoptr(GRegex) ordinal =
		g_regex_new("(?<=[0-9])(?:st|nd|rd|th)\\b", G_REGEX_RAW, 0, NULL);
	g_autoptr(GRegex) packed =
		g_regex_new("^(20[0-9]{2})([01][0-9])([0-3][0-9])\\z", G_REGEX_RAW, 0, NULL);
	g_autofree char *bare =
		g_strstrip(g_regex_replace_literal(ordinal, typed, -1, 0, "", 0, NULL));
	g_autofree char *text = g_regex_replace(packed, bare, -1, 0, "\\1-\\2-\\3", 0, NULL);
	g_autofree char *day = *text ? spell_out_day(text, now_ms) : NULL;
	int64_t time_ms = now_ms;

	if (g_ascii_strcasecmp(text, "now") && !parse_length_ago(text, now_ms, &time_ms) &&
	    !parse_named_step(text, now_ms, &time_ms) &&
	    !parse_partial_date(option, day ?: text, now_ms, &time_ms))
		usage_error("%s takes a time such as 7d, yesterday, 'last month', 14:00 or "
			    "'2026-12-01 08:00', not '%s'",
			    option, name_on_screen(typed));
	return MAX(time_ms, 0);
}
