/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stored static levels: a module parameter in a file that modprobe reads. */
#ifndef GERYONCTL_CALIBRATION_FILE_H
#define GERYONCTL_CALIBRATION_FILE_H

#include <stdbool.h>

#include <glib.h>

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

#endif /* GERYONCTL_CALIBRATION_FILE_H */
