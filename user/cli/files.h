/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small files: those of /sys and /proc, and those that are read whole. */
#ifndef GERYON_CLI_FILES_H
#define GERYON_CLI_FILES_H

#include <stdint.h>
#include <sys/stat.h>

#include <glib.h>

/* Without white space around it, for the caller to free. NULL, with errno set, on failure. */
char *sysfs_read_text(const char *directory, const char *name);
/* Empty if it cannot be read. The caller frees it. */
char *read_boot_id(void);
/* Returns NULL, or a problem for the caller to free. */
char *sysfs_read_number(const char *directory, const char *name, double *number);

/* The paths that fit @pattern, in order. */
GStrv find_paths(const char *pattern);

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Less any byte-order mark. NULL sets errno, to EFBIG if it is too long. @status may be NULL. */
GString *read_whole_file(const char *path, size_t max_bytes, struct stat *status);

/* A process that has gone has none. */
GStrv read_arguments(uint64_t pid);

/* The least long-term limit that is enabled on a package under @powercap, or GERYON_UNKNOWN. */
uint64_t read_power_cap_uw(const char *powercap);
#define POWERCAP "/sys/class/powercap"

/* The first such field in /proc/cpuinfo, or NULL. The caller frees it. */
char *read_cpu_field(const char *field);

#endif /* GERYON_CLI_FILES_H */
