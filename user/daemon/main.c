// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cgroups.h"
#include "child.h"
#include "client.h"
#include "command.h"
#include "daemon.h"
#include "quantity.h"
#include "recorder.h"

static struct {
	const char *config;
	const char *database;
	const char *interval;
	bool save;
	bool version;
} asked = { .database = HISTORY_PATH };

static const struct command_option options[] = {
	{ "config", 'c', "FILE", "read this instead of " CONFIG_PATH, .value = &asked.config },
	{ "database", 0, "FILE", "keep the history there", .value = &asked.database },
	{ "interval", 0, "TIME", "between readings (default 1min)", .value = &asked.interval },
	{ "save", 0, NULL, "bring the history up to date, if there is one, and exit",
	  .flag = &asked.save },
	{ "version", 'V', NULL, "show the version", .flag = &asked.version },
	{ 0 },
};

struct daemon {
	struct history_config config;
	struct gpu_config gpu;
	struct recorder recorder;
	int64_t expired_hour;
	char *trouble; /* the last that was reported, or NULL */
};

/* Takes @trouble. Each is reported once. */
static void report(struct daemon *daemon, char *trouble)
{
	if (trouble && g_strcmp0(trouble, daemon->trouble))
		warnx("%s", trouble);
	else if (!trouble && daemon->trouble)
		warnx("keeping the history again");
	g_free(daemon->trouble);
	daemon->trouble = trouble;
}

static char *describe_fault(const char *problem)
{
	return g_strdup_printf(
		"cannot write %s: %s\n"
		"The module keeps the energy until that is mended, or it is unloaded.",
		asked.database, problem);
}

/* Returns libgeryon's error. */
static int add_reading(struct daemon *daemon, struct history *history)
{
	int64_t now_ms = unix_time_ms();
	struct last_reading last;
	bool has_news;
	int error = 0;

	last_reading_load(&last, history);
	/* First, so that a full disk has what room it makes. */
	if (!asked.save && now_ms / HOUR_MS != daemon->expired_hour)
		history_expire(history, &daemon->config, now_ms);
	if (!history->fault)
		error = recorder_catch_up(&daemon->recorder, &last, history);
	if (!error)
		last_reading_save(&last, history);
	has_news = recorder_catch_up_on_gpus(&daemon->recorder, history, history) || !error;
	if (has_news && history_commit(history))
		daemon->expired_hour = now_ms / HOUR_MS;
	known_cgroups_sweep(daemon->recorder.cgroups, has_news && !history->fault);
	last_reading_clear(&last);
	return error;
}

/* It gets its tables at once, so that it can be read while there is no module. */
static void begin_new_history(void)
{
	struct history history;

	history_file_make(asked.database);
	history_open_to_write(&history, asked.database);
	history_commit(&history);
	history_close(&history);
}

/* Returns whether the history was set aside. */
static bool deal_with_fault(const struct history *history)
{
	if (history->fault == HISTORY_FOREIGN)
		errx(EXIT_USAGE, "cannot use %s: %s; it is left as it is", asked.database,
		     history->problem);
	if (history->fault != HISTORY_DAMAGED || asked.save)
		return false;
	history_file_set_aside(asked.database, history->problem);
	begin_new_history();
	return true;
}

/* Returns whether the history was set aside. */
static bool try_saving(struct daemon *daemon)
{
	struct history history;
	bool is_set_aside;
	int error;

	history_open_to_write(&history, asked.database);
	error = add_reading(daemon, &history);
	is_set_aside = deal_with_fault(&history);
	if (error == -EPERM || error == -EACCES)
		client_check(&(struct client){ .geryon = daemon->recorder.geryon }, error);
	if (error && !history.fault)
		report(daemon,
		       g_strdup_printf("waiting: %s", geryon_error(daemon->recorder.geryon)));
	else if (!is_set_aside)
		report(daemon, history.fault ? describe_fault(history.problem) : NULL);
	history_close(&history);
	return is_set_aside;
}

static void save(struct daemon *daemon)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		if (!history_file_make(asked.database)) {
			report(daemon, describe_fault(g_strerror(errno)));
			return;
		}
		history_file_share(asked.database);
		if (!try_saving(daemon))
			break;
	}
	/* A reading of full tables takes many times what is needed between readings. */
	malloc_trim(0);
}

/* A reading touches few pages, and would not notice damage to last year's. */
static void check_history(void)
{
	struct history history;

	if (!history_file_make(asked.database) && errno != ENOSPC && errno != EDQUOT)
		err(errno == EACCES ? EXIT_NO_PERMISSION : EXIT_FAILURE, "cannot make %s",
		    asked.database);
	history_open_to_write(&history, asked.database);
	history_check(&history);
	history_commit(&history);
	deal_with_fault(&history);
	history_close(&history);
}

/* On the wall clock's beat, so that a reading fills one minute. */
static uint64_t next_reading_ns(uint64_t interval_ns)
{
	return monotonic_ns() + interval_ns - (uint64_t)g_get_real_time() * NS_PER_US % interval_ns;
}

static void keep_history(struct daemon *daemon)
{
	struct pollfd events[] = { { catch_stop_signals(), POLLIN, 0 }, { -1, POLLIN, 0 } };
	enum cgroup_layout layout = cgroup_layout_read();
	struct gpu_keeper *gpus;
	struct watcher *watcher;
	uint64_t due_ns = 0;

	/* A limit on the size of files is one more way for a disk to be full. */
	signal(SIGXFSZ, SIG_IGN);
	if (cgroup_layout_problem(layout))
		warnx("%s", cgroup_layout_problem(layout));
	check_history();
	gpus = gpu_keeper_start(&daemon->gpu);
	watcher = watcher_new();
	while (!events[0].revents) {
		uint64_t now_ns = monotonic_ns();

		if (now_ns >= due_ns) {
			save(daemon);
			due_ns = next_reading_ns(daemon->config.interval_ns);
			now_ns = MIN(monotonic_ns(), due_ns);
		}
		events[1].fd = watcher_descriptor(watcher);
		poll(events, G_N_ELEMENTS(events),
		     watcher_wait_ms(watcher, (int)((due_ns - now_ns) / NS_PER_MS) + 1));
		watcher_run(watcher, asked.database);
	}
	/* First, in case a GPU's driver never answers. */
	save(daemon);
	if (gpu_keeper_stop(gpus))
		save(daemon);
	watcher_free(watcher);
}

static int run(char **operands G_GNUC_UNUSED)
{
	struct daemon daemon = { 0 };
	struct config config;
	bool has_failed;

	if (asked.version) {
		puts("geryond " GERYON_VERSION);
		return EXIT_SUCCESS;
	}
	/* Its count of memory takes a lock for each allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	/* A save needs no setting, and must not fail for a mistake in one. */
	config_load(&config, asked.save ? "/dev/null" : asked.config);
	config_override(&config, "history", "interval", asked.interval);
	daemon.config = config.history;
	daemon.gpu = config.gpu;
	recorder_init(&daemon.recorder);
	if (!asked.save)
		keep_history(&daemon);
	else if (module_is_loaded() && !access(asked.database, F_OK))
		try_saving(&daemon);
	has_failed = daemon.trouble && module_is_loaded();
	g_free(daemon.trouble);
	recorder_clear(&daemon.recorder);
	config_clear(&config);
	return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static const struct command daemon = {
		.name = "",
		.summary = "keep each group's energy, for 'geryonctl bill'; see geryond(8)",
		.options = { options },
		.run = run,
	};

	return program_run_command("geryond", &daemon, argc, argv);
}
