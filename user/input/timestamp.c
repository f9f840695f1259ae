// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <string.h>

#include "command.h"
#include "sheet.h"
#include "timestamp.h"

#define DIGITS "0123456789"
#define DAY_S 86400
#define UNIX_EPOCH_JULIAN_DAY 719163
#define FIRST_YEAR 1970
#define LAST_YEAR 2200
#define FIRST_DATE_S 1e8
#define ANY_ORDER (ORDER_YMD | ORDER_DMY | ORDER_MDY)

const char *calendar_asked_zone, *calendar_asked_order;

static const struct {
	const char *name;
	uint8_t order, year, month, day;
} date_orders[] = {
	{ "ymd", ORDER_YMD, 0, 1, 2 },
	{ "dmy", ORDER_DMY, 2, 1, 0 },
	{ "mdy", ORDER_MDY, 2, 0, 1 },
};

struct scan {
	const char *next;
	struct timestamp *stamp;
	unsigned int nr_parts; /* of the date */
	unsigned int orders;
	char punctuation; /* after its first part */
	bool has_month_name;
	bool has_clock;
	bool has_offset;
	unsigned int hour;
};

static unsigned int take_digits(const char **text, size_t count)
{
	unsigned int value = 0;

	while (count--)
		value = value * 10 + (*(*text)++ - '0');
	return value;
}

/* Such as +02:00, -0530 or +2. */
static bool take_offset(const char **text, int *offset_s)
{
	int sign = *(*text)++ == '-' ? -1 : 1;
	size_t length = strspn(*text, DIGITS);
	unsigned int hours, minutes = 0;

	if (length != 1 && length != 2 && length != 4)
		return false;
	hours = take_digits(text, MIN(length, 2));
	if (length < 4 && **text == ':' && strspn(*text + 1, DIGITS) == 2) {
		++*text;
		length = 4;
	}
	if (length == 4)
		minutes = take_digits(text, 2);
	*offset_s = sign * (int)(hours * 3600 + minutes * 60);
	return hours <= 14 && minutes < 60;
}

static bool take_clock(struct scan *scan, size_t hour_digits)
{
	unsigned int parts[2] = { 0 }, count = 0;
	double fraction_s = 0, weight = 0.1;

	scan->hour = take_digits(&scan->next, hour_digits);
	while (count < 2 && strspn(scan->next + (*scan->next == ':'), DIGITS) >= 2) {
		scan->next += *scan->next == ':';
		parts[count++] = take_digits(&scan->next, 2);
	}
	if (count == 2 && *scan->next && strchr(".,:", *scan->next) &&
	    g_ascii_isdigit(scan->next[1]))
		for (scan->next++; g_ascii_isdigit(*scan->next); scan->next++) {
			fraction_s += (*scan->next - '0') * weight;
			weight /= 10;
		}
	scan->stamp->seconds += scan->hour * 3600.0 + parts[0] * 60 + parts[1] + fraction_s;
	scan->has_clock = true;
	return count && scan->hour <= 24 && parts[0] < 60 && parts[1] <= 60 &&
	       !g_ascii_isdigit(*scan->next);
}

static bool add_date_part(struct scan *scan, unsigned int part)
{
	if (scan->nr_parts == 3)
		return false;
	if (!scan->nr_parts)
		scan->punctuation = *scan->next;
	scan->stamp->date[scan->nr_parts++] = part;
	return true;
}

static bool take_number(struct scan *scan)
{
	size_t length = strspn(scan->next, DIGITS);

	if (!scan->has_clock && length <= 2 && scan->next[length] == ':')
		return take_clock(scan, length);
	if (!scan->has_clock && length == 6 && scan->nr_parts == 3)
		return take_clock(scan, 2);
	if (length == 8 && !scan->nr_parts)
		return add_date_part(scan, take_digits(&scan->next, 4)) &&
		       add_date_part(scan, take_digits(&scan->next, 2)) &&
		       add_date_part(scan, take_digits(&scan->next, 2));
	return length <= 4 && add_date_part(scan, take_digits(&scan->next, length));
}

/* From 1, or 0. The word may be cut to three letters. */
static unsigned int find_name(const char *const *names, const char *word, size_t length)
{
	for (unsigned int i = 0; length >= 3 && names[i]; i++)
		if (!g_ascii_strncasecmp(names[i], word, length))
			return i + 1;
	return 0;
}

static bool is_word(const char *word, size_t length, const char *name)
{
	return length == strlen(name) && !g_ascii_strncasecmp(word, name, length);
}

static bool take_word(struct scan *scan)
{
	static const char *const months[] = { "january",   "february", "march",	   "april",
					      "may",	   "june",     "july",	   "august",
					      "september", "october",  "november", "december",
					      NULL };
	static const char *const days[] = { "monday", "tuesday",  "wednesday", "thursday",
					    "friday", "saturday", "sunday",    NULL };
	const char *word = scan->next;
	unsigned int month;
	size_t length = 0;

	while (g_ascii_isalpha(word[length]))
		length++;
	scan->next += length;
	if (is_word(word, length, "t") || find_name(days, word, length))
		return true;
	month = find_name(months, word, length);
	if (month) {
		scan->orders = scan->nr_parts ? ORDER_YMD | ORDER_DMY : ORDER_MDY;
		scan->has_month_name = true;
		return scan->nr_parts < 2 && add_date_part(scan, month);
	}
	if (!scan->has_clock)
		return false;
	if (is_word(word, length, "am") || is_word(word, length, "pm")) {
		int hours = (g_ascii_tolower(*word) == 'p') - (scan->hour == 12);

		scan->stamp->seconds += hours * 12 * 3600;
		return scan->hour <= 12;
	}
	if (is_word(word, length, "z") || is_word(word, length, "utc") ||
	    is_word(word, length, "gmt")) {
		scan->has_offset = true;
		return true;
	}
	if (length < 3 || length >= sizeof(scan->stamp->zone_name) ||
	    !g_ascii_isupper(word[length - 1]))
		return false;
	memcpy(scan->stamp->zone_name, word, length);
	return true;
}

static bool take_token(struct scan *scan)
{
	int offset_s;

	if (g_ascii_isdigit(*scan->next))
		return take_number(scan);
	if (g_ascii_isalpha(*scan->next))
		return take_word(scan);
	if (scan->has_clock &&
	    (*scan->next == '+' || (*scan->next == '-' && scan->nr_parts > 1 &&
				    (scan->nr_parts == 3 || scan->has_month_name)))) {
		if (!take_offset(&scan->next, &offset_s))
			return false;
		scan->stamp->seconds -= offset_s;
		scan->has_offset = true;
		return true;
	}
	/* Spreadsheets put a narrow no-break space before AM and PM. */
	if (g_str_has_prefix(scan->next, "\u202f") || g_str_has_prefix(scan->next, "\u00a0")) {
		scan->next = g_utf8_next_char(scan->next);
		return true;
	}
	return strchr(" ,./-_[]", *scan->next++);
}

/* Since 1970, or -1 if it is no date in that order. */
static int days_in_order(const uint16_t *parts, size_t index)
{
	unsigned int year = parts[date_orders[index].year], month = parts[date_orders[index].month];
	unsigned int day = parts[date_orders[index].day];
	GDate date;

	if (year < 100)
		year += year < FIRST_YEAR % 100 ? 2000 : 1900;
	if (year < FIRST_YEAR || year > LAST_YEAR || day > 31 ||
	    !g_date_valid_dmy(day, month, year))
		return -1;
	g_date_clear(&date, 1);
	g_date_set_dmy(&date, day, month, year);
	return (int)g_date_get_julian(&date) - UNIX_EPOCH_JULIAN_DAY;
}

static bool finish_date(const struct scan *scan)
{
	struct timestamp *stamp = scan->stamp;
	unsigned int usual = ANY_ORDER;

	for (size_t i = 0; i < G_N_ELEMENTS(date_orders); i++)
		if (days_in_order(stamp->date, i) >= 0)
			stamp->orders |= date_orders[i].order & scan->orders;
	if (scan->has_month_name || scan->punctuation == '.')
		usual = ORDER_DMY;
	else if (scan->punctuation == '/')
		usual = ORDER_DMY | ORDER_MDY;
	stamp->usual_orders = usual;
	return stamp->orders;
}

bool timestamp_parse(const char *text, struct timestamp *stamp)
{
	struct scan scan = { .next = text, .stamp = stamp, .orders = ANY_ORDER };
	struct number number;

	*stamp = (struct timestamp){ .form = TIMESTAMP_NUMBER };
	if (!strchr(text, ':') && number_parse(text, &number)) {
		stamp->seconds = number_value(&number, strchr(text, ','));
		return !*number.suffix || !strcmp(number.suffix, "s");
	}
	while (*scan.next)
		if (!take_token(&scan))
			return false;
	if (!scan.nr_parts) {
		stamp->form = TIMESTAMP_CLOCK;
		return scan.has_clock;
	}
	stamp->form = scan.has_offset ? TIMESTAMP_ZONED :
		      scan.has_clock  ? TIMESTAMP_LOCAL :
					TIMESTAMP_DATE;
	return scan.nr_parts == 3 && finish_date(&scan);
}

bool timestamp_parse_range(const char *text, struct timestamp *from, struct timestamp *to)
{
	const char *dash = strstr(text, " - ");
	g_autofree char *first = dash ? g_strdelimit(g_strdup(text), "()", ' ') : NULL;

	if (!dash)
		return false;
	first[dash - text] = '\0';
	return timestamp_parse(first, from) && from->form >= TIMESTAMP_LOCAL &&
	       timestamp_parse(first + (dash - text) + strlen(" - "), to) && to->form == from->form;
}

static GTimeZone *require_zone(const char *name)
{
	const char *next = name;
	GTimeZone *zone;
	int offset_s;

	if (!name)
		return g_time_zone_new_local();
	/* As a POSIX rule, UTC+2 would be two hours behind, which nobody means. */
	if (!g_ascii_strncasecmp(name, "utc", 3) || !g_ascii_strncasecmp(name, "gmt", 3))
		next += 3;
	if (*name && !*next)
		return g_time_zone_new_utc();
	if ((*next == '+' || *next == '-') && take_offset(&next, &offset_s) && !*next)
		return g_time_zone_new_offset(offset_s);
	zone = *name ? g_time_zone_new_identifier(name) : NULL;
	if (!zone)
		usage_error(
			"--timezone takes a name such as Europe/Paris, or an offset such as +02:00, not '%s'",
			name);
	return zone;
}

static unsigned int require_orders(const char *name)
{
	if (!name)
		return ANY_ORDER;
	for (size_t i = 0; i < G_N_ELEMENTS(date_orders); i++)
		if (!g_ascii_strcasecmp(name, date_orders[i].name))
			return date_orders[i].order;
	usage_error("--date-order takes dmy, mdy or ymd, not '%s'", name);
}

void calendar_init(struct calendar *calendar, const char *file)
{
	*calendar = (struct calendar){
		.file = file,
		.zone = require_zone(calendar_asked_zone),
		.orders = require_orders(calendar_asked_order),
		.usual_orders = ANY_ORDER,
		.previous_s = NAN,
	};
}

void calendar_clear(struct calendar *calendar)
{
	g_time_zone_unref(calendar->zone);
}

void calendar_set_zone(struct calendar *calendar, const char *name)
{
	if (calendar_asked_zone)
		return;
	g_time_zone_unref(calendar->zone);
	calendar->zone = require_zone(name);
}

/* Such a date stands for itself, whatever the others do. */
static bool starts_with_year(const struct timestamp *stamp)
{
	return stamp->date[0] >= FIRST_YEAR;
}

bool calendar_admit(struct calendar *calendar, const struct timestamp *stamp)
{
	if (stamp->form < TIMESTAMP_DATE || starts_with_year(stamp))
		return true;
	if (!(calendar->orders & stamp->orders))
		return false;
	calendar->orders &= stamp->orders;
	calendar->usual_orders &= stamp->usual_orders;
	return true;
}

static int require_days(const struct calendar *calendar, const struct timestamp *stamp)
{
	unsigned int orders = calendar->orders & calendar->usual_orders;
	const char *chosen = NULL;
	int days = 0;

	if (starts_with_year(stamp))
		orders = ORDER_YMD;
	else if (!orders)
		orders = calendar->orders;
	for (size_t i = 0; i < G_N_ELEMENTS(date_orders); i++) {
		if (!(orders & date_orders[i].order))
			continue;
		if (chosen && days != days_in_order(stamp->date, i))
			errx(EXIT_FAILURE,
			     "%s: the date order of %02u/%02u/%02u is ambiguous; give --date-order %s or --date-order %s",
			     calendar->file, stamp->date[0], stamp->date[1], stamp->date[2], chosen,
			     date_orders[i].name);
		chosen = date_orders[i].name;
		days = days_in_order(stamp->date, i);
	}
	return days;
}

double calendar_wall_s(const struct calendar *calendar, const struct timestamp *stamp)
{
	return (double)require_days(calendar, stamp) * DAY_S + stamp->seconds;
}

bool calendar_has_time(const struct calendar *calendar, const struct timestamp *stamp)
{
	return (stamp->form != TIMESTAMP_DATE && stamp->form != TIMESTAMP_LOCAL) ||
	       g_time_zone_find_interval(calendar->zone, G_TIME_TYPE_STANDARD,
					 (gint64)floor(calendar_wall_s(calendar, stamp))) >= 0;
}

static double local_to_unix_s(const struct calendar *calendar, double local_s,
			      const char *zone_name)
{
	static const GTimeType types[] = { G_TIME_TYPE_DAYLIGHT, G_TIME_TYPE_STANDARD };
	double best_s = NAN;

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		gint64 whole_s = (gint64)floor(local_s);
		int interval = g_time_zone_find_interval(calendar->zone, types[i], whole_s);
		double unix_s;

		if (interval < 0)
			errx(EXIT_FAILURE,
			     "%s: %.19s does not exist in the time zone %s; give the file's --timezone",
			     calendar->file, format_unix_time(local_s),
			     g_time_zone_get_identifier(calendar->zone));
		unix_s = local_s - g_time_zone_get_offset(calendar->zone, interval);
		if (*zone_name &&
		    strcmp(zone_name, g_time_zone_get_abbreviation(calendar->zone, interval)) != 0)
			continue;
		if (isnan(best_s) ||
		    fabs(unix_s - calendar->previous_s) < fabs(best_s - calendar->previous_s))
			best_s = unix_s;
	}
	if (isnan(best_s))
		errx(EXIT_FAILURE, "%s has times in %s; give --timezone with a place that uses it",
		     calendar->file, zone_name);
	return best_s;
}

static double number_to_unix_s(const struct calendar *calendar, double number)
{
	if (calendar->number_unit_s)
		return number * calendar->number_unit_s;
	while (number >= LAST_DATE_S)
		number /= 1000;
	return number;
}

double calendar_unix_s(struct calendar *calendar, const struct timestamp *stamp)
{
	double time_s = stamp->seconds;

	if (stamp->form == TIMESTAMP_NUMBER)
		time_s = number_to_unix_s(calendar, time_s);
	else if (stamp->form != TIMESTAMP_CLOCK)
		time_s = calendar_wall_s(calendar, stamp);
	else if (!isnan(calendar->previous_s)) /* midnight may have passed */
		time_s += round((calendar->previous_s - time_s) / DAY_S) * DAY_S;
	if (stamp->form == TIMESTAMP_DATE || stamp->form == TIMESTAMP_LOCAL)
		time_s = local_to_unix_s(calendar, time_s, stamp->zone_name);
	if (fabs(time_s) > LAST_DATE_S)
		errx(EXIT_FAILURE, "%s: the time %g s is centuries away; check its sign and unit",
		     calendar->file, time_s);
	calendar->previous_s = time_s;
	return time_s;
}

char *format_unix_time(double time_s)
{
	g_autoptr(GDateTime) time = NULL;

	if (time_s < FIRST_DATE_S || time_s > LAST_DATE_S)
		return g_strdup_printf("%.10g s", time_s);
	time = g_date_time_new_from_unix_utc((gint64)time_s);
	return g_date_time_format(time, "%F %T UTC");
}
