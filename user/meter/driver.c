// SPDX-License-Identifier: GPL-2.0-or-later
/* The kinds of meter, and the spec that picks one: KIND[,OPTION=VALUE]...[:TARGET] */
#include <err.h>
#include <errno.h>
#include <string.h>

#include "command.h"
#include "driver.h"
#include "names.h"
#include "quantity.h"

#define MIN_TIME_MS 10
#define MAX_TIME_S 3600
#define MAX_SCALE 1e9
#define INTERVALS_IN_TIMEOUT 3
#define MIN_DEFAULT_TIMEOUT_US G_USEC_PER_SEC

static const struct meter_driver *const drivers[] = {
	&meter_hwmon_driver, &meter_powercap_driver, &meter_nvml_driver,   &meter_ipmi_driver,
	&meter_mcp_driver,   &meter_command_driver,  &meter_stream_driver, NULL,
};

int64_t meter_require_time_us(const char *what, const char *text)
{
	uint64_t duration_ns;

	if (!parse_duration_ns(text, &duration_ns) || duration_ns < MIN_TIME_MS * NS_PER_MS ||
	    duration_ns > MAX_TIME_S * NS_PER_S)
		usage_error("%s takes a time from %dms to %ds, not '%s'", what, MIN_TIME_MS,
			    MAX_TIME_S, text);
	return (int64_t)(duration_ns / NS_PER_US);
}

static double require_scale(const char *text)
{
	char *end;
	double scale = g_ascii_strtod(text, &end);

	if (*end || !(scale > 0 && scale <= MAX_SCALE))
		usage_error("a meter's scale= takes a factor such as 2 or 0.1, not '%s'", text);
	return scale;
}

static const struct meter_driver *require_driver(const char *kind)
{
	g_autoptr(GString) kinds = g_string_new(NULL);

	for (const struct meter_driver *const *driver = drivers; *driver; driver++) {
		if (!g_ascii_strcasecmp(kind, (*driver)->kind))
			return *driver;
		g_string_append_printf(kinds, "%s%s", kinds->len ? ", " : "", (*driver)->kind);
	}
	usage_error("'%s' is no kind of meter; the kinds are %s\n"
		    "Write KIND[,OPTION=VALUE]...[:TARGET]; 'geryonctl meters' lists those here.",
		    kind, kinds->str);
}

static char **driver_option(struct meter_device *device, const char *key)
{
	const char *const *options = device->driver->options;

	if (!options || !g_strv_contains(options, key))
		usage_error("a %s meter has no option '%s'; see geryonctl-meters(8)",
			    device->driver->kind, key);
	if (!strcmp(key, "channel"))
		return &device->channel;
	return strcmp(key, "unit") ? &device->user : &device->unit;
}

static void apply_option(struct meter_device *device, char *option)
{
	char *value = strchr(option, '='), **text;
	g_autofree char *key = NULL;

	if (!value)
		usage_error("a meter's option is NAME=VALUE, such as scale=0.5, not '%s'", option);
	key = g_strstrip(g_ascii_strdown(option, value - option));
	value = g_strstrip(value + 1);
	if (!strcmp(key, "scale")) {
		device->scale = require_scale(value);
	} else if (!strcmp(key, "interval")) {
		device->interval_us = meter_require_time_us("a meter's interval=", value);
	} else if (!strcmp(key, "timeout")) {
		device->timeout_us = meter_require_time_us("a meter's timeout=", value);
	} else {
		text = driver_option(device, key);
		g_free(*text);
		*text = g_strdup(value);
	}
}

static void settle_times(struct meter_device *device)
{
	if (!device->interval_us)
		device->interval_us = device->driver->interval_us;
	if (!device->timeout_us)
		device->timeout_us =
			MAX(INTERVALS_IN_TIMEOUT * device->interval_us, MIN_DEFAULT_TIMEOUT_US);
	if (device->timeout_us <= device->interval_us && !device->driver->paces_itself)
		usage_error("a meter's timeout= must be longer than its interval, %s",
			    format_duration(device->interval_us * NS_PER_US));
}

/* A command's arguments may hold a password, and a name goes into reports and the journal. */
static char *name_of_command(const char *head, const char *command)
{
	const char *program = command + strspn(command, " \t");
	int length = (int)strspn(program, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+-./_");

	return g_strdup_printf("%s:%.*s%s", head, length, program, program[length] ? " ..." : "");
}

void meter_device_init(struct meter_device *device, const char *spec, int64_t interval_us)
{
	size_t head_length = strcspn(spec, ":");
	g_autofree char *head = g_strndup(spec, head_length), *problem = NULL;
	g_auto(GStrv) words = g_strsplit(head, ",", -1);

	*device = (struct meter_device){
		.driver = require_driver(words[0] ? g_strstrip(words[0]) : ""),
		.target = g_strdup(spec[head_length] ? spec + head_length + 1 : ""),
		.scale = 1,
		.interval_us = interval_us,
		.stop_fd = -1,
	};
	if (device->driver == &meter_command_driver || device->driver == &meter_stream_driver)
		device->name = name_of_command(head, device->target);
	else
		device->name = g_strdup(spec);
	for (char **word = words + 1; *word; word++)
		apply_option(device, *word);
	device->state = g_malloc0(device->driver->state_size);
	problem = device->driver->configure(device);
	if (problem)
		errx(EXIT_FAILURE, "meter '%s': %s", name_on_screen(spec), problem);
	settle_times(device);
}

void meter_device_clear(struct meter_device *device)
{
	g_free(device->name);
	g_free(device->target);
	g_free(device->channel);
	g_free(device->unit);
	g_free(device->user);
	g_free(device->state);
}

static void candidate_free(void *pointer)
{
	struct meter_candidate *candidate = pointer;

	g_free(candidate->spec);
	g_free(candidate->description);
	g_free(candidate);
}

void meter_add_candidate(GPtrArray *candidates, char *spec, char *description)
{
	struct meter_candidate *candidate = g_new(struct meter_candidate, 1);

	candidate->spec = spec;
	candidate->description = description;
	g_ptr_array_add(candidates, candidate);
}

GPtrArray *meter_discover(void)
{
	GPtrArray *candidates = g_ptr_array_new_with_free_func(candidate_free);

	for (const struct meter_driver *const *driver = drivers; *driver; driver++)
		if ((*driver)->discover)
			(*driver)->discover(candidates);
	return candidates;
}

bool meter_wait(const struct meter_device *device, struct pollfd *fds, size_t count,
		int64_t deadline_us)
{
	struct pollfd all[1 + METER_MAX_WAITED] = { { .fd = device->stop_fd, .events = POLLIN } };
	int ready;

	memcpy(all + 1, fds, count * sizeof(*fds));
	do {
		int64_t left_us = deadline_us - g_get_monotonic_time();

		if (left_us <= 0)
			return false;
		ready = poll(all, 1 + count, (int)((left_us + 999) / 1000));
	} while (ready < 0 && errno == EINTR);
	memcpy(fds, all + 1, count * sizeof(*fds));
	return ready > 0 && !all[0].revents;
}
