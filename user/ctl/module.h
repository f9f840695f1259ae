/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module as libkmod sees it. */
#ifndef GERYONCTL_MODULE_H
#define GERYONCTL_MODULE_H

#include <glib.h>
#include <libkmod.h>

/* From @file, or the installed one if that is NULL. Release it with kmod_module_unref(). */
struct kmod_module *module_open(const char *file);

/* What modinfo shows under @key. Exits if the file is no module. */
GStrv module_read_info(const struct kmod_module *module, const char *key);

/* For a module that is not installed, of which libkmod knows none. Any of them may fail. */
void module_load_soft_dependencies(const struct kmod_module *module);

/* Explains why the kernel answered EPERM to an attempt to @verb the module, and exits. */
_Noreturn void module_exit_not_permitted(const char *verb);

#endif /* GERYONCTL_MODULE_H */
