/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_TDP_H
#define GERYON_TDP_H

#include <linux/types.h>

struct package;
struct pot;
struct window;
struct workload;

int tdp_init(void);
bool tdp_is_given(void);
/* Models the window's energy, books it and pays it. Needs ledger_lock. */
void tdp_settle(struct package *package, const struct window *window, struct workload *workload,
		struct pot *pot);

#endif
