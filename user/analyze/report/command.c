// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <string.h>

#include "parts.h"
#include "quantity.h"
#include "report.h"

#define DEFAULT_TOP 20
#define MAX_TOP 100000

static struct {
	const char *output;
	const char *title;
	const char *price;
	const char *currency;
	const char *co2;
	const char *top;
	const char *by;
	const char *meter;
	const char *match;
	const char *idle;
	bool rapl;
} asked;

static const struct command_option page_options[] = {
	{ "output", 'o', "FILE", "the HTML file to write; by default standard output",
	  .value = &asked.output },
	{ "title", 0, "TEXT", "the page's heading", .value = &asked.title },
	{ "price", 0, "AMOUNT", "what a kWh costs", .value = &asked.price },
	{ "currency", 0, "TEXT", "the unit of that price", .value = &asked.currency },
	{ "co2", 0, "GRAMS", "the CO2 that a kWh emits", .value = &asked.co2 },
	{ "top", 0, "N", "how many consumers to list; by default " G_STRINGIFY(DEFAULT_TOP),
	  .value = &asked.top },
	{ "by", 0, PAGE_GROUPING_CHOICES, "what a consumer is; by default a program's name",
	  .value = &asked.by },
	{ "meter", 0, "FILE", "a meter's log, in place of the recording's own meter",
	  .value = &asked.meter },
	{ "match", 0, "REGEX", "score only the processes whose names match",
	  .value = &asked.match },
	{ "idle", 0, "WATTS", "the meter's idle level; by default its minimum",
	  .value = &asked.idle },
	{ "rapl", 0, NULL, "score against package and DRAM power, not a meter",
	  .flag = &asked.rapl },
	{ 0 },
};

static double require_rate(const char *option, const char *text, const char *example)
{
	double rate;
	char *end;

	if (!text)
		return NAN;
	rate = g_ascii_strtod(text, &end);
	if (end == text || *end || !isfinite(rate) || rate < 0)
		usage_error("%s must be a number such as %s, not '%s'", option, example, text);
	return rate;
}

static struct page_request require_request(void)
{
	struct page_request request = {
		.price_per_kwh = require_rate("--price", asked.price, "0.25"),
		.co2_g_per_kwh = require_rate("--co2", asked.co2, "350"),
		.meter_path = asked.meter,
		.currency = asked.currency ?: "",
		.top = asked.top ? require_number("--top", asked.top, 1, MAX_TOP) : DEFAULT_TOP,
		.grouping = page_require_grouping(asked.by),
		.scoring = { .against_rapl = asked.rapl,
			     .idle_w = require_power_w("--idle", asked.idle) },
	};

	return request;
}

/* Only now is the file opened, so a fault in the input leaves an earlier page as it was. */
static void write_page(const GString *page)
{
	if (asked.output && strcmp(asked.output, "-") != 0 && !freopen(asked.output, "w", stdout))
		err(EXIT_FAILURE, "cannot create %s", asked.output);
	fwrite(page->str, 1, page->len, stdout);
	flush_output();
}

static int run_report(char **operands)
{
	struct page_request request = require_request();
	g_autoptr(GRegex) names = require_regex(asked.match, 0);
	g_autoptr(GString) page = NULL;

	if (!operands[0] || operands[1])
		usage_error("give one recording, or one file that 'frontier --json' wrote");
	request.scoring.names = names;

	page = page_begin(asked.title ?: "Energy report");
	if (g_file_test(operands[0], G_FILE_TEST_IS_DIR))
		page_of_recording(page, operands[0], &request);
	else if (asked.meter || asked.match || asked.idle || asked.rapl)
		usage_error("--meter, --match, --idle and --rapl need a recording");
	else if (page_grouping_needs_cgroups(request.grouping))
		usage_error("--by %s needs a recording", request.grouping->option);
	else
		page_of_frontier(page, operands[0], &request);
	page_end(page);
	write_page(page);
	return EXIT_SUCCESS;
}

const struct command report_command = {
	.name = "report",
	.operands = "RECORDING|FRONTIER.json",
	.summary = "write a page of charts and tables, as one HTML file",
	.options = { page_options, meter_log_options },
	.run = run_report,
};
