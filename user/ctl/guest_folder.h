/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A guest's counter, in the shape of /sys/class/powercap. */
#ifndef GERYONCTL_GUEST_FOLDER_H
#define GERYONCTL_GUEST_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

/* Makes the directory that holds the folders, and locks it. Exits, saying why, if it cannot. */
int guest_directory_open(const char *path);

/* Makes whatever is missing. On failure it sets errno. */
bool guest_folder_write(int directory, const char *folder_name, uint64_t energy_uj,
			const char *source);

#endif /* GERYONCTL_GUEST_FOLDER_H */
