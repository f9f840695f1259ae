/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A number in a cell, as any country writes it. */
#ifndef GERYON_ANALYZE_INPUT_NUMBER_H
#define GERYON_ANALYZE_INPUT_NUMBER_H

#include <stdbool.h>

/* One of the two is NAN if the text cannot be read that way. */
struct number {
	double by_point; /* 1,234.5 */
	double by_comma; /* 1.234,5 */
	const char *suffix; /* what follows it in the text, such as a unit */
};

/* False unless @text starts with a finite number, and has no digit after it. */
bool number_parse(const char *text, struct number *number);
/* Such as 1,234, but not 1234 or 1,23. */
bool number_is_ambiguous(const struct number *number);
/* @decimal_comma decides only what is ambiguous. */
double number_value(const struct number *number, bool decimal_comma);
/* Empty, or one of the words that programs write for that. */
bool number_is_unknown(const char *text);

#endif /* GERYON_ANALYZE_INPUT_NUMBER_H */
