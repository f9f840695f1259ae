// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>

#include "book_columns.h"
#include "choices.h"
#include "client.h"
#include "quantity.h"
#include "report.h"

#define MAX_STATIC_W (GERYON_MAX_STATIC_MW / 1000)

static struct {
	const char *domain;
	const char *package;
} asked;

static const struct command_option static_options[] = {
	{ "domain", 'd', DOMAIN_CHOICES, "the domain to change (default: package)",
	  .value = &asked.domain },
	{ "package", 'p', "ID", "the package to change (default: each of them)",
	  .value = &asked.package },
	{ 0 },
};

struct change {
	uint32_t package;
	enum geryon_domain domain;
	bool learn;
	uint64_t static_mw;
};

static struct change require_change(char **operands)
{
	struct change change = {
		.package = GERYON_ALL_PACKAGES,
		.domain = asked.domain ? require_domain(asked.domain) : GERYON_DOMAIN_PACKAGE,
	};
	/* "35 W" arrives as two words. */
	g_autofree char *level = g_strjoinv(" ", operands);

	if (asked.package)
		change.package = require_number("--package", asked.package, 0, INT32_MAX);
	change.learn = !g_ascii_strcasecmp(level, "learn");
	if (!operands[0] || change.learn)
		return change;
	if (!parse_power_mw(level, &change.static_mw))
		usage_error("give a power such as 35, 35W or 3500mW, or 'learn', not '%s'", level);
	if (change.static_mw > GERYON_MAX_STATIC_MW)
		usage_error("static power is at most %d W, not '%s'", MAX_STATIC_W, level);
	return change;
}

static void apply(struct client *client, const struct change *change)
{
	struct geryon *geryon = client->geryon;
	int error = change->learn ? geryon_learn_static(geryon, change->package, change->domain) :
				    geryon_set_static(geryon, change->package, change->domain,
						      change->static_mw);

	if (error == -ENOENT)
		errx(EXIT_FAILURE, "%s; 'geryonctl status' lists the packages and domains",
		     geryon_error(geryon));
	client_check_change(client, error);
	client_sync(client);
	client_read_books(client);
}

static void print_levels(struct report *report, struct geryon_book **books,
			 const struct change *change)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (; *books; books++)
		if ((!asked.domain || (*books)->domain == change->domain) &&
		    (!asked.package || (*books)->package == change->package))
			g_ptr_array_add(rows, *books);
	if (!rows->len)
		errx(EXIT_FAILURE, "no such package or domain; 'geryonctl status' lists them");
	report_print(report, "domains", rows->pdata, rows->len);
}

static int run_static(char **operands)
{
	struct change change = require_change(operands);
	struct client client;
	struct report report;

	report_init(&report, book_columns, "pkg,domain,level,method,low,high", 0);
	client_open(&client);
	client_require_energy(&client);
	if (operands[0])
		apply(&client, &change);
	print_levels(&report, client.books, &change);
	client_close(&client);
	report_clear(&report);
	return EXIT_SUCCESS;
}

const struct command static_command = {
	.name = "static",
	.operands = "[WATTS|learn]",
	.summary = "show or set the idle power that no task pays for",
	.options = { static_options, report_options },
	.columns = book_columns,
	.run = run_static,
};
