/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a restarted exporter needs in order to go on with the same counters. */
#ifndef GERYON_EXPORTER_SAVED_STATE_H
#define GERYON_EXPORTER_SAVED_STATE_H

#include "audience.h"
#include "registry.h"

GBytes *state_pack(const struct registry *registry, const struct audience *audience);
/* Into a new registry and audience. Returns what is wrong with @bytes, or NULL. */
const char *state_unpack(struct registry *registry, struct audience *audience, GBytes *bytes,
			 uint64_t now_ns);
/* Makes both new again. */
void state_forget(struct registry *registry, struct audience *audience);

#endif /* GERYON_EXPORTER_SAVED_STATE_H */
