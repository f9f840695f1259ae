/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf's events for a target, and a ring of records for each CPU. */
#ifndef GERYON_PROFILE_SAMPLER_H
#define GERYON_PROFILE_SAMPLER_H

#include "records.h"
#include "target.h"

#define EVENT_CYCLES "cycles"
#define EVENT_CLOCK "cpu-clock"

struct sampling {
	const char *event; /* NULL for the best that there is */
	unsigned int frequency_hz;
	unsigned int stack_bytes;
	bool user_only;
};

struct sampler {
	struct sampling sampling; /* what could be had */
	bool sees_everyone; /* and not only the target */
	GArray *events; /* descriptors */
	GArray *rings; /* by CPU */
	size_t ring_bytes;
	GArray *waiting;
	uint64_t *joined; /* a record that wraps round its ring */
	uint64_t lost;
};

/* @tids are the threads of a family. Exits, saying why, if it cannot sample. */
void sampler_open(struct sampler *sampler, const struct sampling *wanted,
		  const struct target *target, const GArray *tids);
/* Returns how many records were lost, at least. */
uint64_t sampler_close(struct sampler *sampler);

/* How often it must be read. */
int64_t sampler_interval_us(const struct sampler *sampler);
/* Gives @take each record so far, in the order of their times. */
void sampler_read(struct sampler *sampler, void (*take)(const struct record *, void *), void *data);

#endif /* GERYON_PROFILE_SAMPLER_H */
