/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files that hold one value, as those of sysfs do. */
#ifndef GERYON_METER_SYSFS_H
#define GERYON_METER_SYSFS_H

/* Without white space around it, for the caller to free. NULL, with errno set, on failure. */
char *sysfs_read_text(const char *directory, const char *name);
/* Returns NULL, or a problem for the caller to free. */
char *sysfs_read_number(const char *directory, const char *name, double *number);

#endif /* GERYON_METER_SYSFS_H */
