// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <stdarg.h>

#include "report.h"
#include "summary.h"

#define LABEL_WIDTH 14

json_t *summary_figure(double figure)
{
	/* Adding zero turns -0 into 0. */
	double rounded = round(figure * 1e6) / 1e6 + 0.0;

	return isfinite(rounded) ? json_real(rounded) : json_null();
}

void summary_print_json(json_t *document)
{
	if (!document || json_dumpf(document, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16)))
		err(EXIT_FAILURE, "cannot write the output");
	putchar('\n');
	json_decref(document);
	flush_output();
}

void summary_print_line(const char *label, const char *format, ...)
{
	va_list arguments;

	printf("%-*s", LABEL_WIDTH, label);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	flush_output();
}
