// SPDX-License-Identifier: GPL-2.0-or-later
/* The totals, and the table of functions. */
#include <inttypes.h>
#include <string.h>

#include <libgeryon.h>

#include "formats.h"
#include "quantity.h"
#include "report.h"

struct function_row {
	const char *name;
	uint64_t energy_uj;
	uint64_t share_upercent;
	uint64_t cpu_ns;
	uint64_t power_uw;
	uint64_t samples;
	uint64_t total_uj;
	uint64_t baseline_uj;
	char *change;
	uint64_t rank; /* the largest comes first */
};

#define NUMBER(member) .get = column_number_at, .which = offsetof(struct function_row, member)
#define TEXT(member) .get = column_text_at, .which = offsetof(struct function_row, member)

static const struct column usage_columns[] = {
	{ "energy_uj", "ENERGY", COLUMN_MICROJOULES, NUMBER(energy_uj) },
	{ "energy_percent", "%", COLUMN_PERCENT, NUMBER(share_upercent) },
	{ "cpu_ns", "CPU", COLUMN_NANOSECONDS, NUMBER(cpu_ns) },
	{ "power_w", "POWER", COLUMN_WATTS, NUMBER(power_uw) },
	{ "samples", "SAMPLES", COLUMN_INTEGER, NUMBER(samples) },
	{ "total_uj", "TOTAL", COLUMN_MICROJOULES, NUMBER(total_uj) },
	{ "name", "FUNCTION", COLUMN_TEXT, TEXT(name) },
	{ 0 },
};

static const struct column change_columns[] = {
	{ "change", "CHANGE", COLUMN_TEXT, TEXT(change) },
	{ "baseline_uj", "BASELINE", COLUMN_MICROJOULES, NUMBER(baseline_uj) },
	{ "energy_uj", "ENERGY", COLUMN_MICROJOULES, NUMBER(energy_uj) },
	{ "cpu_ns", "CPU", COLUMN_NANOSECONDS, NUMBER(cpu_ns) },
	{ "power_w", "POWER", COLUMN_WATTS, NUMBER(power_uw) },
	{ "name", "FUNCTION", COLUMN_TEXT, TEXT(name) },
	{ 0 },
};

static uint64_t size_of_change_uj(const struct usage *usage)
{
	return MAX(usage->energy_uj, usage->baseline_uj) -
	       MIN(usage->energy_uj, usage->baseline_uj);
}

char *describe_change(const struct usage *usage)
{
	g_autofree char *size = format_energy(size_of_change_uj(usage));

	return g_strconcat(usage->energy_uj < usage->baseline_uj ? "-" : "+", size, NULL);
}

/* @part / @whole x @factor, or unknown. */
static uint64_t scaled(uint64_t part, uint64_t whole, uint64_t factor)
{
	return whole ? MIN((unsigned __int128)part * factor / whole, GERYON_UNKNOWN) :
		       GERYON_UNKNOWN;
}

static int compare_rows(const void *a, const void *b)
{
	const struct function_row *first = a, *second = b;

	if (first->rank != second->rank)
		return first->rank > second->rank ? -1 : 1;
	return strcmp(first->name, second->name);
}

static void row_clear(void *row)
{
	g_free(((struct function_row *)row)->change);
}

static GArray *list_functions(const struct profile *profile)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct function_row));

	g_array_set_clear_func(rows, row_clear);
	for (unsigned int i = 0; i < profile->frames->len; i++) {
		const struct frame *frame = profile->frames->pdata[i];
		const struct usage *own = &frame->own;
		struct function_row row = {
			.name = frame->name,
			.energy_uj = own->energy_uj,
			.share_upercent =
				scaled(own->energy_uj, profile->root->total.energy_uj, 100000000),
			.cpu_ns = profile->event ? own->cpu_ns : GERYON_UNKNOWN,
			.power_uw = scaled(own->energy_uj, own->cpu_ns, NS_PER_S),
			.samples = profile->event ? own->samples : GERYON_UNKNOWN,
			.total_uj = frame->total.energy_uj,
			.baseline_uj = own->baseline_uj,
			.rank = size_of_change_uj(own),
		};

		if (usage_is_empty(&frame->total))
			continue;
		row.change = profile->has_baseline ? describe_change(own) : NULL;
		g_array_append_val(rows, row);
	}
	g_array_sort(rows, compare_rows);
	return rows;
}

json_t *functions_to_json(const struct profile *profile)
{
	g_autoptr(GArray) rows = list_functions(profile);
	json_t *array = json_array();

	for (unsigned int i = 0; i < rows->len; i++) {
		struct function_row *row = &g_array_index(rows, struct function_row, i);
		json_t *object = row_to_json(usage_columns, row);

		if (profile->has_baseline)
			json_object_set_new(object, "baseline_uj", json_number(row->baseline_uj));
		json_array_append_new(array, object);
	}
	return array;
}

char *describe_profile(const struct profile *profile)
{
	const struct usage *total = &profile->root->total;
	g_autofree char *energy = format_energy(total->energy_uj);
	g_autofree char *cpu = format_duration(total->cpu_ns);
	g_autofree char *baseline = format_energy(total->baseline_uj);
	g_autofree char *change = describe_change(total);
	GString *text = g_string_new(energy);

	if (profile->modelled_by)
		g_string_append_printf(text, " (modelled by %s)", profile->modelled_by);
	if (profile->has_baseline)
		g_string_append_printf(text, ", %s on the baseline's %s,", change, baseline);
	if (profile->event)
		g_string_append_printf(
			text, " in %s of CPU time; %" PRIu64 " samples by %s at %" PRIu64 " Hz",
			cpu, total->samples, profile->event, profile->frequency_hz);
	else if (profile->has_baseline)
		g_string_truncate(text, text->len - 1);
	return g_string_free(text, FALSE);
}

GPtrArray *list_losses(const struct profile *profile)
{
	GPtrArray *losses = g_ptr_array_new_with_free_func(g_free);

	if (profile->lost_samples)
		g_ptr_array_add(losses, g_strdup_printf("lost samples: at least %" PRIu64
							"; lower --frequency or --stack-size",
							profile->lost_samples));
	if (profile->missed_windows)
		g_ptr_array_add(losses, g_strdup_printf("missed windows: %" PRIu64
							"; their energy is in [not followed]",
							profile->missed_windows));
	if (profile->shortened_stacks)
		g_ptr_array_add(losses, g_strdup_printf("stacks cut short: %" PRIu64
							", as a profile holds %d nodes",
							profile->shortened_stacks, MAX_NODES));
	return losses;
}

void print_summary(const struct profile *profile, unsigned int limit)
{
	g_autoptr(GArray) rows = list_functions(profile);
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	g_autofree char *description = describe_profile(profile);

	for (unsigned int i = 0; i < rows->len && i < limit; i++)
		if (g_array_index(rows, struct function_row, i).rank)
			g_ptr_array_add(shown, &g_array_index(rows, struct function_row, i));
	printf("%s: %s\n%s", profile->subject, description, shown->len ? "\n" : "");
	if (shown->len)
		report_print_plain(REPORT_TABLE,
				   profile->has_baseline ? change_columns : usage_columns,
				   shown->pdata, shown->len);
}
