/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the trained model in the module is doing. */
#ifndef GERYONCTL_MODEL_EXTERNAL_H
#define GERYONCTL_MODEL_EXTERNAL_H

#include <jansson.h>
#include <libgeryon.h>

/* @external is NULL while none is loaded: that gives JSON's null, and prints nothing. */
json_t *external_to_json(struct geryon_external *external);
void external_print(struct geryon_external *external);
void external_warn_of_range(const struct geryon_external *external);

#endif /* GERYONCTL_MODEL_EXTERNAL_H */
