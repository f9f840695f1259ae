// SPDX-License-Identifier: GPL-2.0-or-later
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "meter_channels.h"
#include "meter_sysfs.h"

#define MAX_CHANNEL_NUMBER 512
#define DEVICES "/sys/{class/hwmon/*,bus/i2c/drivers/ina3221x/*/iio:device*}"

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

GPtrArray *hwmon_find_channels(const char *directory)
{
	GPtrArray *channels = g_ptr_array_new_with_free_func(channel_free);
	glob_t devices;

	if (directory) {
		add_device(channels, directory);
	} else if (!glob(DEVICES, GLOB_BRACE, NULL, &devices)) {
		for (size_t i = 0; i < devices.gl_pathc; i++)
			add_device(channels, devices.gl_pathv[i]);
		globfree(&devices);
	}
	return channels;
}
