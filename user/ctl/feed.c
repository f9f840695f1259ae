// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "client.h"
#include "driver.h"
#include "files.h"
#include "meter.h"

/* Root's alone, as whoever can open it can keep the lock. */
#define LOCK_DIRECTORY "/run/geryon-feed"
#define SIGNAL_CHECK_US 200000
/* So that a reading which is only just in time for its meter is in time for the module. */
#define SLACK_MS 500
/* A promise that is broken at once, which is how the module comes to flag the feed. */
#define STOPPED_TIMEOUT_MS 1

static const char *asked_timeout;

static const struct command_option feed_options[] = {
	{ "timeout", 't', "TIME", "how long DIR may stand still (default: 15s)",
	  .value = &asked_timeout },
	{ 0 },
};

struct feed {
	struct client client;
	struct meters *meters;
	uint32_t timeout_ms;
	bool is_running; /* the module has been promised another reading */
};

static volatile sig_atomic_t told_to_stop;

static void note_signal(int number G_GNUC_UNUSED)
{
	told_to_stop = true;
}

/* One meter for each package. The platform's zone holds them all, so it is left out. */
static struct meters *open_folder(const char *folder)
{
	g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *options = NULL;

	if (asked_timeout)
		options = g_strdup_printf(",timeout=%" G_GINT64_FORMAT "ms",
					  meter_require_time_us("--timeout", asked_timeout) / 1000);
	for (unsigned int i = 0;; i++) {
		g_autofree char *zone = g_strdup_printf("%s/intel-rapl:%u", folder, i),
				*name = NULL;

		if (!g_file_test(zone, G_FILE_TEST_IS_DIR))
			break;
		name = sysfs_read_text(zone, "name");
		if (!name || !g_str_has_prefix(name, "psys"))
			g_ptr_array_add(specs, g_strdup_printf("powercap%s:%s",
							       options ? options : "", zone));
	}
	if (!specs->len)
		errx(EXIT_FAILURE,
		     "%s has no intel-rapl:0/energy_uj; name the folder that holds "
		     "intel-rapl:0, and see that it is mounted",
		     folder);
	g_ptr_array_add(specs, NULL);
	return meters_new((char **)specs->pdata);
}

static struct meters *open_meters(char **operands)
{
	if (operands[0] && operands[1])
		usage_error("give one folder");
	if (!operands[0] == !meters_are_asked_for())
		usage_error("give either a powercap-shaped folder or --meter");
	if (!operands[0] && asked_timeout)
		usage_error("--timeout is for a folder; a meter takes KIND,timeout=TIME");
	return operands[0] ? open_folder(operands[0]) : meters_from_options();
}

static uint32_t promised_ms(const struct meters *meters)
{
	int64_t timeout_ms = meters_timeout_us(meters) / 1000;

	if (timeout_ms > GERYON_MAX_FEED_TIMEOUT_MS)
		usage_error("a feed's timeout is at most %d s; give a shorter interval or timeout",
			    GERYON_MAX_FEED_TIMEOUT_MS / 1000);
	return MIN(timeout_ms + SLACK_MS, GERYON_MAX_FEED_TIMEOUT_MS);
}

static void open_module(struct client *client)
{
	client_open(client);
	if (client->status->source != GERYON_SOURCE_FEED)
		errx(EXIT_FAILURE,
		     "the module takes no feed\n"
		     "Run 'sudo geryonctl unload', then 'sudo geryonctl load source=feed'.");
}

/* The module adds up all that it is told. The lock is kept until exit. Returns an errno. */
static int exclude_other_feeds(void)
{
	int lock;

	if (mkdir(LOCK_DIRECTORY, 0700) && errno != EEXIST)
		return errno;
	lock = open(LOCK_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0)
		return errno;
	if (!flock(lock, LOCK_EX | LOCK_NB))
		return 0;
	if (errno == EWOULDBLOCK)
		errx(EXIT_FAILURE,
		     "another feed is running, and its energy would be counted twice\n"
		     "Stop that one first; one feed can add up several meters.");
	return errno;
}

static void tell(struct feed *feed, uint64_t energy_uj, bool more_will_come)
{
	client_check_change(&feed->client,
			    geryon_feed(feed->client.geryon, energy_uj,
					more_will_come ? feed->timeout_ms : STOPPED_TIMEOUT_MS));
	feed->is_running = more_will_come;
}

/* In a gap the module hears nothing, and the first reading after one only marks the time. */
static void pass_on(struct feed *feed, uint64_t energy_uj)
{
	if (energy_uj != GERYON_UNKNOWN)
		tell(feed, feed->is_running ? energy_uj : GERYON_UNKNOWN, true);
	else if (feed->is_running)
		tell(feed, GERYON_UNKNOWN, false);
	meters_warn_of_gaps(feed->meters);
}

static int run_feed(char **operands)
{
	struct feed feed = { .meters = open_meters(operands) };
	g_autofree char *problem = NULL;
	int lock_error;

	feed.timeout_ms = promised_ms(feed.meters);
	open_module(&feed.client);
	lock_error = exclude_other_feeds();
	tell(&feed, GERYON_UNKNOWN, false);
	if (lock_error)
		warnx("cannot lock " LOCK_DIRECTORY " to keep a second feed out: %s",
		      g_strerror(lock_error));
	problem = meters_start(feed.meters);
	if (problem)
		warnx("%s\nThe feed starts when it answers.", problem);

	signal(SIGINT, note_signal);
	signal(SIGTERM, note_signal);
	while (!told_to_stop) {
		uint64_t energy_uj;

		if (meters_take_readings(feed.meters, g_get_monotonic_time() + SIGNAL_CHECK_US,
					 &energy_uj))
			pass_on(&feed, energy_uj);
	}
	tell(&feed, GERYON_UNKNOWN, false);
	meters_free(feed.meters);
	client_close(&feed.client);
	return EXIT_SUCCESS;
}

const struct command feed_command = {
	.name = "feed",
	.operands = "[DIR]",
	.summary = "give the module its energy from a host's folder, or a meter",
	.options = { feed_options, meter_options },
	.run = run_feed,
};
