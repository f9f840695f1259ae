/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf's records, as perf_event_open(2) lays them out for the fields that are asked for here. */
#ifndef GERYON_PROFILE_RECORDS_H
#define GERYON_PROFILE_RECORDS_H

#include <linux/perf_event.h>

#include "unwind.h"

#define SAMPLE_FIELDS                                                                      \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | \
	 (PERF_REGISTERS ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0))

/* It points into the bytes that it was decoded from. */
struct record {
	enum perf_event_type type;
	uint64_t time_ns;
	pid_t pid;
	pid_t tid;
	union {
		struct { /* PERF_RECORD_SAMPLE */
			uint64_t period;
			struct snapshot snapshot;
		};
		struct mapped mapped; /* PERF_RECORD_MMAP2 */
		struct { /* PERF_RECORD_COMM */
			const char *name;
			bool is_exec;
		};
		struct { /* PERF_RECORD_FORK and PERF_RECORD_EXIT */
			pid_t parent_pid;
			pid_t parent_tid;
		};
		uint64_t lost; /* PERF_RECORD_LOST */
	};
};

/* Where in a record its time is. */
size_t record_time_offset(const struct perf_event_header *header);
/* Returns false for any other type, and for one that is cut short. */
bool record_decode(struct record *record, const struct perf_event_header *header);

#endif /* GERYON_PROFILE_RECORDS_H */
