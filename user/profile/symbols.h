/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names by address: a file's, or the kernel's. */
#ifndef GERYON_PROFILE_SYMBOLS_H
#define GERYON_PROFILE_SYMBOLS_H

#include <libelf.h>

#include "tree.h"

/* As other flame graph tools mark the kernel's functions. */
#define KERNEL_SUFFIX "_[k]"

struct symbols;

/* From its sections of @type, SHT_SYMTAB or SHT_DYNSYM, or NULL. @elf must outlast them. */
struct symbols *symbols_of_elf(Elf *elf, unsigned int type);
/* NULL if the file, which is /proc/kallsyms, hides its addresses. */
struct symbols *symbols_of_kernel(const char *path);
void symbols_free(struct symbols *symbols);

/* NULL if there is none. @symbols may be NULL. */
struct frame *symbols_find(struct symbols *symbols, struct profile *profile, uint64_t address);

/* C++ without its parameters, Rust without its hash, and all else as it is. The caller frees it. */
char *demangle(const char *name);

#endif /* GERYON_PROFILE_SYMBOLS_H */
