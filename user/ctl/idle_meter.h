/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Idle power, and how sure it is, from readings of the books. */
#ifndef GERYONCTL_IDLE_METER_H
#define GERYONCTL_IDLE_METER_H

#include <glib.h>
#include <libgeryon.h>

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

#endif /* GERYONCTL_IDLE_METER_H */
