// SPDX-License-Identifier: GPL-2.0
/*
 * Locks nest in this order:
 *
 *   gy_ledger_lock -> package.lock -> (the scheduler's) -> cpu_state.lock -> core_meter.lock
 *                  -> threads.c's table_lock, total_table.lock, readers_lock or ring_lock
 *
 * external.c's model_lock comes before them all. So do the locks that go with hotplug:
 *
 *   rapl_driver.c's changes_lock -> (the CPUs') -> power_events_lock or events_lock
 *
 * stream.c's lifetime_lock comes before its ring_lock, and meets no other.
 */
#include "base/ledger.h"

DEFINE_MUTEX(gy_ledger_lock);
u64 gy_books_opened_ns;
