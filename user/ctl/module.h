/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module as libkmod sees it. */
#ifndef GERYONCTL_MODULE_H
#define GERYONCTL_MODULE_H

#include <libkmod.h>

/* From @file, or the installed one if that is NULL. Release it with kmod_module_unref(). */
struct kmod_module *module_open(const char *file);

/* Explains why the kernel answered EPERM to an attempt to @verb the module, and exits. */
_Noreturn void module_exit_not_permitted(const char *verb);

#endif /* GERYONCTL_MODULE_H */
