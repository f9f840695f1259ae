/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The regression's settings on the command line. */
#ifndef GERYON_CLI_MODEL_OPTIONS_H
#define GERYON_CLI_MODEL_OPTIONS_H

#include <stdint.h>

#include "command.h"

struct model_settings {
	uint32_t memory_ms;
	uint32_t threshold_ppm;
	uint32_t ridge_ppm;
	uint32_t lasso_ppm;
};

extern const struct command_option model_options[];

/* Overwrites those that were given, and says whether any was. Exits with a usage error. */
bool model_options_apply(struct model_settings *settings);

#endif /* GERYON_CLI_MODEL_OPTIONS_H */
