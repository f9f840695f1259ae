// SPDX-License-Identifier: GPL-2.0-or-later
/* What a date, a comma or a bare number means can rest on any row, so all are read first. */
#include <err.h>
#include <math.h>
#include <string.h>

#include "command.h"
#include "meter_file.h"
#include "quantity.h"

#define MAX_READINGS 20000000
#define MAX_VALUE 1e20
#define MAX_TIME_S 1e10
#define MAX_LABELS 24
#define MAX_REPORTED_LINES 5
#define DAY_S 86400
/* Spreadsheets count days from the end of 1899. */
#define SPREADSHEET_EPOCH_DAYS 25569
#define SPREADSHEET_2000_DAYS 36526
#define SPREADSHEET_2100_DAYS 73051

struct raw_reading {
	struct timestamp stamp;
	double by_point;
	double by_comma;
};

/* The metrics, or the devices, whose rows are interleaved in a file. */
struct labels {
	const char *kind;
	const char *asked;
	GPtrArray *seen;
	bool has_more;
};

struct decimal_evidence {
	size_t points;
	size_t commas;
	size_t three_digits; /* 980 beside 1.023 hints at thousands */
	char *doubt; /* the first cell that reads both ways, and its place */
	bool doubt_has_comma;
	bool dotted_dates;
};

struct reader {
	const struct meter_choices *choices;
	struct meter_readings *result;
	struct meter_table table;
	struct meter_columns columns;
	const struct unit *units[MAX_SUMMED_COLUMNS]; /* NULL where nothing names one */
	struct calendar calendar;
	struct labels metrics;
	struct labels devices;
	struct decimal_evidence decimal;
	GArray *raw;
	GString *skips;
};

static const char *position_word(const struct reader *reader)
{
	return reader->table.is_json ? "entry" : "line";
}

static bool skip(struct reader *reader, const char *cell, const char *fault)
{
	g_autofree char *quoted = NULL;

	if (reader->result->skipped_lines++ >= MAX_REPORTED_LINES)
		return false;
	quoted = quote_for_message(cell);
	g_string_append_printf(reader->skips, "\n  %s %zu: %s %s", position_word(reader),
			       reader->table.position, quoted, fault);
	return false;
}

static bool label_is_chosen(struct labels *labels, const GPtrArray *cells, unsigned int column)
{
	const char *label = cell_at(cells, column);
	unsigned int index = 0;

	if (column == NO_COLUMN)
		return true;
	while (index < labels->seen->len && g_ascii_strcasecmp(labels->seen->pdata[index], label))
		index++;
	if (index == MAX_LABELS)
		labels->has_more = true;
	else if (index == labels->seen->len)
		g_ptr_array_add(labels->seen, g_strdup(label));
	return labels->asked ? !g_ascii_strcasecmp(label, labels->asked) : !index;
}

static void require_one_label(const struct labels *labels, const char *file)
{
	g_autoptr(GString) list = g_string_new(NULL);
	bool found = labels->has_more;

	for (unsigned int i = 0; i < labels->seen->len; i++) {
		g_autofree char *quoted = quote_for_message(labels->seen->pdata[i]);

		g_string_append_printf(list, "%s%s", i ? ", " : "", quoted);
		found |=
			labels->asked && !g_ascii_strcasecmp(labels->seen->pdata[i], labels->asked);
	}
	g_string_append(list, labels->has_more ? " and more" : "");
	if (!labels->asked && labels->seen->len > 1)
		errx(EXIT_FAILURE, "%s has more than one %s; give --%s, one of %s", file,
		     labels->kind, labels->kind, list->str);
	if (labels->asked && !found)
		errx(EXIT_FAILURE, "%s has no %s %s; %s%s", file, labels->kind,
		     quote_for_message(labels->asked),
		     list->len ? "it has " : "no column names any", list->str);
}

static const char *chosen_label(const struct labels *labels)
{
	return labels->asked ? labels->asked : cell_at(labels->seen, 0);
}

static void weigh_decimal(struct reader *reader, const char *cell, const struct number *number)
{
	struct decimal_evidence *evidence = &reader->decimal;

	evidence->points += isnan(number->by_comma);
	evidence->commas += isnan(number->by_point);
	evidence->three_digits += number->by_point == number->by_comma && number->by_point >= 100 &&
				  number->by_point < 1000;
	if (!evidence->doubt && number_is_ambiguous(number)) {
		g_autofree char *quoted = quote_for_message(cell);

		evidence->doubt = g_strdup_printf("%s %zu: %s", position_word(reader),
						  reader->table.position, quoted);
		evidence->doubt_has_comma = strchr(cell, ',');
	}
}

static bool has_decimal_comma(const struct reader *reader)
{
	const struct decimal_evidence *evidence = &reader->decimal;
	bool is_continental = reader->table.separator == ';' || evidence->dotted_dates;

	if (reader->choices->decimal)
		return !g_ascii_strcasecmp(reader->choices->decimal, "comma");
	if (!evidence->doubt || evidence->points != evidence->commas)
		return evidence->commas > evidence->points;
	if (!evidence->doubt_has_comma && !(is_continental && evidence->three_digits))
		return false;
	if (evidence->doubt_has_comma && is_continental)
		return true;
	errx(EXIT_FAILURE, "%s, %s is ambiguous; give --decimal comma or --decimal point",
	     reader->table.text.name, evidence->doubt);
}

static const struct unit *unit_of_column(const struct reader *reader, unsigned int index)
{
	const char *heading = cell_at(reader->table.headings, reader->columns.values[index]);
	const char *metric = chosen_label(&reader->metrics);
	const struct unit *unit = meter_unit_in_heading(heading);

	if (reader->choices->unit)
		return meter_unit_find(reader->choices->unit);
	if (is_mojitos_energy(heading))
		return meter_unit_find("uJ");
	return unit ? unit : meter_unit_in_heading(metric);
}

/* Watts, unless the name says otherwise. */
static const struct unit *assume_unit(const struct reader *reader, unsigned int index)
{
	const char *names[] = { cell_at(reader->table.headings, reader->columns.values[index]),
				chosen_label(&reader->metrics) };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (heading_has_word(names[i], "energ*") || is_other_quantity(names[i]))
			return NULL;
	return meter_unit_find("W");
}

static bool read_value(struct reader *reader, unsigned int index, struct raw_reading *raw)
{
	const char *cell = cell_at(reader->table.cells, reader->columns.values[index]);
	const struct unit *unit, **first = &reader->result->unit;
	struct number number;

	if (!number_parse(cell, &number))
		return skip(reader, cell, "is not a number");
	if (!reader->units[index])
		reader->units[index] = unit_of_column(reader, index) ?: assume_unit(reader, index);
	unit = *number.suffix ? meter_unit_find(number.suffix) : reader->units[index];
	if (!unit)
		return skip(reader, cell,
			    *number.suffix ? "is neither power nor energy" :
					     "may not be in watts; give --unit");
	if (*first && (*first)->kind != unit->kind)
		return skip(reader, cell, "mixes power with energy");
	if (number_value(&number, false) < 0 || number_value(&number, false) > MAX_VALUE)
		return skip(reader, cell, "is negative, or a mark for overload");
	if (!*first)
		*first = unit;
	weigh_decimal(reader, cell, &number);
	raw->by_point += number_value(&number, false) * unit->factor;
	raw->by_comma += number_value(&number, true) * unit->factor;
	return true;
}

static bool read_time(struct reader *reader, struct timestamp *stamp)
{
	const char *cell = cell_at(reader->table.cells, reader->columns.time);
	g_autofree char *joined = NULL;

	if (reader->columns.clock != NO_COLUMN) {
		joined = g_strconcat(cell, " ", cell_at(reader->table.cells, reader->columns.clock),
				     NULL);
		cell = joined;
	}
	if (!timestamp_parse(cell, stamp))
		return skip(reader, *cell ? cell : cell_at(reader->table.cells, 0),
			    "is not a time");
	if (!calendar_admit(&reader->calendar, stamp))
		errx(EXIT_FAILURE, "%s, %s %zu: %s does not fit %s", reader->table.text.name,
		     position_word(reader), reader->table.position, quote_for_message(cell),
		     calendar_asked_order ? "--date-order" : "the order of the dates above it");
	reader->decimal.dotted_dates |=
		stamp->usual_orders == ORDER_DMY && strchr(cell, '.') && strcspn(cell, ".") <= 2;
	return true;
}

static void take_row(struct reader *reader)
{
	const struct meter_columns *columns = &reader->columns;
	const GPtrArray *cells = reader->table.cells;
	const char *time = cell_at(cells, columns->time);
	struct raw_reading raw = { 0 };

	/* Logs that were appended to one file have the header again. */
	if (sheet_is_comment(cell_at(cells, 0)) ||
	    (*time && headings_match(time, cell_at(reader->table.headings, columns->time))))
		return;
	if (!read_time(reader, &raw.stamp))
		return;
	if (cells->len <= columns->values[0] &&
	    (columns->metric != NO_COLUMN || columns->device != NO_COLUMN)) {
		skip(reader, time, "has no value");
		return;
	}
	if (!label_is_chosen(&reader->metrics, cells, columns->metric) ||
	    !label_is_chosen(&reader->devices, cells, columns->device))
		return;
	if (cells->len > reader->table.headings->len) {
		skip(reader, cell_at(cells, cells->len - 1), "is beyond the last column");
		return;
	}
	for (unsigned int i = 0; i < columns->nr_values; i++)
		if (!read_value(reader, i, &raw))
			return;
	if (reader->raw->len == MAX_READINGS)
		errx(EXIT_FAILURE, "%s has more than %d readings; split it",
		     reader->table.text.name, MAX_READINGS);
	g_array_append_val(reader->raw, raw);
}

/* Zero if each number's size must tell. */
static double find_time_unit_s(const struct reader *reader)
{
	static const char *const spellings[][2] = {
		{ "ms", "ms msec millis*" }, { "us", "us usec micros* \u00b5s" },
		{ "ns", "ns nsec nanos*" },  { "min", "min minutes" },
		{ "h", "h hours" },	     { "s", "s sec secs seconds" },
		{ "days", "days" },
	};
	const char *heading = cell_at(reader->table.headings, reader->columns.time);
	const char *asked = reader->choices->time_unit;

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		double unit_s = unit_find(spellings[i][0], UNIT_TIME)->factor;

		if (heading_has_word(asked ? asked : heading, spellings[i][1]))
			return !asked && unit_s == 1 ? 0 : unit_s;
	}
	if (asked)
		usage_error("--time-unit takes s, ms, us, ns, min, h or days, not '%s'", asked);
	return 0;
}

static bool is_spreadsheet_date(const struct timestamp *stamp)
{
	return stamp->form == TIMESTAMP_NUMBER && stamp->seconds > SPREADSHEET_2000_DAYS &&
	       stamp->seconds < SPREADSHEET_2100_DAYS;
}

/* Days in a spreadsheet are local time, and are rounded. */
static struct timestamp from_spreadsheet_date(double days)
{
	struct timestamp stamp = { .date = { 1970, 1, 1 }, .form = TIMESTAMP_LOCAL };

	stamp.seconds = round((days - SPREADSHEET_EPOCH_DAYS) * DAY_S * 100) / 100;
	return stamp;
}

static void refuse_bare_days(const struct reader *reader)
{
	const struct raw_reading *raw = (void *)reader->raw->data;
	const struct timestamp *first = &raw->stamp, *last = &raw[reader->raw->len - 1].stamp;

	if (!reader->calendar.number_unit_s && reader->raw->len > 1 && is_spreadsheet_date(first) &&
	    fabs(last->seconds - first->seconds) < 0.011 * (reader->raw->len - 1))
		errx(EXIT_FAILURE,
		     "%s: the time %.11g may be a spreadsheet's date; give --time-unit days or --time-unit s",
		     reader->table.text.name, first->seconds);
}

static void resolve_readings(struct reader *reader)
{
	bool decimal_comma = has_decimal_comma(reader);

	refuse_bare_days(reader);
	reader->result->all =
		g_array_sized_new(FALSE, FALSE, sizeof(struct meter_reading), reader->raw->len);
	for (unsigned int i = 0; i < reader->raw->len; i++) {
		struct raw_reading *raw = &g_array_index(reader->raw, struct raw_reading, i);
		struct meter_reading reading = { .value = decimal_comma ? raw->by_comma :
									  raw->by_point };

		if (reader->calendar.number_unit_s == DAY_S && is_spreadsheet_date(&raw->stamp))
			raw->stamp = from_spreadsheet_date(raw->stamp.seconds);
		reading.time_s = calendar_unix_s(&reader->calendar, &raw->stamp);
		if (fabs(reading.time_s) > MAX_TIME_S)
			errx(EXIT_FAILURE,
			     "%s: the time %g is out of range; give the right --time-unit",
			     reader->table.text.name, raw->stamp.seconds);
		g_array_append_val(reader->result->all, reading);
	}
}

static char *name_column(const struct reader *reader)
{
	const char *metric = chosen_label(&reader->metrics),
		   *device = chosen_label(&reader->devices);
	g_autoptr(GString) name = g_string_new(metric);

	for (unsigned int i = 0; !*metric && i < reader->columns.nr_values; i++) {
		unsigned int index = reader->columns.values[i];

		g_string_append(name, i ? "+" : "");
		if (*cell_at(reader->table.headings, index))
			g_string_append(name, reader->table.headings->pdata[index]);
		else
			g_string_append_printf(name, "%u", index + 1);
	}
	if (*device)
		g_string_append_printf(name, " of %s", device);
	return g_utf8_make_valid(name->str, -1);
}

static void report_skips(const struct reader *reader)
{
	size_t count = reader->result->skipped_lines;
	const char *noun = reader->table.is_json ? (count == 1 ? "entry" : "entries") :
						   (count == 1 ? "line" : "lines");

	if (count)
		warnx("%s: skipped %zu %s%s%s", reader->table.text.name, count, noun,
		      count > MAX_REPORTED_LINES ? ", among them" : ":", reader->skips->str);
}

static void check_choices(const struct meter_choices *choices)
{
	if (choices->unit && !meter_unit_find(choices->unit))
		usage_error("--unit takes W, mW, uW, kW, J, mJ, uJ, kJ, Wh or kWh, not '%s'",
			    choices->unit);
	if (choices->decimal && g_ascii_strcasecmp(choices->decimal, "comma") &&
	    g_ascii_strcasecmp(choices->decimal, "point"))
		usage_error("--decimal takes comma or point, not '%s'", choices->decimal);
}

void meter_readings_read(struct meter_readings *readings, const char *path,
			 const struct meter_choices *choices)
{
	g_autoptr(GPtrArray) metrics = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) devices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) raw = g_array_new(FALSE, FALSE, sizeof(struct raw_reading));
	g_autoptr(GString) skips = g_string_new(NULL);
	struct reader reader = {
		.choices = choices,
		.result = readings,
		.metrics = { "metric", choices->metric, metrics, false },
		.devices = { "device", choices->device, devices, false },
		.raw = raw,
		.skips = skips,
	};
	const char *file;

	*readings = (struct meter_readings){ 0 };
	check_choices(choices);
	meter_table_open(&reader.table, path);
	file = reader.table.text.name;
	calendar_init(&reader.calendar, file);
	meter_columns_choose(&reader.columns, &reader.table, choices->time_column, choices->column);
	reader.calendar.number_unit_s = find_time_unit_s(&reader);
	while (meter_table_next(&reader.table))
		take_row(&reader);

	require_one_label(&reader.metrics, file);
	require_one_label(&reader.devices, file);
	report_skips(&reader);
	readings->column = name_column(&reader);
	if (!raw->len)
		errx(EXIT_FAILURE, "%s has no readings of %s", file,
		     quote_for_message(readings->column));
	resolve_readings(&reader);
	readings->is_mojitos =
		is_mojitos_energy(cell_at(reader.table.headings, reader.columns.values[0]));

	g_free(reader.decimal.doubt);
	calendar_clear(&reader.calendar);
	meter_table_close(&reader.table);
}
