/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A reading as a command prints it. */
#ifndef GERYON_METER_TEXT_H
#define GERYON_METER_TEXT_H

#include "meter_driver.h"

#define METER_UNITS "uW, mW, W, kW, uJ, mJ, J, kJ, Wh or kWh"

bool meter_unit_is_known(const char *unit);

/*
 * A number and perhaps a unit, after any label that ends in ':' or '='. A bare number is in
 * @unit, or in watts if that is NULL. Returns NULL, or a problem for the caller to free.
 */
char *meter_parse_line(const char *line, const char *unit, struct meter_reading *reading);

#endif /* GERYON_METER_TEXT_H */
