/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_USAGE_H
#define GERYON_ACCT_USAGE_H

#include <linux/overflow.h>
#include <linux/types.h>

#include "base/domains.h"
#include "model/estimates.h"

/* The multiples of 2^64 in a sum. On 256 CPUs, cycles reach the first in nine months. */
struct carries {
	u16 cpu_ns;
	u16 interrupt_ns;
	u16 uncounted_ns;
	u16 counts[GERYON_MAX_COUNTERS];
};

/* Whose bill a slice of time goes on. */
struct owner {
	u64 name_id; /* its row's */
	u64 cgroup_id;
	uid_t uid;
	uid_t maker; /* of any rows that it needs; settlement fills this in */
};

static __always_inline bool owners_match(const struct owner *a, const struct owner *b)
{
	return a->name_id == b->name_id && a->cgroup_id == b->cgroup_id && a->uid == b->uid;
}

/* What someone has used so far. Only the first usage_size() bytes need exist. */
struct usage {
	u64 cpu_ns;
	u64 interrupt_ns;
	u64 uncounted_ns;
	u64 external_uj;
	u64 counts[GERYON_MAX_COUNTERS];
	struct carries high;
	struct estimates domains[GERYON_NR_DOMAINS];
};

static inline size_t usage_size(void)
{
	return offsetof(struct usage, domains) + gy_nr_domains * sizeof(struct estimates);
}

/* What a group of tasks has used, and apart from that its share of static energy. */
struct group_usage {
	u64 static_uj[GERYON_NR_DOMAINS]; /* by domain index */
	struct usage usage;
};

void gy_usage_copy(struct usage *to, const struct usage *from);
void gy_group_usage_add(struct group_usage *sum, const struct group_usage *part);
/* Time and counts, and no energy. */
void gy_usage_add_activity(struct usage *sum, const struct usage *part);
void gy_usage_add(struct usage *sum, const struct usage *part);

#endif
