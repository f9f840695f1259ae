// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "parts.h"
#include "timestamp.h"

#define J_PER_KWH 3.6e6

static void begin_billed_table(GString *page, const char *id, const char *headings,
			       const struct page_request *request)
{
	g_autofree char *all =
		g_strconcat(headings, "|Energy|kWh", isnan(request->price_per_kwh) ? "" : "|Cost",
			    isnan(request->co2_g_per_kwh) ? "" : "|CO\u2082", NULL);

	page_begin_table(page, id, all);
}

static void bill(GString *page, double energy_j, const struct page_request *request)
{
	double kwh = energy_j / J_PER_KWH, co2_g = kwh * request->co2_g_per_kwh;

	page_energy(page, energy_j);
	page_amount(page, kwh, "");
	if (!isnan(request->price_per_kwh))
		page_amount(page, kwh * request->price_per_kwh, request->currency);
	if (!isnan(request->co2_g_per_kwh))
		page_amount(page, co2_g < 1000 ? co2_g : co2_g / 1000, co2_g < 1000 ? "g" : "kg");
}

void section_period(GString *page, double start_s, double end_s)
{
	g_autofree char *start = format_unix_time(start_s), *end = format_unix_time(end_s);

	page_paragraph(page, "From %s to %s.", start, end);
}

void section_totals(GString *page, const struct energy_line *lines,
		    const struct page_request *request)
{
	page_heading(page, "Totals");
	begin_billed_table(page, "totals", "Source|Time covered|Mean power", request);
	for (const struct energy_line *line = lines; line->name; line++) {
		if (isnan(line->energy_j))
			continue;
		page_row(page, line->name);
		page_duration(page, line->duration_s);
		page_number(page, line->energy_j / line->duration_s, 1, "W");
		bill(page, line->energy_j, request);
	}
	page_end_table(page);
	if (isnan(request->price_per_kwh))
		page_paragraph(page, "For costs, give --price.");
	else
		page_paragraph(page, "A kWh costs %g%s%s.", request->price_per_kwh,
			       *request->currency ? " " : "", request->currency);
	if (isnan(request->co2_g_per_kwh))
		page_paragraph(page, "For emissions, give --co2.");
	else
		page_paragraph(page, "A kWh emits %g g of CO\u2082.", request->co2_g_per_kwh);
}

void section_books(GString *page, const struct energy_line *lines,
		   const struct page_request *request)
{
	const struct energy_line *total = lines;

	while (total[1].name)
		total++;
	page_heading(page, "The books");
	begin_billed_table(page, "books", "Part|Share|Mean power", request);
	for (const struct energy_line *line = lines; line->name; line++) {
		page_row(page, line->name);
		page_number(page, 100 * line->energy_j / total->energy_j, 1, "%");
		page_number(page, line->energy_j / line->duration_s, 1, "W");
		bill(page, line->energy_j, request);
	}
	page_end_table(page);
}

static void add_consumer(struct consumer *sum, const struct consumer *consumer)
{
	sum->runs += consumer->runs;
	sum->time_s += consumer->time_s;
	if (!isnan(consumer->energy_j))
		sum->energy_j = fmax(sum->energy_j, 0) + consumer->energy_j;
}

static void consumer_row(GString *page, const struct consumer *consumer, double all_j,
			 const struct page_request *request)
{
	page_row(page, consumer->name);
	page_number(page, consumer->runs, 0, "");
	page_duration(page, consumer->time_s);
	page_number(page, 100 * consumer->energy_j / all_j, 1, "%");
	bill(page, consumer->energy_j, request);
}

void section_consumers(GString *page, const GArray *consumers, const char *headings,
		       const struct page_request *request)
{
	g_autofree char *all_headings =
		g_strdup_printf("%s|%s|Share", request->grouping->heading, headings);
	g_autofree char *more = g_strdup_printf("(%zu more)", consumers->len - request->top);
	struct consumer all = { .energy_j = NAN }, rest = { more, .energy_j = NAN };

	for (size_t i = 0; i < consumers->len; i++) {
		add_consumer(&all, &g_array_index(consumers, struct consumer, i));
		if (i >= request->top)
			add_consumer(&rest, &g_array_index(consumers, struct consumer, i));
	}
	page_heading(page, "Top consumers");
	begin_billed_table(page, "consumers", all_headings, request);
	for (size_t i = 0; i < MIN(consumers->len, request->top); i++)
		consumer_row(page, &g_array_index(consumers, struct consumer, i), all.energy_j,
			     request);
	if (consumers->len > request->top)
		consumer_row(page, &rest, all.energy_j, request);
	page_end_table(page);
}
