// SPDX-License-Identifier: GPL-2.0-or-later
/* Single words: what an option is given, and what a task calls itself. */
#include <locale.h>
#include <string.h>

#include "choices.h"
#include "column.h"
#include "ctl/top/top.h"
#include "exporter/registry.h"
#include "fuzz.h"
#include "quantity.h"

#define MAX_WIDTH 24

static bool read_quantity(struct input input)
{
	static bool (*const parsers[])(const char *, uint64_t *) = {
		parse_duration_ns,
		parse_power_mw,
		parse_energy_uj,
		parse_percent_ppm,
	};
	g_autofree char *text = g_strchomp(text_of(input));
	bool accepted = false;
	uint64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(parsers); i++) {
		if (!parsers[i](text, &value))
			continue;
		accepted = true;
		g_assert(value <= INT64_MAX);
		g_free(format_duration(value));
		g_free(format_energy(value));
	}
	return accepted;
}

static bool read_domains(struct input input)
{
	g_autofree char *text = text_of(input);
	unsigned int domains = require_domain_set(text);
	g_autofree char *written = format_domain_set(domains);

	g_assert(require_domain_set(written) == domains);
	return true;
}

/* Frees @text. A terminal would obey a control character. */
static void check_inert(char *text)
{
	g_assert(g_utf8_validate(text, -1, NULL));
	for (const char *next = text; *next; next = g_utf8_next_char(next))
		g_assert(!g_unichar_iscntrl(g_utf8_get_char(next)));
	g_free(text);
}

static char *as_csv(const char *name)
{
	size_t size;
	char *text;
	FILE *stream = open_memstream(&text, &size);

	cell_write_csv(stream, COLUMN_TEXT, (union cell){ name });
	fclose(stream);
	return text;
}

/* No name is refused, so this says whether JSON could hold it as it is. */
static bool read_task_name(struct input input)
{
	g_autofree char *name = text_of(input);
	json_auto_t *json = cell_to_json(COLUMN_TEXT, (union cell){ name });

	setlocale(LC_CTYPE, "C.UTF-8");
	for (enum fit fit = FIT_LEFT; fit <= FIT_PATH; fit++)
		check_inert(fit_text(name, (int)(input.size % MAX_WIDTH), fit));
	check_inert(labels_of("program", name, NULL));
	check_inert(as_csv(name));
	g_assert(json);
	return !g_strcmp0(json_string_value(json), name);
}

const struct target text_targets[] = {
	{ "quantity", read_quantity, 2000 },
	{ "domains", read_domains, 1000 },
	{ "task_name", read_task_name, 2000 },
	{ 0 },
};
