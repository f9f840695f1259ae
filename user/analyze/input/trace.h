/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recorded packages.csv: each package's energy and counts, interval by interval. */
#ifndef GERYON_ANALYZE_INPUT_TRACE_H
#define GERYON_ANALYZE_INPUT_TRACE_H

#include <glib.h>
#include <libgeryon.h>

#define TRACE_MAX_PACKAGES 1024
#define TRACE_MAX_CPUS 1024
/* A trace has no busy time, so its cycles are taken to run at this. */
#define TRACE_NOMINAL_KHZ 2400000

/* The power and the counts may be GERYON_UNKNOWN. */
struct trace_row {
	uint64_t time_us;
	uint64_t interval_ns;
	uint64_t package;
	uint64_t power_uw;
	uint64_t cycles;
	uint64_t instructions;
	uint64_t cache_misses;
};

/* An array of at least one struct trace_row, in the file's order. Exits on any fault. */
GArray *trace_read(const char *path);

static inline bool trace_row_has_counts(const struct trace_row *row)
{
	return row->cycles != GERYON_UNKNOWN && row->instructions != GERYON_UNKNOWN &&
	       row->cache_misses != GERYON_UNKNOWN;
}

#endif /* GERYON_ANALYZE_INPUT_TRACE_H */
