/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_REGISTER_H
#define BUSY_REGISTER_H

#include <glib.h>

#include "machines.h"

struct energy_register {
	struct register_traits traits;
	GRand *dice;
	double until_update_ms;
	double pending_uj; /* drawn since the last update */
	double shown_uj, read_uj;

	/* Of the times between updates. */
	double updates, sum_of_squares, longest_ms;
};

struct register_traits filtered(struct register_traits traits);
void register_draw(struct energy_register *reg, double watts);
guint64 register_read_uj(struct energy_register *reg);

#endif
