/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The heading of a self-test's report: what kind of machine this is, and never whose. */
#ifndef GERYONCTL_SELFTEST_MACHINE_H
#define GERYONCTL_SELFTEST_MACHINE_H

#include <libgeryon.h>

#include "report.h"

/* Prints it above a table, or adds it to the JSON. @status is NULL if the module gave none. */
void describe_machine(struct report *report, const struct geryon_status *status);

#endif /* GERYONCTL_SELFTEST_MACHINE_H */
