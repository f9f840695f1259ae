/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps what the module has learned for the next time that it loads on this machine. */
#ifndef GERYONCTL_LEARNED_STORE_H
#define GERYONCTL_LEARNED_STORE_H

#include "model_store.h"

#define LEARNED_PATH MODEL_DIRECTORY "/learned.json"

/* Each says what went wrong, and returns an exit status. */
int learned_save(void);
/* Does nothing if nothing is stored. */
int learned_restore(void);

#endif /* GERYONCTL_LEARNED_STORE_H */
