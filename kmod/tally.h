/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_TALLY_H
#define GERYON_TALLY_H

#include <linux/overflow.h>
#include <linux/types.h>

#include "model/estimates.h"
#include "source.h"

/* The multiples of 2^64 in a sum. On 256 CPUs, cycles reach the first in nine months. */
struct carries {
	u16 cpu_ns;
	u16 interrupt_ns;
	u16 uncounted_ns;
	u16 counts[GERYON_MAX_COUNTERS];
};

/* What someone has used so far. Only the first tally_size() bytes need exist. */
struct tally {
	u64 cpu_ns;
	u64 interrupt_ns;
	u64 uncounted_ns;
	u64 external_uj;
	u64 counts[GERYON_MAX_COUNTERS];
	struct carries high;
	struct estimates lanes[GERYON_NR_DOMAINS];
};

static inline size_t tally_size(void)
{
	return offsetof(struct tally, lanes) + nr_lanes * sizeof(struct estimates);
}

/* What a group of tasks has used, and apart from that its share of static energy. */
struct bill {
	u64 static_uj[GERYON_NR_DOMAINS]; /* by lane */
	struct tally tally;
};

void tally_copy(struct tally *to, const struct tally *from);
void bill_add(struct bill *sum, const struct bill *part);
/* Time and counts, and no energy. */
void tally_add_activity(struct tally *sum, const struct tally *part);
void tally_add(struct tally *sum, const struct tally *part);

#endif
