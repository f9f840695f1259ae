/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a QEMU command line calls its guest. */
#ifndef GERYONCTL_GUEST_NAME_H
#define GERYONCTL_GUEST_NAME_H

#include <stdbool.h>

bool is_qemu_program(const char *path);

/* As QEMU reads -name; NULL if there is none. The caller frees it. */
char *guest_name(const char *const *arguments);
/* Proxmox's -id, which tells guests of one name apart; 0 if there is none. */
unsigned int guest_vmid(const char *const *arguments);

/* One visible ASCII path component, without '@', that no other name gives. The caller frees it. */
char *guest_folder_name(const char *name);

#endif /* GERYONCTL_GUEST_NAME_H */
