/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine's own figures, for a reader that outlives loads of the module. */
#ifndef GERYON_REGISTRY_READING_H
#define GERYON_REGISTRY_READING_H

#include <libgeryon.h>

struct module_reading {
	int error; /* unless it is zero, all below is NULL */
	struct geryon_status *status;
	struct geryon_book **books;
	struct geryon_model **models;
	struct geryon_external *external; /* NULL if the module has no such thing */
};

/* Syncs first. Returns libgeryon's error; the reading is to be cleared either way. */
int module_read(struct module_reading *reading, struct geryon *geryon);
void module_reading_clear(struct module_reading *reading);
/* Whether the bills are getting all the energy that they ever did. */
bool module_is_accounting(const struct module_reading *reading);

#endif /* GERYON_REGISTRY_READING_H */
