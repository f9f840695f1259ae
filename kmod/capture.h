/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_CAPTURE_H
#define GERYON_CAPTURE_H

#include <linux/types.h>

struct package;
struct window;
struct workload;

/* Both need ledger_lock. Begin before anything is booked; if that returns true, end after. */
bool capture_begin(const struct package *package, struct workload *workload);
void capture_end(const struct package *package, const struct window *window,
		 struct workload *workload);
void capture_exit(void);

#endif
