/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What moves a command's joules though the command is the same, so that a baseline must match. */
#ifndef GERYONCTL_STAT_SETUP_H
#define GERYONCTL_STAT_SETUP_H

#include "client.h"
#include "stat_result.h"

/* An object of texts, with only what bears on @result's estimator and domains. */
json_t *setup_describe(const struct client *client, const struct stat_result *result,
		       int64_t after_us);

#endif /* GERYONCTL_STAT_SETUP_H */
