// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "book_columns.h"
#include "model.h"
#include "report.h"

#define EFFICIENCY_PREFIX "e_"

#define NUMBER(member) column_number_at, offsetof(struct geryon_model, member)

const struct column model_columns[] = {
	PACKAGE_COLUMN(struct geryon_model),
	DIE_COLUMN(struct geryon_model),
	DOMAIN_COLUMN(struct geryon_model),
	SHARING_COLUMN(struct geryon_model),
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

struct coefficient_row {
	uint64_t package;
	uint64_t die;
	enum geryon_domain domain;
	const char *term;
	uint64_t power_uw;
	const char *unit;
};

#define AT(member) .which = offsetof(struct coefficient_row, member)

void print_coefficients(struct geryon_model **models)
{
	struct column columns[] = {
		PACKAGE_COLUMN(struct coefficient_row),
		DIE_COLUMN(struct coefficient_row),
		DOMAIN_COLUMN(struct coefficient_row),
		{ "term", "TERM", COLUMN_TEXT, column_text_at, AT(term) },
		{ "coefficient_w", "COEFFICIENT", COLUMN_WATTS, column_number_at, AT(power_uw) },
		{ "unit", "PER", COLUMN_TEXT, column_text_at, AT(unit) },
		{ 0 },
	};
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);

	for (struct geryon_model **model = models; *model; model++) {
		for (struct geryon_coefficient **each = (*model)->coefficients; *each; each++) {
			struct coefficient_row row = { (*model)->package, (*model)->die,
						       (*model)->domain,  (*each)->name,
						       (*each)->power_uw, unit_of((*each)->name) };

			g_ptr_array_add(rows, g_memdup2(&row, sizeof(row)));
		}
	}
	if (!models[0] || !rows->len) {
		puts("\nNo coefficients yet: a model learns while its package is at work.");
		return;
	}
	if (models[0]->die == GERYON_UNKNOWN)
		columns[1].flags = COLUMN_ON_REQUEST;
	putchar('\n');
	report_print_plain(REPORT_TABLE, columns, rows->pdata, rows->len);
}
