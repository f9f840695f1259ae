/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_H
#define GERYON_SETTLE_H

struct package;
struct window;

/* Needs ledger_lock. Leaves the window's sheets clean. */
void settle(struct package *package, struct window *window);

#endif
