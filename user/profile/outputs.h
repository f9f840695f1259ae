/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that were asked for, each in its format. */
#ifndef GERYON_PROFILE_OUTPUTS_H
#define GERYON_PROFILE_OUTPUTS_H

#include "command.h"
#include "tree.h"

extern const struct command_option output_options[];

/* Exits with a usage error if the options are wrong. */
void outputs_plan(void);
/* Before the work, so that a file that cannot be written wastes none. */
void outputs_open(void);
/* And the summary, which goes to standard error if standard output is taken. */
void outputs_write(const struct profile *profile, bool stdout_is_taken);

#endif /* GERYON_PROFILE_OUTPUTS_H */
