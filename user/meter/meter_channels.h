/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the channels of hwmon devices, and of Jetson's ina3221x, that tell of power. */
#ifndef GERYON_METER_CHANNELS_H
#define GERYON_METER_CHANNELS_H

#include <stdbool.h>

#include <glib.h>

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

/* Those in @directory, or if that is NULL, this machine's. A device's counters come first. */
GPtrArray *hwmon_find_channels(const char *directory);

#endif /* GERYON_METER_CHANNELS_H */
