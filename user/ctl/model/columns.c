// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include <glib.h>

#include "model.h"

#define EFFICIENCY_PREFIX "e_"

enum model_label {
	DOMAIN_NAME,
	SHARING_NAME
};

static union cell get_label(void *row, size_t label)
{
	const struct geryon_model *model = row;

	if (label == DOMAIN_NAME)
		return (union cell){ .text = geryon_domain_name(model->domain) };
	return (union cell){ .text = geryon_sharing_name(model->sharing) };
}

#define NUMBER(member) column_number_at, offsetof(struct geryon_model, member)

const struct column model_columns[] = {
	{ "package", "PKG", COLUMN_IDENTIFIER, NUMBER(package), .help = "physical package id" },
	{ "die", "DIE", COLUMN_IDENTIFIER, NUMBER(die),
	  .help = "die, where each has its own counters" },
	{ "domain", "DOMAIN", COLUMN_TEXT, get_label, DOMAIN_NAME,
	  .help = "package, cores, gpu, dram or psys" },
	{ "sharing", "SHARING", COLUMN_TEXT, get_label, SHARING_NAME,
	  .help = "learning, holding or cpu-time" },
	{ "samples", "SAMPLES", COLUMN_INTEGER, NUMBER(samples), .help = "windows learned from" },
	{ "fits", "FITS", COLUMN_INTEGER, NUMBER(fits),
	  .help = "times that the coefficients were fitted" },
	{ "programs", "PROGRAMS", COLUMN_INTEGER, NUMBER(programs),
	  .help = "workloads with costs of their own" },
	{ "dynamic_w", "DYNAMIC", COLUMN_WATTS, NUMBER(dynamic_uw),
	  .help = "recent mean power above static" },
	{ "regression_error_w", "ERROR", COLUMN_WATTS, NUMBER(regression_error_uw),
	  .help = "the regression's recent mean absolute error" },
	{ "gained_error_w", "GAINED", COLUMN_WATTS, NUMBER(gained_error_uw),
	  .help = "the error by the learned costs (package and dram)" },
	{ "time_error_w", "TIMED", COLUMN_WATTS, NUMBER(time_error_uw),
	  .help = "the error by CPU time alone (package and dram)" },
	{ 0 },
};

/* What draws a coefficient's watts. NULL for a term that is newer than this program. */
static const char *unit_of(const char *term)
{
	static const char *const units[][2] = {
		{ "time", "busy CPU" },
		{ "cycles", "CPU at the nominal clock" },
		{ "fast_cycles", "CPU at the nominal clock" },
		{ "solo_cycles", "CPU at the nominal clock, its sibling idle" },
		{ "instructions", "instruction in each nominal cycle" },
		{ "cache_misses", "10 misses a microsecond" },
		{ "core_energy", "10 W on the per-core sensors" },
		{ "awake", "package with any CPU busy" },
	};

	if (g_str_has_prefix(term, EFFICIENCY_PREFIX))
		term += strlen(EFFICIENCY_PREFIX);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (!strcmp(term, units[i][0]))
			return units[i][1];
	return NULL;
}

enum coefficient_part {
	PART_PACKAGE,
	PART_DIE,
	PART_DOMAIN,
	PART_TERM,
	PART_POWER,
	PART_UNIT
};

static union cell get_part(void *data, size_t part)
{
	const struct coefficient_row *row = data;

	switch (part) {
	case PART_PACKAGE:
		return (union cell){ .number = row->model->package };
	case PART_DIE:
		return (union cell){ .number = row->model->die };
	case PART_DOMAIN:
		return (union cell){ .text = geryon_domain_name(row->model->domain) };
	case PART_TERM:
		return (union cell){ .text = row->coefficient->name };
	case PART_POWER:
		return (union cell){ .number = row->coefficient->power_uw };
	default:
		return (union cell){ .text = unit_of(row->coefficient->name) };
	}
}

const struct column coefficient_columns[] = {
	{ "package", "PKG", COLUMN_IDENTIFIER, get_part, .which = PART_PACKAGE },
	{ "die", "DIE", COLUMN_IDENTIFIER, get_part, .which = PART_DIE },
	{ "domain", "DOMAIN", COLUMN_TEXT, get_part, .which = PART_DOMAIN },
	{ "term", "TERM", COLUMN_TEXT, get_part, .which = PART_TERM },
	{ "coefficient_w", "COEFFICIENT", COLUMN_WATTS, get_part, .which = PART_POWER },
	{ "unit", "PER", COLUMN_TEXT, get_part, .which = PART_UNIT },
	{ 0 },
};
