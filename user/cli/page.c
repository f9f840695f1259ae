// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "names.h"
#include "page.h"
#include "quantity.h"

const char *const chart_colours[NR_CHART_COLOURS] = {
	"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5cc4", "#b5bd2f",
};

/* The policy lets the page load and run nothing, should a name ever slip through as markup. */
static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\""
	" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	"body { font: 15px/1.5 system-ui, sans-serif; color: #1d2430; background: #fff;\n"
	"  max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }\n"
	"h1 { font-size: 1.7rem; margin-bottom: .2rem }\n"
	"h2 { font-size: 1.2rem; margin: 2.2rem 0 .4rem }\n"
	"p { margin: .4rem 0; color: #4a5361 }\n"
	".notice { color: inherit; background: #fff4d6; border-left: 4px solid #e69f00;\n"
	"  padding: .5rem .8rem }\n"
	"figure { margin: .8rem 0; break-inside: avoid }\n"
	"svg { width: 100%; height: auto }\n"
	"figcaption { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; font-size: .9rem }\n"
	"figcaption i { display: inline-block; width: .9em; margin-right: .4em;\n"
	"  vertical-align: middle; border-top: .9em solid }\n"
	"figcaption i.line { width: 1.4em; border-top-width: 3px }\n"
	".table { overflow-x: auto; margin: .8rem 0 }\n"
	"table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .25rem .6rem; text-align: right; border-bottom: 1px solid #e3e6eb }\n"
	"th { border-bottom-color: #8a93a1; vertical-align: bottom; overflow-wrap: normal }\n"
	"td { white-space: nowrap }\n"
	"tr > :first-child { text-align: left; white-space: normal; min-width: 8em }\n"
	"</style>\n";

static void append_text(GString *page, const char *bytes)
{
	g_autoptr(GString) shown = name_escape(g_string_new(NULL), bytes, NAME_IN_PAGE);
	g_autofree char *escaped = g_markup_escape_text(shown->str, -1);

	g_string_append(page, escaped);
}

void page_element(GString *page, const char *tag, const char *attributes, const char *text)
{
	g_string_append_printf(page, "<%s%s>", tag, attributes);
	append_text(page, text);
	g_string_append_printf(page, "</%s>\n", tag);
}

GString *page_begin(const char *title)
{
	GString *page = g_string_new(head);

	page_element(page, "title", "", title);
	g_string_append(page, "</head>\n<body>\n");
	page_element(page, "h1", "", title);
	return page;
}

void page_end(GString *page)
{
	g_string_append(page, "</body>\n</html>\n");
}

void page_heading(GString *page, const char *text)
{
	page_element(page, "h2", "", text);
}

G_GNUC_PRINTF(3, 0)
static void append_paragraph(GString *page, const char *attributes, const char *format,
			     va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	page_element(page, "p", attributes, text);
}

void page_paragraph(GString *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	append_paragraph(page, "", format, arguments);
	va_end(arguments);
}

void page_notice(GString *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	append_paragraph(page, " class=\"notice\"", format, arguments);
	va_end(arguments);
}

void page_legend_entry(GString *page, const char *colour, gboolean is_line, const char *text)
{
	g_string_append_printf(page, "<span><i%s style=\"color: %s\"></i>",
			       is_line ? " class=\"line\"" : "", colour);
	append_text(page, text);
	g_string_append(page, "</span>\n");
}

void page_begin_table(GString *page, const char *id, const char *headings)
{
	g_auto(GStrv) each = g_strsplit(headings, "|", -1);

	g_string_append_printf(page, "<div class=\"table\"><table id=\"%s\">\n<tr>", id);
	for (char **heading = each; *heading; heading++)
		page_element(page, "th", "", *heading);
}

void page_row(GString *page, const char *name)
{
	g_string_append(page, "</tr>\n<tr>");
	page_element(page, "td", "", name);
}

/* Frees @text, which is NULL if unknown. */
static void append_cell(GString *page, char *text)
{
	page_element(page, "td", "", text ?: "-");
	g_free(text);
}

void page_number(GString *page, double number, int decimals, const char *unit)
{
	if (fabs(number) * pow(10, decimals) < 0.5)
		number = 0; /* not -0.0 */
	append_cell(page, isfinite(number) ? g_strdup_printf("%.*f%s%s", decimals, number,
							     *unit ? " " : "", unit) :
					     NULL);
}

void page_amount(GString *page, double amount, const char *unit)
{
	page_number(page, amount, decimals_for(amount), unit);
}

static gboolean is_countable(double count)
{
	return count >= 0 && count < (double)INT64_MAX;
}

void page_energy(GString *page, double energy_j)
{
	double energy_uj = round(energy_j * 1e6);

	append_cell(page, is_countable(energy_uj) ? format_energy(energy_uj) : NULL);
}

void page_duration(GString *page, double duration_s)
{
	double duration_ns = round(duration_s * 1e3) * 1e6;

	append_cell(page, is_countable(duration_ns) ? format_duration(duration_ns) : NULL);
}

void page_end_table(GString *page)
{
	g_string_append(page, "</tr>\n</table></div>\n");
}
