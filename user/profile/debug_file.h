/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An open ELF file, and the separate one that holds what was stripped from it. */
#ifndef GERYON_PROFILE_DEBUG_FILE_H
#define GERYON_PROFILE_DEBUG_FILE_H

#include <libelf.h>

#include "root.h"

struct elf_file {
	int descriptor; /* or -1 */
	Elf *elf; /* or NULL */
};

#define NO_ELF_FILE ((struct elf_file){ .descriptor = -1 })

/* NULL if it is not ELF. It is read and not mapped, since its owner may cut it short. */
Elf *elf_read(int descriptor);
void elf_file_close(struct elf_file *file);

/* For @elf, which is at @path under @root. It is looked for there, and then on the host. */
struct elf_file debug_file_find(Elf *elf, const struct root *root, const char *path);

#endif /* GERYON_PROFILE_DEBUG_FILE_H */
