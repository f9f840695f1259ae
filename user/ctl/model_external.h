/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the trained model in the module is doing. */
#ifndef GERYONCTL_MODEL_EXTERNAL_H
#define GERYONCTL_MODEL_EXTERNAL_H

#include <jansson.h>
#include <libgeryon.h>

/* JSON's null while none is loaded. */
json_t *external_to_json(struct geryon_external *external);
/* These do nothing while none is loaded. */
void external_print(struct geryon_external *external);
void external_warn_of_range(const struct geryon_external *external);

#endif /* GERYONCTL_MODEL_EXTERNAL_H */
