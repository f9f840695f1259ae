// SPDX-License-Identifier: GPL-2.0
#include "counters.h"
#include "tally.h"

void tally_add_activity(struct tally *sum, const struct tally *part)
{
	unsigned int i;

	sum->cpu_ns += part->cpu_ns;
	sum->interrupt_ns += part->interrupt_ns;
	sum->uncounted_ns += part->uncounted_ns;
	for (i = 0; i < nr_counters; i++)
		sum->counts[i] += part->counts[i];
}

void tally_add(struct tally *sum, const struct tally *part)
{
	unsigned int i;

	tally_add_activity(sum, part);
	sum->external_uj += part->external_uj;
	for (i = 0; i < nr_lanes; i++)
		estimates_add(&sum->lanes[i], &part->lanes[i]);
}

void tally_copy(struct tally *to, const struct tally *from)
{
	unsigned int i;

	to->cpu_ns = from->cpu_ns;
	to->interrupt_ns = from->interrupt_ns;
	to->uncounted_ns = from->uncounted_ns;
	to->external_uj = from->external_uj;
	memcpy(to->counts, from->counts, sizeof(to->counts));
	for (i = 0; i < nr_lanes; i++)
		to->lanes[i] = from->lanes[i];
}

void bill_add(struct bill *sum, const struct bill *part)
{
	unsigned int i;

	tally_add(&sum->tally, &part->tally);
	for (i = 0; i < nr_lanes; i++)
		sum->static_uj[i] += part->static_uj[i];
}
