// SPDX-License-Identifier: GPL-2.0-or-later
/* One channel of a hwmon device, picked by the device's name or directory. */
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "files.h"
#include "names.h"

#define MAX_CHANNEL_NUMBER 512
#define DEVICES "/sys/{class/hwmon/*,bus/i2c/drivers/ina3221x/*/iio:device*}"
#define INTERVAL_US 100000
#define MAX_OWN_INTERVAL_MS 3600e3
/* An idle rail reads a step or two either side of zero. */
#define CURRENT_NOISE_MA 20

struct hwmon_channel {
	char *directory; /* with no link in it, so it never comes to be another device's */
	char *chip; /* the device's name */
	char *name; /* such as power1 */
	unsigned int number;
	char *label; /* or NULL */
	char *file;
	char *voltage_file; /* to multiply @file by, or NULL */
	double micro; /* microwatts or microjoules in one of its units */
	bool is_energy;
};

/* In a file's name, '#' stands for the channel's number. */
static const struct layout {
	const char *name;
	const char *files[2];
	const char *labels[2];
	double micro;
	const char *chip; /* the only one that it fits, or NULL */
	unsigned int last; /* its last channel, or 0 */
	unsigned int inputs_per_current; /* for a chip that leaves the product to us */
} layouts[] = {
	{ "energy", { "energy#_input" }, { "energy#_label" }, .micro = 1 },
	{ "power",
	  { "power#_input", "power#_average" },
	  { "power#_label", "power#_oem_info" },
	  .micro = 1 },
	/* Its curr4 is a sum, and its in4 a shunt's voltage. */
	{ "curr", { "curr#_input" }, { "in#_label" }, 1, "ina3221", 3, 1 },
	/* It measures across a pair of inputs, and shows the first one's voltage. */
	{ "curr", { "curr#_input" }, { NULL }, 1, "ltc2991", 4, 2 },
	{ "in_power", { "in_power#_input" }, { "rail_name_#" }, .micro = 1e3 },
};

static void channel_free(void *pointer)
{
	struct hwmon_channel *channel = pointer;

	g_free(channel->directory);
	g_free(channel->chip);
	g_free(channel->name);
	g_free(channel->label);
	g_free(channel->file);
	g_free(channel->voltage_file);
	g_free(channel);
}

/* The first of two @patterns that is among @files, or NULL. */
static char *find_file(GHashTable *files, const char *const *patterns, unsigned int number)
{
	for (int i = 0; i < 2 && patterns[i]; i++) {
		const char *mark = strchr(patterns[i], '#');
		char *name = g_strdup_printf("%.*s%u%s", (int)(mark - patterns[i]), patterns[i],
					     number, mark + 1);

		if (g_hash_table_contains(files, name))
			return name;
		g_free(name);
	}
	return NULL;
}

static void add_layout(GPtrArray *channels, const char *directory, const char *chip,
		       GHashTable *files, const struct layout *layout)
{
	unsigned int last = layout->last ? layout->last : MAX_CHANNEL_NUMBER;

	for (unsigned int number = 0; number <= last; number++) {
		char *file = find_file(files, layout->files, number);
		g_autofree char *label_file = NULL;
		struct hwmon_channel *channel;

		if (!file)
			continue;
		label_file = find_file(files, layout->labels, number);
		channel = g_new(struct hwmon_channel, 1);
		*channel = (struct hwmon_channel){
			.directory = g_strdup(directory),
			.chip = g_strdup(chip),
			.name = g_strdup_printf("%s%u", layout->name, number),
			.number = number,
			.label = label_file ? sysfs_read_text(directory, label_file) : NULL,
			.file = file,
			.micro = layout->micro,
			.is_energy = layout == layouts,
		};
		if (layout->inputs_per_current)
			channel->voltage_file = g_strdup_printf(
				"in%u_input", (number - 1) * layout->inputs_per_current + 1);
		g_ptr_array_add(channels, channel);
	}
}

static void add_directory(GPtrArray *channels, const char *path)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *directory = realpath(path, NULL), *chip = NULL;
	g_autoptr(GDir) listing = directory ? g_dir_open(directory, 0, NULL) : NULL;
	const char *name;

	if (!listing)
		return;
	while ((name = g_dir_read_name(listing)))
		g_hash_table_add(files, g_strdup(name));
	chip = sysfs_read_text(directory, "name");
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (!layouts[i].chip || !g_strcmp0(layouts[i].chip, chip))
			add_layout(channels, directory, chip ? chip : "", files, &layouts[i]);
}

/* Older drivers, the ACPI power meter's among them, keep their files with the parent device. */
static void add_device(GPtrArray *channels, const char *path)
{
	g_autofree char *parent = g_build_filename(path, "device", NULL);
	unsigned int before = channels->len;

	add_directory(channels, path);
	if (channels->len == before)
		add_directory(channels, parent);
}

/* Those in @directory, or if that is NULL, this machine's. A device's counters come first. */
static GPtrArray *hwmon_find_channels(const char *directory)
{
	GPtrArray *channels = g_ptr_array_new_with_free_func(channel_free);
	g_auto(GStrv) devices = directory ? NULL : find_paths(DEVICES);

	if (directory)
		add_device(channels, directory);
	for (char **device = devices; device && *device; device++)
		add_device(channels, *device);
	return channels;
}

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
		g_autofree char *printable = name_on_screen(line);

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
