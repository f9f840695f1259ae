/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl calibrate'. */
#ifndef GERYON_CTL_CALIBRATE_H
#define GERYON_CTL_CALIBRATE_H

#include <stdbool.h>

#include <glib.h>
#include <libgeryon.h>

#include "client.h"

/* idle_meter.c: idle power, and how sure it is, from readings of the books. */

struct idle_meter;

/* One package and domain, its dies summed. */
struct idle_level {
	uint64_t package;
	enum geryon_domain domain;
	uint64_t static_mw; /* unknown until every die has been seen idle */
	uint64_t error_mw; /* its standard error; unknown until there are a few readings */
	uint64_t idle_ns; /* of the die that was idle least */
	uint64_t elapsed_ns;
};

struct idle_meter *idle_meter_new(struct geryon_book **books);
void idle_meter_free(struct idle_meter *meter);
void idle_meter_add(struct idle_meter *meter, struct geryon_book **books);

/* An array of struct idle_level, less those whose counter has not worked throughout. */
GArray *idle_meter_levels(const struct idle_meter *meter);

/* file.c: the stored static levels: a module parameter in a file that modprobe reads. */

#define CALIBRATION_DIRECTORY "/etc/modprobe.d"
#define CALIBRATION_PATH CALIBRATION_DIRECTORY "/geryon-calibration.conf"
#define CALIBRATION_PARAMETER "calibration"

/* These exit on failure. @levels holds struct idle_level. */
void calibration_require_writable(void);
void calibration_store(const GArray *levels);
/* Returns whether there was one. */
bool calibration_forget(void);

/* "calibration=...", or NULL if none is stored. The caller frees the text. */
char *calibration_read_parameter(void);

#endif /* GERYON_CTL_CALIBRATE_H */
