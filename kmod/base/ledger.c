// SPDX-License-Identifier: GPL-2.0
/*
 * Locks nest in this order:
 *
 *   ledger_lock -> package.lock -> (the scheduler's) -> cpu_state.lock -> core_meter.lock
 *               -> threads.c's table_lock
 *               -> total_table.lock
 *               -> stream.c's ring_lock
 *
 * external.c's model_lock and rapl_perf.c's power_events_lock come before them all.
 * stream.c's lifetime_lock comes before its ring_lock, and meets no other.
 */
#include "base/ledger.h"

DEFINE_MUTEX(gy_ledger_lock);
u64 gy_books_opened_ns;
