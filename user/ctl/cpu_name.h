/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GERYONCTL_CPU_NAME_H
#define GERYONCTL_CPU_NAME_H

/* The first "model name" in /proc/cpuinfo, or NULL. The caller frees it. */
char *read_cpu_name(void);
/* The same for any other field. */
char *read_cpu_field(const char *field);

#endif /* GERYONCTL_CPU_NAME_H */
