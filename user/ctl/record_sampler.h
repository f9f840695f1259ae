/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks the module and the meters for a recording's rows, an interval at a time. */
#ifndef GERYONCTL_RECORD_SAMPLER_H
#define GERYONCTL_RECORD_SAMPLER_H

#include "client.h"
#include "record_machine.h"
#include "record_meters.h"
#include "record_processes.h"

struct sampler {
	struct client client; /* all NULL with no module */
	struct meter_log meters;

	uint64_t time_ns; /* that the rows reach */
	struct machine_reading machine;
	struct process_log processes;
	uint64_t loaded_ns;
	uint64_t next_exit;
	uint64_t missed_exits; /* since the last rows */
	uint64_t all_missed_exits;
	bool warned_of_lag;
};

static inline bool sampler_has_module(const struct sampler *sampler)
{
	return sampler->client.geryon;
}

/* The client and the meters must be ready. These exit if the module goes away. */
void sampler_start(struct sampler *sampler, const GRegex *filter);
/* Call often enough that the module's ring of exit records does not overflow. */
void sampler_drain_exits(struct sampler *sampler);
/* The rows since the last call, or NULL if no window has been settled since. */
struct record_batch *sampler_take(struct sampler *sampler);
/* Warns of what was lost, and stops the meters. */
void sampler_stop(struct sampler *sampler);

#endif /* GERYONCTL_RECORD_SAMPLER_H */
