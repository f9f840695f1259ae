// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's figures against each other, across a short load. */
#include <errno.h>
#include <inttypes.h>

#include "selftest.h"

#define WORK_MS 250
#define PACKAGE_ONLY GERYON_DOMAIN_BIT(GERYON_DOMAIN_PACKAGE)

static bool adds_up(const struct geryon_book *book)
{
	return book->total_uj == GERYON_UNKNOWN ||
	       book->total_uj == book->static_uj + book->tasks_uj + book->interrupts_uj +
					 book->unattributed_uj;
}

static bool fell(uint64_t before, uint64_t after)
{
	return or_zero(after) < or_zero(before);
}

static const char *find_fault(const struct geryon_book *before, const struct geryon_book *book)
{
	if (!adds_up(book) || (before && !adds_up(before)))
		return "does not add up";
	if (before &&
	    (fell(before->static_uj, book->static_uj) || fell(before->tasks_uj, book->tasks_uj) ||
	     fell(before->interrupts_uj, book->interrupts_uj) ||
	     fell(before->unattributed_uj, book->unattributed_uj)))
		return "has a figure that fell";
	/* One that has never moved is a domain that the machine does not have. */
	if (book->total_uj != GERYON_UNKNOWN && book->state == GERYON_DOMAIN_STATE_STUCK)
		return "has stopped counting";
	return book->state == GERYON_DOMAIN_STATE_FAULTY ? "cannot be read" : NULL;
}

void books_judge_balance(struct finding *finding, struct geryon_book **before,
			 struct geryon_book **after)
{
	bool has_energy = false;

	for (; *after; after++) {
		const struct geryon_book *book = *after;
		const char *fault =
			find_fault(selftest_find_book(before, book, book->domain), book);
		const char *domain = geryon_domain_name(book->domain);

		has_energy |= book->total_uj != GERYON_UNKNOWN;
		if (fault)
			finding_conclude(finding, VERDICT_FAIL, "%s %" PRIu64 " %s",
					 domain ? domain : "unknown", book->package, fault);
	}
	if (finding->verdict == VERDICT_FAIL)
		return;
	if (has_energy)
		finding_conclude(finding, VERDICT_PASS,
				 "every book adds up exactly, and only grew");
	else
		finding_note(finding, "no energy is booked");
}

static uint64_t tasks_uj(struct geryon_book **books)
{
	uint64_t sum_uj = 0;

	for (; *books; books++)
		if ((*books)->domain == GERYON_DOMAIN_PACKAGE)
			sum_uj += or_zero((*books)->tasks_uj);
	return sum_uj;
}

void books_judge_users(struct finding *finding, struct geryon_book **before, uint64_t users_uj,
		       struct geryon_book **after)
{
	uint64_t least_uj = tasks_uj(before), most_uj = tasks_uj(after);

	if (!most_uj && !users_uj)
		finding_note(finding, "no energy is booked to tasks");
	else if (users_uj < least_uj || users_uj > most_uj)
		finding_conclude(finding, VERDICT_FAIL,
				 "the totals by user are %" PRIu64 " uJ %s the books' tasks",
				 users_uj < least_uj ? least_uj - users_uj : users_uj - most_uj,
				 users_uj < least_uj ? "below" : "above");
	else
		finding_conclude(finding, VERDICT_PASS,
				 "the totals by user add up to the books' tasks");
}

static uint64_t package_uj(const struct geryon_task *task)
{
	return or_zero(geryon_task_energy_uj(task, PACKAGE_ONLY, GERYON_ESTIMATOR_ENERGY));
}

static void check_users(struct client *client, struct finding *finding)
{
	struct geryon_total **totals;
	struct geryon_book **before;
	uint64_t users_uj = 0;
	int error;

	client_check(client, geryon_get_books(client->geryon, &before));
	error = geryon_get_totals(client->geryon, GERYON_GROUPING_USER, &totals);
	if (error == -EPERM) {
		finding_note(finding, "totals cannot be read inside a PID namespace");
	} else if (error == -EBUSY) {
		finding_note(finding, "the totals kept changing");
	} else {
		client_check(client, error);
		client_read_books(client);
		for (struct geryon_total **total = totals; *total; total++)
			users_uj += package_uj((*total)->own);
		books_judge_users(finding, before, users_uj, client->books);
		geryon_totals_free(totals);
	}
	geryon_books_free(before);
}

/* GERYON_UNKNOWN if the module has no record of it. */
static uint64_t read_bill_uj(struct selftest *test)
{
	struct geryon_task *task;
	uint64_t bill_uj;
	int error;

	error = geryon_get_task(test->client.geryon, test->load.pid, GERYON_SCOPE_PROCESS, &task);
	if (error == -EAGAIN)
		return GERYON_UNKNOWN;
	client_check(&test->client, error);
	bill_uj = package_uj(task);
	geryon_task_free(task);
	return bill_uj;
}

static void check_bill(struct selftest *test, struct finding *finding)
{
	enum geryon_source source = test->client.status->source;
	bool settled = selftest_sync(test);
	uint64_t before_uj = or_zero(read_bill_uj(test)), after_uj;

	load_run(&test->load, WORK_MS);
	settled = selftest_sync(test) && settled;
	after_uj = read_bill_uj(test);

	if (after_uj == GERYON_UNKNOWN) {
		finding_conclude(finding, VERDICT_FAIL,
				 "the module has no record of the load; raise max_tasks");
	} else if (source == GERYON_SOURCE_NONE) {
		finding_note(finding, "there is no source of energy");
	} else if (!settled) {
		finding_note(finding, SELFTEST_UNSETTLED);
	} else if (after_uj > before_uj) {
		g_autofree char *bill = format_energy(after_uj - before_uj);

		finding_set_figure(finding, "energy_uj", (double)(after_uj - before_uj));
		finding_conclude(finding, VERDICT_PASS, "%d ms of work was billed %s", WORK_MS,
				 bill);
	} else if (source == GERYON_SOURCE_FEED) {
		finding_note(finding, "the feed showed nothing of so short a load");
	} else {
		finding_conclude(finding, VERDICT_FAIL,
				 "%d ms of work was billed nothing; is the static level too high?",
				 WORK_MS);
	}
}

/* Older losses are in the report's heading: a suspend last week is no fault of today's. */
static void judge_losses(struct finding *finding, struct geryon_health **before,
			 struct geryon_health **after)
{
	for (; *before && *after; before++, after++)
		if ((*after)->is_loss && (*after)->value > (*before)->value)
			finding_conclude(finding, VERDICT_FAIL, "%s grew by %" PRIu64,
					 (*after)->name, (*after)->value - (*before)->value);
	if (finding->verdict != VERDICT_FAIL)
		finding_conclude(finding, VERDICT_PASS, "no detail was lost during the test");
}

void check_books(struct selftest *test)
{
	struct client *client = &test->client;
	struct geryon_book **before = g_steal_pointer(&client->books);

	check_bill(test, finding_add(&test->findings, "bill"));
	client_read_books(client);
	books_judge_balance(finding_add(&test->findings, "balance"), before, client->books);
	check_users(client, finding_add(&test->findings, "users"));
	client_read_status(client);
	judge_losses(finding_add(&test->findings, "losses"), test->first_status->health,
		     client->status->health);
	geryon_books_free(before);
}
