/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands trained models to the module, and keeps the last for the next time that it loads. */
#ifndef GERYONCTL_MODEL_STORE_H
#define GERYONCTL_MODEL_STORE_H

#include <stdbool.h>

#define MODEL_DIRECTORY "/var/lib/geryon"
#define MODEL_PATH MODEL_DIRECTORY "/model.json"

/* Each says what went wrong, and returns an exit status or exits with one. */
int model_load(const char *path, bool store);
int model_unload(bool forget);
/* Does nothing if no model is stored. */
int model_restore(void);

#endif /* GERYONCTL_MODEL_STORE_H */
