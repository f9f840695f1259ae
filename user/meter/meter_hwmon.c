// SPDX-License-Identifier: GPL-2.0-or-later
/* One channel of a hwmon device, picked by the device's name or directory. */
#include <string.h>

#include "meter_channels.h"
#include "meter_driver.h"
#include "meter_sysfs.h"

#define INTERVAL_US 100000
#define MAX_OWN_INTERVAL_MS 3600e3
/* An idle rail reads a step or two either side of zero. */
#define CURRENT_NOISE_MA 20

struct hwmon {
	GPtrArray *channels;
	const struct hwmon_channel *chosen;
};

static bool is_named(const struct hwmon_channel *channel, const char *name)
{
	guint64 number;

	if (g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT, &number, NULL))
		return number == channel->number;
	return !g_ascii_strcasecmp(name, channel->name) ||
	       (channel->label && !g_ascii_strcasecmp(name, channel->label));
}

/* As short as will tell it from the rest of @channels. */
static char *spec_of(const struct hwmon_channel *channel, const GPtrArray *channels, bool by_path)
{
	bool has_siblings = false;

	for (unsigned int i = 0; i < channels->len; i++) {
		const struct hwmon_channel *other = channels->pdata[i];

		if (!strcmp(other->directory, channel->directory))
			has_siblings |= strcmp(other->name, channel->name) != 0;
		else
			by_path |= !g_ascii_strcasecmp(other->chip, channel->chip);
	}
	return g_strdup_printf("hwmon%s%s:%s", has_siblings ? ",channel=" : "",
			       has_siblings ? channel->name : "",
			       by_path || !*channel->chip ? channel->directory : channel->chip);
}

static char *list_choices(const char *problem, const GPtrArray *channels, bool by_path)
{
	GString *text = g_string_new(problem);

	for (unsigned int i = 0; i < channels->len; i++) {
		const struct hwmon_channel *channel = channels->pdata[i];
		g_autofree char *spec = spec_of(channel, channels, by_path);
		g_autofree char *line = g_strjoin("  ", spec, channel->label, NULL);
		g_autofree char *printable = g_strescape(line, NULL);

		g_string_append_printf(text, "%s\n  %s", i ? "" : "; choose from", printable);
	}
	return g_string_free(text, FALSE);
}

/* Channels may overlap, so it is the user who must say which to add up. */
static char *choose(struct meter_device *device, bool by_path)
{
	struct hwmon *hwmon = device->state;
	unsigned int fitting = 0;

	for (unsigned int i = 0; i < hwmon->channels->len; i++) {
		const struct hwmon_channel *channel = hwmon->channels->pdata[i];

		if ((!by_path && *device->target &&
		     g_ascii_strcasecmp(device->target, channel->chip)) ||
		    (device->channel && !is_named(channel, device->channel)))
			continue;
		if (!fitting++)
			hwmon->chosen = channel;
		else if (channel->number != hwmon->chosen->number ||
			 strcmp(channel->directory, hwmon->chosen->directory) != 0)
			return list_choices("several channels fit", hwmon->channels, by_path);
	}
	if (fitting)
		return NULL;
	return list_choices("no such device or channel gives power or energy", hwmon->channels,
			    by_path);
}

/* To read a sensor more often than it measures would only inflate the count of readings. */
static int64_t own_interval_us(const struct hwmon_channel *channel)
{
	g_autofree char *averaging = g_strconcat(channel->name, "_average_interval", NULL);
	double update_ms = 0, average_ms = 0;

	g_free(sysfs_read_number(channel->directory, "update_interval", &update_ms));
	if (g_str_has_suffix(channel->file, "_average"))
		g_free(sysfs_read_number(channel->directory, averaging, &average_ms));
	return (int64_t)CLAMP(MAX(update_ms, average_ms), 0, MAX_OWN_INTERVAL_MS) * 1000;
}

static char *configure_hwmon(struct meter_device *device)
{
	struct hwmon *hwmon = device->state;
	g_autofree char *path = NULL;
	char *problem;

	if (strchr(device->target, '/'))
		path = g_strdup(device->target);
	else if (g_regex_match_simple("^hwmon[0-9]+$", device->target, G_REGEX_RAW, 0))
		path = g_build_filename("/sys/class/hwmon", device->target, NULL);
	hwmon->channels = hwmon_find_channels(path);
	problem = choose(device, path);
	if (problem)
		return problem;
	device->reads_at_edges = hwmon->chosen->is_energy;
	if (!device->interval_us) {
		int64_t own_us = own_interval_us(hwmon->chosen);

		device->interval_us = MAX(own_us, INTERVAL_US);
	}
	return NULL;
}

static char *read_hwmon(struct meter_device *device, struct meter_reading *reading)
{
	const struct hwmon_channel *channel = ((struct hwmon *)device->state)->chosen;
	double value = 0, voltage_mv = 1;
	char *problem = sysfs_read_number(channel->directory, channel->file, &value);

	if (!problem && channel->voltage_file) {
		problem = sysfs_read_number(channel->directory, channel->voltage_file, &voltage_mv);
		if (value < 0 && value >= -CURRENT_NOISE_MA)
			value = 0;
	}
	reading->is_energy = channel->is_energy;
	reading->value = value * voltage_mv * channel->micro;
	return problem;
}

static void close_hwmon(struct meter_device *device)
{
	g_ptr_array_unref(((struct hwmon *)device->state)->channels);
}

static void discover_hwmon(GPtrArray *candidates)
{
	g_autoptr(GPtrArray) channels = hwmon_find_channels(NULL);

	for (unsigned int i = 0; i < channels->len; i++) {
		const struct hwmon_channel *channel = channels->pdata[i];

		meter_add_candidate(candidates, spec_of(channel, channels, false),
				    g_strdup(channel->label));
	}
}

const struct meter_driver meter_hwmon_driver = {
	.kind = "hwmon",
	.options = (const char *const[]){ "channel", NULL },
	.state_size = sizeof(struct hwmon),
	.configure = configure_hwmon,
	.read = read_hwmon,
	.close = close_hwmon,
	.discover = discover_hwmon,
};
