// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>

#include "model.h"
#include "report.h"

#define NUMBER(member) column_number_at, .which = offsetof(struct geryon_external, member)

static const struct column external_columns[] = {
	{ "name", "TRAINED", COLUMN_TEXT, column_text_at,
	  .which = offsetof(struct geryon_external, name) },
	{ "interval_ms", "INTERVAL_MS", COLUMN_INTEGER, NUMBER(interval_ms) },
	{ "samples", "SAMPLES", COLUMN_INTEGER, NUMBER(samples) },
	{ "power_w", "POWER", COLUMN_WATTS, NUMBER(power_uw) },
	{ "total_uj", "TOTAL", COLUMN_MICROJOULES, NUMBER(total_uj) },
	{ "static_uj", "STATIC", COLUMN_MICROJOULES, NUMBER(static_uj) },
	{ "tasks_uj", "TASKS", COLUMN_MICROJOULES, NUMBER(tasks_uj) },
	{ "unattributed_uj", "UNATTRIBUTED", COLUMN_MICROJOULES, NUMBER(unattributed_uj) },
	{ "limit_mw", "LIMIT", COLUMN_MILLIWATTS, NUMBER(limit_mw), COLUMN_ON_REQUEST },
	{ "out_of_range", "OUTSIDE", COLUMN_INTEGER, NUMBER(out_of_range), COLUMN_ON_REQUEST },
	{ 0 },
};

/* In the units of the model's file. */
enum level {
	LEVEL_LOW,
	LEVEL_HIGH,
	LEVEL_VALUE,
	NR_LEVELS
};

struct input_row {
	const struct geryon_input_state *state;
	char texts[NR_LEVELS][32];
};

static uint64_t level_of(const struct geryon_input_state *state, size_t level)
{
	const uint64_t levels[] = { state->input.low, state->input.high, state->value };

	return levels[level];
}

static double in_file_units(const struct geryon_input_state *state, size_t level)
{
	return (double)level_of(state, level) / model_input_scale(state->input.name);
}

static union cell get_level(void *data, size_t level)
{
	struct input_row *row = data;

	if (level_of(row->state, level) == GERYON_UNKNOWN)
		return (union cell){ .text = NULL };
	g_snprintf(row->texts[level], sizeof(row->texts[level]), "%.4g",
		   in_file_units(row->state, level));
	return (union cell){ .text = row->texts[level] };
}

static union cell get_label(void *data, size_t is_unit)
{
	const char *name = ((struct input_row *)data)->state->input.name;

	return (union cell){ .text = is_unit ? model_input_unit(name) : name };
}

static union cell get_outside(void *data, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .number = ((struct input_row *)data)->state->out_of_range };
}

static const struct column input_columns[] = {
	{ "name", "INPUT", COLUMN_TEXT, get_label, .which = false },
	{ "unit", "UNIT", COLUMN_TEXT, get_label, .which = true },
	{ "low", "LOW", COLUMN_TEXT, get_level, .which = LEVEL_LOW },
	{ "high", "HIGH", COLUMN_TEXT, get_level, .which = LEVEL_HIGH },
	{ "value", "LAST", COLUMN_TEXT, get_level, .which = LEVEL_VALUE },
	{ "out_of_range", "OUTSIDE", COLUMN_INTEGER, .get = get_outside },
	{ 0 },
};

/* A table has the levels as text, and JSON as numbers. */
static json_t *input_to_json(const struct geryon_input_state *state)
{
	json_t *object = row_to_json(input_columns, &(struct input_row){ .state = state });

	for (const struct column *column = input_columns; column->key; column++)
		if (column->get == get_level && level_of(state, column->which) != GERYON_UNKNOWN)
			json_object_set_new(object, column->key,
					    json_real(in_file_units(state, column->which)));
	return object;
}

json_t *external_to_json(struct geryon_external *external)
{
	json_t *object, *inputs;

	if (!external)
		return json_null();
	object = row_to_json(external_columns, external);
	inputs = json_array();
	for (struct geryon_input_state **each = external->inputs; *each; each++)
		json_array_append_new(inputs, input_to_json(*each));
	json_object_set_new(object, "inputs", inputs);
	return object;
}

void external_print(struct geryon_external *external)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);

	if (!external)
		return;
	for (struct geryon_input_state **each = external->inputs; *each; each++) {
		struct input_row row = { .state = *each };

		g_ptr_array_add(rows, g_memdup2(&row, sizeof(row)));
	}
	report_print_plain(REPORT_TABLE, external_columns, (void *[]){ external }, 1);
	putchar('\n');
	report_print_plain(REPORT_TABLE, input_columns, rows->pdata, rows->len);
}

void external_warn_of_range(const struct geryon_external *external)
{
	if (!external)
		return;
	for (struct geryon_input_state **each = external->inputs; *each; each++)
		if ((*each)->out_of_range && (*each)->out_of_range != GERYON_UNKNOWN)
			warnx("%s was far outside the model's range in %" PRIu64 " of %" PRIu64
			      " intervals; record such a load, and train again",
			      (*each)->input.name, (*each)->out_of_range, external->samples);
}
