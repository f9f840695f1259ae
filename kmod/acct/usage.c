// SPDX-License-Identifier: GPL-2.0
#include "acct/usage.h"
#include "hw/counters.h"

#define add_with_carry(sum, part, figure) \
	((sum)->high.figure +=            \
	 (part)->high.figure + check_add_overflow((sum)->figure, (part)->figure, &(sum)->figure))

void gy_usage_add_activity(struct usage *sum, const struct usage *part)
{
	unsigned int i;

	add_with_carry(sum, part, cpu_ns);
	add_with_carry(sum, part, interrupt_ns);
	add_with_carry(sum, part, uncounted_ns);
	for (i = 0; i < gy_nr_counters; i++)
		add_with_carry(sum, part, counts[i]);
}

void gy_usage_add(struct usage *sum, const struct usage *part)
{
	unsigned int i;

	gy_usage_add_activity(sum, part);
	sum->external_uj += part->external_uj;
	for (i = 0; i < gy_nr_domains; i++)
		estimates_add_to_total(&sum->domains[i], &part->domains[i]);
}

void gy_usage_copy(struct usage *to, const struct usage *from)
{
	unsigned int i;

	to->cpu_ns = from->cpu_ns;
	to->interrupt_ns = from->interrupt_ns;
	to->uncounted_ns = from->uncounted_ns;
	to->external_uj = from->external_uj;
	to->high = from->high;
	memcpy(to->counts, from->counts, sizeof(to->counts));
	for (i = 0; i < gy_nr_domains; i++)
		to->domains[i] = from->domains[i];
}

void gy_group_usage_add(struct group_usage *sum, const struct group_usage *part)
{
	unsigned int i;

	gy_usage_add(&sum->usage, &part->usage);
	for (i = 0; i < gy_nr_domains; i++)
		sum->static_uj[i] += part->static_uj[i];
}
