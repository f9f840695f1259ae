/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of stat's command, measured. */
#ifndef GERYONCTL_STAT_RUN_H
#define GERYONCTL_STAT_RUN_H

#include "client.h"
#include "stat_result.h"
#include "stat_user.h"

struct run_plan {
	const struct identity *identity; /* or NULL */
	int64_t before_us; /* with after_us, what is measured around the command */
	int64_t after_us;
	int64_t interval_us; /* of the power series; 0 for none */
};

/*
 * Notes what the machine can measure of @domains. @result must have its estimator. Here and
 * below, @client is NULL if there are only meters.
 */
void result_describe_machine(struct stat_result *result, const struct client *client,
			     unsigned int domains);

/* Adds a run to @result, unless a signal asks for an end before the command starts. */
void measure_run(struct client *client, const struct run_plan *plan, struct stat_result *result);

#endif /* GERYONCTL_STAT_RUN_H */
