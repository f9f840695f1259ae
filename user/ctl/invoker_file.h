/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Energy is a side channel, so a new file of readings is for whoever asked for it alone: under
 * sudo, the invoking user. One that exists keeps the owner and mode that it was given.
 */
#ifndef GERYONCTL_INVOKER_FILE_H
#define GERYONCTL_INVOKER_FILE_H

#include <stdbool.h>
#include <stdio.h>

#define INVOKER_FILE_MODE 0600

/* As fopen() with "we". */
FILE *invoker_file_open(const char *path);
/* Makes its parents too, in the usual way. Sets errno on failure. */
bool invoker_directory_make(const char *path);
/* For what the caller has just made, with INVOKER_FILE_MODE. */
void invoker_file_hand_over(const char *path);

#endif /* GERYONCTL_INVOKER_FILE_H */
