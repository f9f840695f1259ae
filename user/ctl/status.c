// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>

#include "book_columns.h"
#include "cgroups.h"
#include "choices.h"
#include "client.h"
#include "column.h"
#include "model/model.h"
#include "names.h"
#include "quantity.h"
#include "report.h"

/* Its limit and inputs are left to 'geryonctl model'. */
static json_t *external_in_json(struct geryon_external *external)
{
	json_t *object = external_to_json(external);

	if (external) {
		json_object_del(object, "limit_mw");
		json_object_del(object, "inputs");
	}
	return object;
}

static void describe_in_json(json_t *members, const struct geryon_status *status)
{
	json_t *health = json_object();

	for (struct geryon_health **item = status->health; *item; item++)
		json_object_set_new(health, (*item)->name, json_number((*item)->value));

	json_object_set_new(members, "version", json_text(status->version));
	json_object_set_new(members, "source", json_text(geryon_source_name(status->source)));
	json_object_set_new(members, "measured", json_boolean(status->measured));
	json_object_set_new(members, "source_note", json_text(status->source_note));
	json_object_set_new(members, "counters", json_texts(status->counters));
	json_object_set_new(members, "counters_note", json_text(status->counters_note));
	json_object_set_new(members, "window_ns", json_number(status->window_ns));
	json_object_set_new(members, "loaded_ns", json_number(status->loaded_ns));
	json_object_set_new(members, "interrupts", json_boolean(status->interrupts_apart));
	json_object_set_new(members, "health", health);
}

/* Returns whether any book is shared in that way. */
static bool describe_sharing(struct geryon_book **books, enum geryon_sharing sharing,
			     const char *how)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (; *books; books++) {
		const struct geryon_book *book = *books;

		if (book->sharing != sharing || !geryon_domain_name(book->domain))
			continue;
		g_string_append_printf(names, "%s%s %" PRIu64, names->len ? ", " : "",
				       geryon_domain_name(book->domain), book->package);
		if (book->die != GERYON_UNKNOWN)
			g_string_append_printf(names, " die %" PRIu64, book->die);
	}
	if (names->len)
		printf("Sharing:     %s: %s\n", names->str, how);
	return names->len;
}

static void describe_attribution(const struct geryon_status *status, struct geryon_book **books)
{
	bool fallen_back, holding;

	printf("Interrupts:  %s\n", status->interrupts_apart ?
					    "booked apart" :
					    "billed to the tasks that they interrupt");
	if (!books[0] || books[0]->sharing == GERYON_UNKNOWN ||
	    status->source == GERYON_SOURCE_TDP_MODEL)
		return;
	fallen_back =
		describe_sharing(books, GERYON_SHARING_CPU_TIME,
				 "fallen back to CPU time, which predicts better than the model");
	holding = describe_sharing(books, GERYON_SHARING_HOLDING,
				   "costs are holding still, because power is flat");
	if (!fallen_back && !holding)
		puts("Sharing:     by the learned costs");
}

static void describe_external(const struct geryon_external *external)
{
	g_autofree char *name = name_on_screen(external->name);
	g_autofree char *interval = format_duration(external->interval_ms * NS_PER_MS);
	g_autofree char *power =
		cell_for_table(COLUMN_WATTS, (union cell){ .number = external->power_uw });

	printf("Model:       %s, every %s", name, interval);
	if (external->power_uw != GERYON_UNKNOWN)
		printf("; the machine draws %s (modelled)", power);
	putchar('\n');
}

static void warn_of_inputs(const struct geryon_external *external)
{
	g_autoptr(GString) names = g_string_new(NULL);

	if (!external || !external->out_of_range)
		return;
	for (struct geryon_input_state **state = external->inputs; *state; state++)
		if ((*state)->out_of_range)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       (*state)->input.name);
	warnx("the model met inputs far outside its training range (%s) in %" PRIu64 " of %" PRIu64
	      " intervals; train it on this load too",
	      names->str, external->out_of_range, external->samples);
}

static void describe_in_words(const struct client *client)
{
	const struct geryon_status *status = client->status;
	g_autofree char *age = format_duration(monotonic_ns() - status->loaded_ns);
	g_autofree char *window = format_duration(status->window_ns);
	g_autofree char *counters = g_strjoinv(", ", status->counters);
	const char *source = geryon_source_name(status->source);

	printf("Module:      " MODULE_NAME " %s, loaded %s ago\n", status->version, age);
	printf("Energy:      %s", source ? source : "a source newer than this program");
	if (client_feed_problem(client))
		printf(" (%s)", client_feed_problem(client));
	else if (status->source != GERYON_SOURCE_NONE)
		printf(" (%s)", status->measured ? "measured" : "modelled");
	putchar('\n');
	if (client->external)
		describe_external(client->external);
	printf("Counters:    %s", counters[0] ? counters : "none");
	if (status->counters_note)
		printf(" (%s)", status->counters_note);
	printf("\nWindow:      %s\n", window);
}

static void warn_of_losses(const struct geryon_status *status)
{
	for (struct geryon_health **item = status->health; *item; item++)
		if ((*item)->is_loss && (*item)->value)
			warnx("detail was lost: %s is %" PRIu64 "; 'sudo geryonctl debug' has more",
			      (*item)->name, (*item)->value);
}

/* These columns are worth their width only where they tell rows apart. */
static void add_telling_columns(struct report *report, struct geryon_book **books)
{
	for (; *books; books++) {
		if ((*books)->static_method == GERYON_STATIC_METHOD_EXTRAPOLATED) {
			report_add_column(report, column_require(book_columns, "low"));
			report_add_column(report, column_require(book_columns, "high"));
		}
		if ((*books)->die != GERYON_UNKNOWN)
			report_add_column(report, column_require(book_columns, "die"));
		if ((*books)->state != GERYON_DOMAIN_STATE_LIVE)
			report_add_column(report, column_require(book_columns, "state"));
	}
}

static union cell get_constant(void *book G_GNUC_UNUSED, size_t value)
{
	return (union cell){ .number = value };
}

static int run_status(char **operands G_GNUC_UNUSED)
{
	struct column modelled = { "modelled", "MODELLED", COLUMN_BOOLEAN, .get = get_constant };
	enum cgroup_layout cgroups = cgroup_layout_read();
	struct client client;
	struct report report;

	report_init(&report, book_columns,
		    "pkg,domain,total,static,tasks,interrupts,unattributed,level,method", 0);
	client_open(&client);

	describe_in_json(report.members, client.status);
	json_object_set_new(report.members, "external", external_in_json(client.external));
	json_object_set_new(report.members, "cgroups", json_text(cgroup_layout_name(cgroups)));
	if (report.format == REPORT_TABLE && report.headings) {
		describe_in_words(&client);
		printf("Cgroups:     %s\n", cgroup_layout_name(cgroups) ?: "unknown");
		describe_attribution(client.status, client.books);
		if (client.books[0])
			putchar('\n');
	}
	if (report.has_defaults)
		add_telling_columns(&report, client.books);
	/* A table has said so in words. */
	modelled.which = !client.status->measured;
	if (report.has_defaults && report.format != REPORT_TABLE)
		report_add_column(&report, &modelled);
	report_print(&report, "domains", (void **)client.books, client_count_books(&client));
	client_warn_of_energy(&client, ALL_DOMAINS);
	warn_of_inputs(client.external);
	warn_of_losses(client.status);
	if (cgroup_layout_problem(cgroups))
		warnx("%s", cgroup_layout_problem(cgroups));

	client_close(&client);
	report_clear(&report);
	return EXIT_SUCCESS;
}

const struct command status_command = {
	.name = "status",
	.summary = "show what is measured, and where the machine's energy went",
	.options = { report_options },
	.columns = book_columns,
	.run = run_status,
};
