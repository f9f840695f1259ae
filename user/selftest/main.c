// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <unistd.h>

#include "selftest.h"

#define CHECK_CHOICES "totals|units|updates|counters|books|switch"
#define DEFAULT_DURATION_S 5
#define MAX_DURATION_S 600
#define DEFAULT_MAX_COST_NS 1000

static struct {
	const char *duration;
	const char *baseline;
	const char *max_cost;
} asked;

static const struct command_option selftest_options[] = {
	{ "duration", 0, "TIME",
	  "compare totals over this long (default: " G_STRINGIFY(DEFAULT_DURATION_S) "s)",
	  .value = &asked.duration },
	{ "baseline", 0, "NS", "what 'selftest switch' gave without the module",
	  .value = &asked.baseline },
	{ "max-cost", 0, "NS",
	  "what Geryon may add to a switch (default: " G_STRINGIFY(DEFAULT_MAX_COST_NS) ")",
	  .value = &asked.max_cost },
	{ 0 },
};

/* The books cover the checks before them. The switch pins this process, so it comes last. */
static const struct check {
	const char *name;
	void (*run)(struct selftest *test);
	bool needs_module;
} checks[] = {
	{ "totals", check_totals, true },   { "units", check_units, true },
	{ "updates", check_updates, true }, { "counters", check_counters, true },
	{ "books", check_books, true },	    { "switch", check_switch, false },
};

/* A bit for each of checks[]. */
static unsigned int require_checks(char **names)
{
	unsigned int chosen = 0;

	for (; *names; names++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(checks) && g_ascii_strcasecmp(*names, checks[i].name))
			i++;
		if (i == G_N_ELEMENTS(checks))
			usage_error("unknown check '%s'; use " CHECK_CHOICES, *names);
		chosen |= 1U << i;
	}
	return chosen ? chosen : ~0U;
}

static void require_options(struct selftest *test)
{
	test->duration_ns = DEFAULT_DURATION_S * NS_PER_S;
	if (asked.duration &&
	    (!parse_duration_ns(asked.duration, &test->duration_ns) ||
	     test->duration_ns < NS_PER_S || test->duration_ns > MAX_DURATION_S * NS_PER_S))
		usage_error("--duration must be from 1s to %ds, not '%s'", MAX_DURATION_S,
			    asked.duration);
	test->baseline_ns = asked.baseline ?
				    require_number("--baseline", asked.baseline, 1, NS_PER_S) :
				    GERYON_UNKNOWN;
	test->max_cost_ns = asked.max_cost ?
				    require_number("--max-cost", asked.max_cost, 1, NS_PER_S) :
				    DEFAULT_MAX_COST_NS;
}

/* Unlike other commands, this one still has a report to give without the module. */
static int open_module(struct selftest *test, const char **why_not)
{
	struct client *client = &test->client;
	int error;

	*client = client_connect_only();
	error = geryon_get_status(client->geryon, &test->first_status);
	if (!error)
		error = geryon_get_books(client->geryon, &client->books);
	if (error == -ENODEV) {
		*why_not = "the module is not loaded; try 'sudo geryonctl load'";
		return EXIT_NOT_LOADED;
	}
	if (error == -EPERM || error == -EACCES) {
		*why_not = "permission to ask the module was denied; use sudo";
		return EXIT_NO_PERMISSION;
	}
	client_check(client, error);
	client_read_status(client);
	return EXIT_SUCCESS;
}

static int run_checks(struct selftest *test, unsigned int chosen)
{
	const char *why_no_module = NULL;
	int module_status = open_module(test, &why_no_module), status = EXIT_SUCCESS;

	load_start(&test->load);
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		unsigned int passed = findings_count(&test->findings, VERDICT_PASS);

		if (!(chosen & 1U << i))
			continue;
		test->findings.check = checks[i].name;
		if (checks[i].needs_module && why_no_module)
			finding_note(finding_add(&test->findings, NULL), "%s", why_no_module);
		else
			checks[i].run(test);
		if (findings_count(&test->findings, VERDICT_PASS) == passed)
			status = module_status ? module_status : EXIT_INCOMPLETE;
	}
	load_stop(&test->load);
	return findings_count(&test->findings, VERDICT_FAIL) ? EXIT_FAILURE : status;
}

static int run_selftest(char **operands)
{
	unsigned int chosen = require_checks(operands);
	struct selftest test = { 0 };
	struct report report;
	int status;

	require_options(&test);
	report_init(&report, finding_columns, "check,subject,result,detail", 0);
	findings_init(&test.findings);
	if (isatty(STDERR_FILENO))
		fputs("Testing, with some load on one CPU...\n", stderr);

	status = run_checks(&test, chosen);
	describe_machine(&report, test.first_status);
	findings_print(&test.findings, &report);

	comparison_free(test.comparison);
	geryon_status_free(test.first_status);
	client_close(&test.client);
	findings_clear(&test.findings);
	report_clear(&report);
	return status;
}

static const struct command selftest_command = {
	.name = "selftest",
	.operands = "[CHECK]...",
	.summary = "check Geryon on this machine, and print a report for a bug",
	.options = { selftest_options, report_options },
	.columns = finding_columns,
	.run = run_selftest,
};

int main(int argc, char **argv)
{
	return program_run_command("geryonctl", &selftest_command, argc, argv);
}
