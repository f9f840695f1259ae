// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <string.h>

#include "meter_file.h"

#define TIME_WORDS "time* *time date* datum zeit* uhrzeit heure epoch unix elapsed"
#define POWER_WORDS "power* pwr *leistung puissance potencia vermogen"
#define OTHER_WORDS                                                             \
	"volt* amp amps ampere* temp temperature* celsius freq* hz mhz factor " \
	"percent util* rpm va var"
#define FIRST_UNIX_TIME_S 1e9
#define MAX_LISTED 24

/* A higher rank wins, and a tie is ambiguous. */
enum rank {
	UNFIT,
	POSSIBLE,
	LIKELY,
	VERY_LIKELY,
	CERTAIN,
};

typedef enum rank (*ranker)(const struct meter_table *table, const struct meter_columns *columns,
			    unsigned int index);

bool is_mojitos_energy(const char *heading)
{
	return g_regex_match_simple("^(package-[0-9]{2,}|(dram|core|uncore|psys)[0-9]+)$", heading,
				    G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool is_other_quantity(const char *heading)
{
	return !meter_unit_in_heading(heading) &&
	       (heading_has_word(heading, OTHER_WORDS) || strchr(heading, '%') ||
		(heading_has_word(heading, "v a i u current") &&
		 !heading_has_word(heading, POWER_WORDS)));
}

static enum rank rank_time(const struct meter_table *table,
			   const struct meter_columns *columns G_GNUC_UNUSED, unsigned int index)
{
	const char *heading = cell_at(table->headings, index);
	bool is_named = heading_has_word(heading, TIME_WORDS) || headings_match(heading, "t") ||
			headings_match(heading, "ts");
	struct timestamp stamp;

	if (!timestamp_parse(cell_at(table->model, index), &stamp))
		return UNFIT;
	if (stamp.form >= TIMESTAMP_DATE || (is_named && stamp.seconds >= FIRST_UNIX_TIME_S))
		return CERTAIN;
	if (is_named || stamp.form == TIMESTAMP_CLOCK)
		return VERY_LIKELY;
	/* What is above such a column may be a title. */
	if (!index && stamp.seconds >= FIRST_UNIX_TIME_S)
		return LIKELY;
	if (meter_unit_in_heading(heading) || heading_has_word(heading, POWER_WORDS " value"))
		return UNFIT;
	if (stamp.seconds >= FIRST_UNIX_TIME_S || heading_has_word(heading, "s sec* ms t"))
		return LIKELY;
	return !index && table->model->len == 2 && !*heading ? POSSIBLE : UNFIT;
}

static enum rank rank_value(const struct meter_table *table, const struct meter_columns *columns,
			    unsigned int index)
{
	const char *heading = cell_at(table->headings, index);
	const struct unit *unit = meter_unit_in_heading(heading);
	struct number number;

	if (index == columns->time || index == columns->device || index == columns->metric ||
	    !number_parse(cell_at(table->model, index), &number))
		return UNFIT;
	if (*number.suffix)
		unit = meter_unit_find(number.suffix);
	if (!unit && (*number.suffix || is_other_quantity(heading)))
		return POSSIBLE;
	if (unit)
		return unit->kind == UNIT_ENERGY ? VERY_LIKELY : CERTAIN;
	if (heading_has_word(heading, POWER_WORDS) || headings_match(heading, "p") ||
	    (columns->metric != NO_COLUMN && headings_match(heading, "value")))
		return CERTAIN;
	if (heading_has_word(heading, "energ*") || is_mojitos_energy(heading))
		return VERY_LIKELY;
	return *heading || !table->header_lines ? LIKELY : POSSIBLE;
}

static char *list_columns(const struct meter_table *table, const struct meter_columns *columns,
			  ranker rank, enum rank least)
{
	GString *list = g_string_new(NULL);
	unsigned int count = 0;

	for (unsigned int i = 0; i < table->headings->len; i++) {
		const char *heading = cell_at(table->headings, i);
		g_autofree char *quoted =
			quote_for_message(*heading ? heading : cell_at(table->model, i));

		if (rank(table, columns, i) < least || ++count > MAX_LISTED)
			continue;
		g_string_append(list, list->len ? ", " : "");
		if (*heading)
			g_string_append(list, quoted);
		else
			g_string_append_printf(list, "%u (such as %s)", i + 1, quoted);
	}
	if (count > MAX_LISTED)
		g_string_append_printf(list, " and %u more", count - MAX_LISTED);
	return g_string_free(list, FALSE);
}

static unsigned int find_best(const struct meter_table *table, const struct meter_columns *columns,
			      ranker rank, enum rank *best_rank, unsigned int *ties)
{
	unsigned int best = NO_COLUMN;

	*best_rank = UNFIT;
	*ties = 0;
	for (unsigned int i = 0; i < table->model->len; i++) {
		enum rank own = rank(table, columns, i);

		*ties += own && own == *best_rank;
		if (own > *best_rank) {
			*best_rank = own;
			best = i;
			*ties = 0;
		}
	}
	return best;
}

static bool matches_without_unit(const char *heading, const char *name)
{
	g_autofree char *bare = g_strndup(heading, strcspn(heading, "[("));

	return headings_match(bare, name);
}

static bool matches_exactly(const char *heading, const char *name)
{
	return !strcmp(heading, name);
}

/* By its heading, ever more loosely, or by its number from 1. */
static unsigned int find_column(const struct meter_table *table, const char *name)
{
	static bool (*const matchers[])(const char *, const char *) = { matches_exactly,
									headings_match,
									matches_without_unit };
	unsigned int found = NO_COLUMN;
	guint64 number;

	for (size_t way = 0; way < G_N_ELEMENTS(matchers) && found == NO_COLUMN; way++) {
		for (unsigned int i = 0; i < table->headings->len; i++) {
			if (!*cell_at(table->headings, i) ||
			    !matchers[way](table->headings->pdata[i], name))
				continue;
			if (found != NO_COLUMN)
				errx(EXIT_FAILURE,
				     "%s: columns %u and %u are both called %s; give the number instead",
				     table->text.name, found + 1, i + 1, quote_for_message(name));
			found = i;
		}
	}
	if (found == NO_COLUMN &&
	    g_ascii_string_to_unsigned(name, 10, 1, table->headings->len, &number, NULL))
		return number - 1;
	return found;
}

static unsigned int require_column(const struct meter_table *table,
				   const struct meter_columns *columns, const char *name)
{
	unsigned int index = find_column(table, name);

	if (index == NO_COLUMN)
		errx(EXIT_FAILURE, "%s has no column %s; it has %s", table->text.name,
		     quote_for_message(name), list_columns(table, columns, rank_time, UNFIT));
	return index;
}

static unsigned int find_heading_among(const struct meter_table *table, const char *const *names)
{
	for (; *names; names++)
		for (unsigned int i = 0; i < table->headings->len; i++)
			if (headings_match(table->headings->pdata[i], *names))
				return i;
	return NO_COLUMN;
}

static bool model_has_form(const struct meter_table *table, unsigned int index,
			   enum timestamp_form form)
{
	struct timestamp stamp;

	return timestamp_parse(cell_at(table->model, index), &stamp) && stamp.form == form;
}

/* Of several that are as good, such as a date and the same in Unix time, the first. */
static void choose_time(struct meter_columns *columns, const struct meter_table *table,
			const char *name)
{
	unsigned int ties;
	enum rank rank;

	columns->time = name ? require_column(table, columns, name) :
			       find_best(table, columns, rank_time, &rank, &ties);
	if (columns->time == NO_COLUMN)
		errx(EXIT_FAILURE,
		     "%s: no column is clearly the time; give --time-column, one of %s",
		     table->text.name, list_columns(table, columns, rank_time, UNFIT));
	if (!model_has_form(table, columns->time, TIMESTAMP_DATE))
		return;
	for (unsigned int i = 0; i < table->model->len && columns->clock == NO_COLUMN; i++)
		if (model_has_form(table, i, TIMESTAMP_CLOCK))
			columns->clock = i;
}

static void choose_value(struct meter_columns *columns, const struct meter_table *table)
{
	unsigned int ties;
	enum rank rank;

	columns->values[columns->nr_values++] = find_best(table, columns, rank_value, &rank, &ties);
	if (rank < LIKELY)
		errx(EXIT_FAILURE,
		     "%s: no column is clearly power or energy; give --column, one of %s",
		     table->text.name, list_columns(table, columns, rank_value, UNFIT));
	if (ties)
		errx(EXIT_FAILURE, "%s: the column is ambiguous; give --column, one of %s",
		     table->text.name, list_columns(table, columns, rank_value, rank));
}

static void take_named_values(struct meter_columns *columns, const struct meter_table *table,
			      const char *names)
{
	g_auto(GStrv) parts = g_strsplit(names, "+", MAX_SUMMED_COLUMNS);

	if (!parts[0] || find_column(table, names) != NO_COLUMN) {
		columns->values[columns->nr_values++] = require_column(table, columns, names);
		return;
	}
	for (char **part = parts; *part; part++)
		columns->values[columns->nr_values++] = require_column(table, columns, *part);
}

void meter_columns_choose(struct meter_columns *columns, const struct meter_table *table,
			  const char *time_name, const char *value_names)
{
	static const char *const metrics[] = { "metric_id", "metric", "metric_name", NULL };
	static const char *const devices[] = { "device_id", "device",	"uuid",	  "pci.bus_id",
					       "entity_id", "hostname", "host",	  "node",
					       "meter_id",  "sensor",	"outlet", NULL };
	static const char *const gpu_numbers[] = { "index", "gpu", NULL };

	*columns = (struct meter_columns){
		.time = NO_COLUMN,
		.clock = NO_COLUMN,
		.metric = find_heading_among(table, metrics),
		.device = find_heading_among(table, devices),
	};
	/* Such a heading may also be over the power of that device. */
	if (columns->device != NO_COLUMN &&
	    model_has_form(table, columns->device, TIMESTAMP_NUMBER) &&
	    (table->model->len == 2 || strpbrk(cell_at(table->model, columns->device), ".,")) &&
	    !table->is_json)
		columns->device = NO_COLUMN;
	/* Anywhere but in nvidia-smi's output, an index counts the rows. */
	for (unsigned int i = 0; i < table->headings->len; i++)
		if (!g_ascii_strncasecmp(table->headings->pdata[i], "power.draw", 10) &&
		    find_heading_among(table, gpu_numbers) != NO_COLUMN)
			columns->device = find_heading_among(table, gpu_numbers);
	choose_time(columns, table, time_name);
	if (value_names)
		take_named_values(columns, table, value_names);
	else
		choose_value(columns, table);
}
