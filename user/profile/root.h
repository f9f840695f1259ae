/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process's root directory, which is held so that its files can be read after it has gone. */
#ifndef GERYON_PROFILE_ROOT_H
#define GERYON_PROFILE_ROOT_H

#include <sys/stat.h>
#include <sys/types.h>

struct root;

/* NULL if the process has gone, or is not ours to look at. */
struct root *root_of_process(pid_t pid);
/* Both take NULL. */
struct root *root_hold(struct root *root);
void root_release(struct root *root);

/*
 * Opens a regular file for reading, or gives -1. No link leads out of @root, and no device or
 * pipe is opened. With a NULL @root, @path is an ordinary one of ours.
 */
int root_open(const struct root *root, const char *path, struct stat *status);

#endif /* GERYON_PROFILE_ROOT_H */
