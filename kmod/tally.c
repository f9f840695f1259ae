// SPDX-License-Identifier: GPL-2.0
#include "counters.h"
#include "tally.h"

void tally_add(struct tally *sum, const struct tally *part)
{
	unsigned int i;

	sum->cpu_ns += part->cpu_ns;
	sum->interrupt_ns += part->interrupt_ns;
	sum->uncounted_ns += part->uncounted_ns;
	for (i = 0; i < nr_counters; i++)
		sum->counts[i] += part->counts[i];
	for (i = 0; i < nr_lanes; i++)
		estimates_add(&sum->lanes[i], &part->lanes[i]);
}
