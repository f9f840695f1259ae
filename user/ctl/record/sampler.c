// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>

#include "quantity.h"
#include "record.h"

/* Bounds memory at long intervals. Past it, records wait in the module's ring. */
#define MAX_ENDED_PER_INTERVAL 250000

/* An idle package would otherwise settle only every few seconds. */
static void settle(struct sampler *sampler)
{
	struct client *client = &sampler->client;
	int error = geryon_sync(client->geryon);

	if (error != -ETIMEDOUT) {
		client_check(client, error);
	} else if (!sampler->warned_of_lag) {
		warnx("some intervals will be longer: %s", geryon_error(client->geryon));
		sampler->warned_of_lag = true;
	}
}

static struct machine_reading read_machine(struct client *client)
{
	struct machine_reading reading;

	client_check(client, geryon_get_packages(client->geryon, &reading.packages));
	client_check(client, geryon_get_external(client->geryon, &reading.external));
	return reading;
}

static struct geryon_task **read_processes(struct client *client)
{
	struct geryon_task **live;

	client_check(client, geryon_get_tasks(client->geryon, GERYON_SCOPE_PROCESS, &live));
	return live;
}

static void read_status(struct sampler *sampler)
{
	client_read_status(&sampler->client);
	if (sampler->client.status->loaded_ns != sampler->loaded_ns)
		errx(EXIT_FAILURE, "the module was loaded anew, so the recording ends here");
}

static void start_module(struct sampler *sampler, const GRegex *filter)
{
	struct client *client = &sampler->client;
	struct geryon_task **live;
	uint64_t began_ns;

	sampler->loaded_ns = client->status->loaded_ns;
	read_status(sampler);
	sampler->next_exit = client->status->next_exit;
	settle(sampler);
	sampler->machine = read_machine(client);
	began_ns = monotonic_ns();
	live = read_processes(client);
	process_log_init(&sampler->processes, filter, began_ns, live);
	geryon_tasks_free(live);
}

void sampler_start(struct sampler *sampler, const GRegex *filter)
{
	struct machine_row unrecorded = { 0 };

	meter_log_start(&sampler->meters);
	if (sampler_has_module(sampler))
		start_module(sampler, filter);
	sampler->time_ns = sampler_has_module(sampler) ?
				   machine_reading_time_ns(&sampler->machine) :
				   monotonic_ns();
	unrecorded.span = (struct record_span){ sampler->time_ns, sampler->time_ns };
	meter_log_fill(&sampler->meters, &unrecorded);
}

static void read_exits(struct sampler *sampler)
{
	struct client *client = &sampler->client;
	struct geryon_task **exits;
	uint64_t missed;

	read_status(sampler);
	client_check(client,
		     geryon_get_exits(client->geryon, &sampler->next_exit, &missed, &exits));
	/* In a PID namespace, the records that were passed over are not ones to miss later. */
	sampler->next_exit = MAX(sampler->next_exit, client->status->next_exit);
	process_log_note(&sampler->processes, exits);
	geryon_tasks_free(exits);
	if (missed && !sampler->all_missed_exits)
		warnx("exit records are being missed; load the module with a larger max_exits=");
	sampler->missed_exits += missed;
	sampler->all_missed_exits += missed;
}

void sampler_drain_exits(struct sampler *sampler)
{
	if (sampler->processes.nr_ended < MAX_ENDED_PER_INTERVAL)
		read_exits(sampler);
}

static bool take_from_module(struct sampler *sampler, struct record_batch *batch)
{
	struct client *client = &sampler->client;
	struct machine_reading reading;
	struct geryon_task **live;

	settle(sampler);
	reading = read_machine(client);
	if (machine_reading_time_ns(&reading) <= sampler->time_ns) {
		machine_reading_clear(&reading);
		return false;
	}
	/* In this order, no process is listed as live after its exit record has been read. */
	live = read_processes(client);
	process_log_note(&sampler->processes, live);
	geryon_tasks_free(live);
	read_exits(sampler);

	client_read_books(client);
	machine_rows(batch, &sampler->machine, &reading, client->books, client->status->counters);
	machine_reading_clear(&sampler->machine);
	sampler->machine = reading;
	process_log_rows(&sampler->processes, batch);
	batch->host.missed_exits = sampler->missed_exits;
	sampler->missed_exits = 0;
	return true;
}

struct record_batch *sampler_take(struct sampler *sampler)
{
	struct record_batch *batch = record_batch_new();

	if (!sampler_has_module(sampler)) {
		batch->host.span = (struct record_span){ sampler->time_ns, monotonic_ns() };
	} else if (!take_from_module(sampler, batch)) {
		record_batch_free(batch);
		return NULL;
	}
	meter_log_fill(&sampler->meters, &batch->host);
	sampler->time_ns = batch->host.span.end_ns;
	return batch;
}

void sampler_stop(struct sampler *sampler)
{
	meter_log_warn_of_few_readings(&sampler->meters);
	meter_log_stop(&sampler->meters);
	if (!sampler_has_module(sampler))
		return;
	if (sampler->all_missed_exits)
		warnx("missed %" PRIu64 " exit records; the missed_exits column says when",
		      sampler->all_missed_exits);
	process_log_clear(&sampler->processes);
	machine_reading_clear(&sampler->machine);
	client_close(&sampler->client);
}
