/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files that hold energy figures, which not everyone may read. */
#ifndef GERYON_EXPORTER_PRIVATE_FILE_H
#define GERYON_EXPORTER_PRIVATE_FILE_H

#include <sys/types.h>

#include <glib.h>

/* Replaces @path at one stroke, with exactly @mode. Returns zero or an errno. */
int private_file_replace(const char *path, GBytes *contents, mode_t mode);

#endif /* GERYON_EXPORTER_PRIVATE_FILE_H */
