/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Settles a trace's window with the module's arithmetic. */
#ifndef GERYON_ANALYZE_ATTRIBUTE_WINDOW_H
#define GERYON_ANALYZE_ATTRIBUTE_WINDOW_H

#include "bills.h"

struct replayed_package {
	bool has_domain[NR_TRACE_DOMAINS];
	struct books books[NR_TRACE_DOMAINS];
	struct attribution attribution;
};

/* The caller frees it. */
struct replayed_package *replayed_package_new(void);
void attribute_window(struct replayed_package *package, const struct trace_window *window,
		      bool neighbours_idle, struct bills *bills);

/* Of the package and DRAM together. */
uint64_t replayed_energy_uj(const struct replayed_bill *bill);
uint64_t replayed_uncertainty_uj(const struct replayed_bill *bill);

#endif /* GERYON_ANALYZE_ATTRIBUTE_WINDOW_H */
