/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_ENERGY_H
#define GERYON_SETTLE_ENERGY_H

struct books;
struct gathered;
struct package;
struct window;
struct window_energy;

/*
 * Fills in a domain's energy from its source, and shares it among the samples.
 * Returns the books that its entry belongs in, or NULL if the package lacks the domain.
 */
struct books *gy_energy_share(struct window_energy *energy, struct package *package,
			      const struct window *window, struct gathered *gathered);

#endif
