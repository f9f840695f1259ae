/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_PLATFORM_H
#define GERYON_PLATFORM_H

#include "model/attribution.h"

struct package;
struct window;

/* A package's part in the psys domain. */
struct platform_claim {
	u64 busy_ns; /* since psys was last divided */
	struct estimates owed;
	u64 owed_static_uj;
};

/* All need ledger_lock. The first package to stand keeps the psys books. */
bool platform_elect(struct package *package);
/* Returns the keeper's books, if there is a keeper. */
struct books *platform_fill_pot(struct pot *pot, struct package *package,
				const struct window *window, u64 busy_ns);

#endif
