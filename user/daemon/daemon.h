/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of geryond. */
#ifndef GERYON_DAEMON_DAEMON_H
#define GERYON_DAEMON_DAEMON_H

#include "history.h"

/* file.c: the history as a file. */

/* Unless it exists. Sets errno on failure. */
bool history_file_make(const char *path);
/* Lets the module's group read it, and nobody else. */
void history_file_share(const char *path);
/* Gives it a name that nothing has, and says so. Exits on failure. */
void history_file_set_aside(const char *path, const char *problem);

/* gpu_keeper.c: a thread that reads the GPUs, and keeps their books in a file for all readers. */

struct gpu_keeper;

/* NULL if the settings say not to. With no GPU, the thread ends at once. */
struct gpu_keeper *gpu_keeper_start(const struct gpu_config *config);
/* Frees it after a last reading. Returns whether there was one. */
bool gpu_keeper_stop(struct gpu_keeper *keeper);

/* watcher.c: a container may come and go between readings, so its name is taken as it starts. */

struct watcher;

struct watcher *watcher_new(void);
void watcher_free(struct watcher *watcher);
/* Run the watcher when this is readable, or when the wait is over. It may be negative. */
int watcher_descriptor(const struct watcher *watcher);
int watcher_wait_ms(const struct watcher *watcher, int most_ms);
void watcher_run(struct watcher *watcher, const char *history_path);

#endif /* GERYON_DAEMON_DAEMON_H */
