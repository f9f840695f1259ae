// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "client.h"
#include "command.h"
#include "files.h"

static _Noreturn void exit_not_loaded(void)
{
	errx(EXIT_NOT_LOADED,
	     "the " MODULE_NAME " module is not loaded\n"
	     "Load it with 'sudo geryonctl load'; from a container, do so on the host.");
}

bool module_is_loaded(void)
{
	return !access("/sys/module/" MODULE_NAME, F_OK);
}

bool module_readers_gid(gid_t *gid)
{
	g_autofree char *text = sysfs_read_text("/sys/module/" MODULE_NAME "/parameters", "gid");
	guint64 number;

	if (!text || !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL))
		return false;
	*gid = number;
	return true;
}

void require_module(void)
{
	if (!module_is_loaded())
		exit_not_loaded();
}

void client_check(const struct client *client, int error)
{
	const char *reason = geryon_error(client->geryon);

	switch (-error) {
	case 0:
		return;
	case ENODEV:
		exit_not_loaded();
	case EPERM:
	case EACCES:
		errx(EXIT_NO_PERMISSION,
		     "permission denied: %s\n"
		     "Use sudo, or run 'sudo usermod -aG " READERS_GROUP
		     " $USER' and log in again.",
		     reason);
	default:
		errx(EXIT_FAILURE, "%s", reason);
	}
}

void client_check_change(const struct client *client, int error)
{
	if (error == -EPERM)
		errx(EXIT_NO_PERMISSION, "permission denied: %s\nUse sudo.",
		     geryon_error(client->geryon));
	client_check(client, error);
}

void client_sync(struct client *client)
{
	int error = geryon_sync(client->geryon);

	if (error == -ETIMEDOUT)
		warnx("the figures may lag: %s", geryon_error(client->geryon));
	else
		client_check(client, error);
}

void client_read_status(struct client *client)
{
	geryon_status_free(g_steal_pointer(&client->status));
	client_check(client, geryon_get_status(client->geryon, &client->status));
}

void client_read_books(struct client *client)
{
	geryon_books_free(g_steal_pointer(&client->books));
	client_check(client, geryon_get_books(client->geryon, &client->books));
}

void client_read_external(struct client *client)
{
	int error;

	geryon_external_free(g_steal_pointer(&client->external));
	error = geryon_get_external(client->geryon, &client->external);
	/* After an upgrade, the module that is still loaded may know of no models. */
	if (error == -EOPNOTSUPP)
		return;
	client_check(client, error);
	if (!client->external->name)
		geryon_external_free(g_steal_pointer(&client->external));
}

struct geryon_task *client_find_process(struct client *client, pid_t pid)
{
	struct geryon_task *task = NULL;
	int error = geryon_get_task(client->geryon, pid, GERYON_SCOPE_PROCESS, &task);

	if (error != -ESRCH && error != -EAGAIN)
		client_check(client, error);
	return task;
}

struct client client_connect_only(void)
{
	struct client client = { .geryon = geryon_new() };

	if (!client.geryon)
		errx(EXIT_FAILURE, "out of memory");
	return client;
}

void client_open(struct client *client)
{
	*client = client_connect_only();
	client_sync(client);
	client_read_status(client);
	client_read_books(client);
	client_read_external(client);
}

void client_close(struct client *client)
{
	geryon_external_free(client->external);
	geryon_books_free(client->books);
	geryon_status_free(client->status);
	geryon_free(client->geryon);
}

size_t client_count_books(const struct client *client)
{
	size_t count = 0;

	while (client->books[count])
		count++;
	return count;
}

int measurement_read(struct geryon_measurement *measurement, unsigned int attempts,
		     struct geryon_task **figures)
{
	int error;

	*figures = NULL;
	do {
		geryon_task_free(g_steal_pointer(figures));
		error = geryon_measure_read(measurement, figures);
	} while (!error && --attempts && (*figures)->processes);
	return error;
}

unsigned int client_domains(const struct client *client)
{
	unsigned int domains = 0;

	for (struct geryon_book **book = client->books; *book; book++)
		if ((*book)->total_uj != GERYON_UNKNOWN && (*book)->domain < GERYON_NR_DOMAINS)
			domains |= GERYON_DOMAIN_BIT((*book)->domain);
	return domains;
}

bool client_sensor_has_failed(const struct client *client, unsigned int domains)
{
	for (struct geryon_book **book = client->books; *book; book++)
		if (book_is_among(*book, domains) && (*book)->total_uj != GERYON_UNKNOWN &&
		    book_has_failed(*book))
			return true;
	return false;
}

bool client_knows_static_power(const struct client *client, unsigned int domains)
{
	for (struct geryon_book **book = client->books; *book; book++)
		if (book_is_among(*book, domains) &&
		    (*book)->static_method == GERYON_STATIC_METHOD_UNKNOWN)
			return false;
	return true;
}

bool client_has_only_external(const struct client *client)
{
	return client->external && client->status->source == GERYON_SOURCE_NONE;
}

uint64_t client_is_modelled(const struct client *client)
{
	if (client->status->source == GERYON_SOURCE_NONE && !client->external)
		return GERYON_UNKNOWN;
	return !client->status->measured;
}

const char *client_feed_problem(const struct client *client)
{
	const struct geryon_book *book = client->books[0];

	if (client->status->source != GERYON_SOURCE_FEED || !book ||
	    book->state != GERYON_DOMAIN_STATE_STUCK)
		return NULL;
	return book->total_uj == GERYON_UNKNOWN ? "has not started" : "has stopped";
}

static void warn_of_no_source(const struct client *client)
{
	const char *note = client->status->source_note;

	warnx("energy is unknown without RAPL%s%s\n%s", note ? ": " : "", note ? note : "",
	      client->external ?
		      "The only joules are the external estimator's, which are modelled." :
		      "CPU time is still counted. For joules, do one of these as root:\n"
		      "  geryonctl unload; geryonctl load tdp_mw=65000   model them from the TDP\n"
		      "  geryonctl unload; geryonctl load vcpu_mw=5000   the same, in a guest\n"
		      "  geryonctl unload; geryonctl load source=feed    then 'geryonctl feed' a meter\n"
		      "  geryonctl model load FILE                       use a trained model");
}

static void warn_of_book(const struct geryon_book *book)
{
	const char *domain = geryon_domain_name(book->domain);

	if (book_has_failed(book))
		warnx("package %" PRIu64 ": the %s counter is %s, so its figures fall short",
		      book->package, domain, geryon_domain_state_name(book->state));
	if (book->unit_uncertain)
		warnx("package %" PRIu64 ": the %s counter's unit is uncertain on this CPU",
		      book->package, domain);
}

void client_warn_of_energy(const struct client *client, unsigned int domains)
{
	const char *note = client->status->source_note;

	if (client->status->source == GERYON_SOURCE_NONE) {
		warn_of_no_source(client);
		return;
	}
	if (client_feed_problem(client)) {
		warnx("the feed %s, so no energy is being counted; run 'sudo geryonctl feed'",
		      client_feed_problem(client));
		return;
	}
	if (note)
		warnx("%s", note);
	for (struct geryon_book **book = client->books; *book; book++)
		if ((*book)->total_uj != GERYON_UNKNOWN && book_is_among(*book, domains))
			warn_of_book(*book);
}

void client_require_energy(const struct client *client)
{
	if (client->status->source != GERYON_SOURCE_NONE)
		return;
	client_warn_of_energy(client, 0);
	exit(EXIT_FAILURE);
}
