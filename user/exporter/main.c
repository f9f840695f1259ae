// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/stat.h>

#include "cgroups.h"
#include "child.h"
#include "command.h"
#include "quantity.h"
#include "server.h"

static const char *config_path, *address, *textfile, *breakdowns, *max_series, *interval,
	*state_directory;
static bool once, check, version;

static const struct command_option options[] = {
	{ "config", 'c', "FILE", "read this instead of " CONFIG_PATH, .value = &config_path },
	{ "listen", 'l', "ADDRESS:PORT", "serve /metrics there, or none (default 127.0.0.1:9873)",
	  .value = &address },
	{ "textfile", 0, "FILE", "keep this file for node_exporter", .value = &textfile },
	{ "by", 0, "LIST", "of cgroup, unit, container, pod, user, program and process",
	  .value = &breakdowns },
	{ "max-series", 0, "N", "the most groups that each lists (default 1000)",
	  .value = &max_series },
	{ "interval", 0, "TIME", "between readings when nobody scrapes (default 15s)",
	  .value = &interval },
	{ "state-directory", 0, "DIR", "where the counters outlive a restart, or none",
	  .value = &state_directory },
	{ "once", 0, NULL, "print the metrics, or write the textfile, and exit", .flag = &once },
	{ "check", 0, NULL, "check the configuration and exit", .flag = &check },
	{ "version", 'V', NULL, "show the version", .flag = &version },
	{ 0 },
};

/* An administrator names the readers by giving the directory a group that its files inherit. */
static bool textfile_has_readers(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct stat status;

	return !stat(directory, &status) && status.st_mode & S_ISGID;
}

static bool write_textfile(const struct collector *collector, bool complain)
{
	const struct exporter_config *config = collector->registry.config;
	g_autoptr(GBytes) page = exposition_render(collector, collector->audience.textfile_seen_ns);
	int error = private_file_replace(config->textfile, page,
					 textfile_has_readers(config->textfile) ? 0640 : 0600);

	if (error && complain)
		warnx("cannot write %s: %s", config->textfile, g_strerror(error));
	return !error;
}

static int export_once(struct collector *collector)
{
	const struct exporter_config *config = collector->registry.config;
	g_autoptr(GBytes) page = NULL;

	if (config->textfile && config->state_directory && !collector->store.directory) {
		warnx("leaving %s to that exporter", config->textfile);
		return EXIT_FAILURE;
	}
	if (config->textfile && !config->state_directory)
		warnx("with no state directory each run starts from zero, so no group is counted");
	collector->registry.counts_history = !config->textfile && !config->state_directory;
	collector_refresh(collector);
	if (config->textfile)
		return write_textfile(collector, true) ? EXIT_SUCCESS : EXIT_FAILURE;
	page = exposition_render(collector, ALL_SEEN);
	fwrite(g_bytes_get_data(page, NULL), 1, g_bytes_get_size(page), stdout);
	return EXIT_SUCCESS;
}

static void serve(struct collector *collector, const struct admission *admission)
{
	const struct exporter_config *config = collector->registry.config;
	struct pollfd events[] = { { catch_stop_signals(), POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct metrics_server *server = NULL;
	bool was_written = true;
	uint64_t due_ns = 0;

	if (config->textfile && !textfile_has_readers(config->textfile))
		warnx("no other user can read %s until its directory has their group and is setgid",
		      config->textfile);
	if (config->listen.ss_family != AF_UNSPEC) {
		server = metrics_server_start(collector, admission, &config->listen);
		events[1].fd = metrics_server_descriptor(server);
	}
	while (!events[0].revents) {
		uint64_t now_ns = monotonic_ns();
		int wait_ms;

		/* Rows must be seen before the module folds them, scraped or not. */
		if (now_ns >= due_ns) {
			collector_refresh(collector);
			if (config->textfile)
				was_written = write_textfile(collector, was_written);
			now_ns = monotonic_ns();
			due_ns = now_ns + config->interval_ns;
		}
		wait_ms = (int)((due_ns - now_ns) / NS_PER_MS) + 1;
		poll(events, G_N_ELEMENTS(events),
		     server ? metrics_server_wait_ms(server, wait_ms) : wait_ms);
		if (server)
			metrics_server_run(server);
	}
	if (server)
		metrics_server_stop(server);
}

static void configure(struct config *config)
{
	struct exporter_config *exporter = &config->exporter;

	config_load(config, config_path);
	config_override(config, "exporter", "listen", address);
	config_override(config, "exporter", "textfile", textfile);
	config_override(config, "exporter", "by", breakdowns);
	config_override(config, "exporter", "max-series", max_series);
	config_override(config, "exporter", "interval", interval);
	/* A look by hand leaves the service's counters alone. */
	if (once && !exporter->textfile)
		config_override(config, "exporter", "state-directory", "none");
	if (once)
		config_override(config, "exporter", "listen", "none");
	config_override(config, "exporter", "state-directory", state_directory);
	if (!once && !exporter->textfile && exporter->listen.ss_family == AF_UNSPEC)
		usage_error("nothing to do: listen and textfile are both none");
}

static void heed_cgroup_layout(struct exporter_config *config, enum cgroup_layout layout)
{
	const unsigned int by_cgroup =
		1U << PER_CGROUP | 1U << PER_UNIT | 1U << PER_CONTAINER | 1U << PER_POD;

	if (!(config->breakdowns & by_cgroup) || !cgroup_layout_problem(layout))
		return;
	warnx("%s", cgroup_layout_problem(layout));
	if (layout != CGROUP_LAYOUT_V1)
		return;
	warnx("serving no series by cgroup, unit, container or pod");
	config->breakdowns &= ~by_cgroup;
}

static int run(char **operands G_GNUC_UNUSED)
{
	enum cgroup_layout layout = cgroup_layout_read();
	int status = EXIT_SUCCESS;
	struct admission admission;
	struct collector collector;
	struct config config;

	if (version) {
		puts("geryon-exporter " GERYON_VERSION);
		return status;
	}
	configure(&config);
	heed_cgroup_layout(&config.exporter, layout);
	admission_init(&admission, &config.exporter);
	metrics_server_check_tls(&admission);
	if (!check) {
		collector_open(&collector, &config.exporter);
		collector.cgroup_layout = cgroup_layout_name(layout);
		if (once)
			status = export_once(&collector);
		else
			serve(&collector, &admission);
		collector_close(&collector);
	}
	admission_clear(&admission);
	config_clear(&config);
	return status;
}

int main(int argc, char **argv)
{
	static const struct command exporter = {
		.name = "",
		.summary = "serve energy counters to Prometheus; see geryon-exporter(8)",
		.options = { options },
		.run = run,
	};

	return program_run_command("geryon-exporter", &exporter, argc, argv);
}
