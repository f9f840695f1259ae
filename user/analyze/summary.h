/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Results that are a few signed figures, which struct column cannot hold. */
#ifndef GERYON_ANALYZE_SUMMARY_H
#define GERYON_ANALYZE_SUMMARY_H

#include <jansson.h>

/* Rounded to millionths, and null if it is not finite. */
json_t *summary_figure(double figure);
/* Prints @document as a line, and drops it. */
void summary_print_json(json_t *document);
/* A line for people: a label, then a value. */
void summary_print_line(const char *label, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif /* GERYON_ANALYZE_SUMMARY_H */
