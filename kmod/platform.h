/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_PLATFORM_H
#define GERYON_PLATFORM_H

#include "tally.h"

struct package;
struct window;

/* A package's part in the psys domain. */
struct platform_claim {
	u64 busy_ns; /* since psys was last divided */
	struct estimates owed;
};

/* All need ledger_lock. The first package to stand keeps the psys books. */
bool platform_elect(struct package *package);
struct package *platform_keeper(void);
struct estimates platform_take_pots(struct package *package, const struct window *window,
				    u64 busy_ns, unsigned int lane);

#endif
