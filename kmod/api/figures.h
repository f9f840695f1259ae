/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_FIGURES_H
#define GERYON_API_FIGURES_H

#include <net/genetlink.h>

#include "api/reply.h"

struct package;
struct usage;

/* How far the figures reach, and which domains have any. */
struct stamp {
	u64 settled_ns;
	unsigned long known_domains;
};

void gy_stamp_take(struct stamp *stamp);
int gy_put_counter(struct sk_buff *message, unsigned int index, u64 value, u32 high);
int gy_put_activity(struct sk_buff *message, const struct usage *usage);
int gy_put_figures(struct sk_buff *message, const struct stamp *stamp, const struct usage *usage,
		   const u64 *static_uj);

struct package_domain {
	struct package *package;
	unsigned int domain_index;
};

/* Dumps a message for each package and domain, whose subject is a struct package_domain. */
int gy_dump_package_domains(struct sk_buff *page, struct netlink_callback *dump,
			    message_writer write);
int gy_put_package(struct sk_buff *message, const struct package *package);
int gy_put_package_domain(struct sk_buff *message, const struct package_domain *which);
int gy_put_sharing(struct sk_buff *message, const struct package_domain *which);

#endif
