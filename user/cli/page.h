/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An HTML page, built in a GString. All text is escaped here, whatever bytes it holds. */
#ifndef GERYON_CLI_PAGE_H
#define GERYON_CLI_PAGE_H

#include <glib.h>

#define NR_CHART_COLOURS 8
#define COLOUR_STATIC "#c9ced6"
#define COLOUR_OTHERS "#7d8696"
#define COLOUR_INTERRUPTS "#6b4f3a"
#define COLOUR_UNATTRIBUTED "#e8d9c0"
#define COLOUR_METER "#111111"

extern const char *const chart_colours[NR_CHART_COLOURS];

GString *page_begin(const char *title);
void page_end(GString *page);

void page_element(GString *page, const char *tag, const char *attributes, const char *text);
void page_heading(GString *page, const char *text);
void page_paragraph(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A paragraph that must not be missed. */
void page_notice(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void page_legend_entry(GString *page, const char *colour, gboolean is_line, const char *text);

/* @headings are separated by '|'. The first column holds names, and the others figures. */
void page_begin_table(GString *page, const char *id, const char *headings);
void page_row(GString *page, const char *name);
/* Each of these is a dash if the figure is NAN. */
void page_number(GString *page, double number, int decimals, const char *unit);
void page_amount(GString *page, double amount, const char *unit); /* to three digits at least */
void page_energy(GString *page, double energy_j);
void page_duration(GString *page, double duration_s);
void page_end_table(GString *page);

#endif /* GERYON_CLI_PAGE_H */
