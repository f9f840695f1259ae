// SPDX-License-Identifier: GPL-2.0
#include "counters.h"
#include "tally.h"

#define add_with_carry(sum, part, figure) \
	((sum)->high.figure +=            \
	 (part)->high.figure + check_add_overflow((sum)->figure, (part)->figure, &(sum)->figure))

void tally_add_activity(struct tally *sum, const struct tally *part)
{
	unsigned int i;

	add_with_carry(sum, part, cpu_ns);
	add_with_carry(sum, part, interrupt_ns);
	add_with_carry(sum, part, uncounted_ns);
	for (i = 0; i < nr_counters; i++)
		add_with_carry(sum, part, counts[i]);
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
	to->high = from->high;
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
