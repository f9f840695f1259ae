/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's recording state, for slice.c, sheet.c and interrupts.c alone. */
#ifndef GERYON_RECORDER_H
#define GERYON_RECORDER_H

#include <linux/hash.h>

#include "model/base.h"
#include "counters.h"
#include "sheet.h"

struct recorder {
	/* Another CPU takes it only to turn the sheet, once a window. */
	raw_spinlock_t lock;
	bool busy;
	bool watched;
	bool reads_core_energy;
	struct slot *running;
	struct sheet *open;
	u64 since_ns;
	const s64 *sibling_clock;
	u64 sibling_busy_ns;
	struct counter *counters_end;
	struct counter counters[GERYON_MAX_COUNTERS];

	/*
	 * Busy time so far, in one word that the sibling can read without a lock.
	 * The lowest bit says that the CPU is busy, and that the clock is to be added.
	 */
	s64 busy_clock;
	u64 busy_at_turn_ns;
	u64 turn_due_ns; /* when the window ended, if this CPU has yet to turn its sheet */
	struct sheet *closed;
	struct irq_work *nudge;

	/* Written without the lock, by this CPU alone. */
	unsigned int interrupt_depth;
	bool interrupted_for_io;
	u64 interrupted_at_ns; /* zero outside an interrupt */
};

DECLARE_PER_CPU_ALIGNED(struct recorder, recorders);

static __always_inline u64 busy_ns_at(const s64 *busy_clock, u64 now_ns)
{
	s64 clock = READ_ONCE(*busy_clock);

	return (clock >> 1) + (clock & 1 ? now_ns : 0);
}

static inline bool has_counters(const struct recorder *recorder)
{
	return recorder->counters_end != recorder->counters;
}

static inline void nudge(struct recorder *recorder)
{
	if (recorder->nudge)
		irq_work_queue(recorder->nudge);
}

static inline bool would_be_idle(const struct recorder *recorder)
{
	return SOFTIRQS_ARE_PREEMPTIBLE ? !recorder->busy :
					  recorder->running == &recorder->open->idle;
}

/* The part before the slice began is on the previous sheet. */
static inline void charge_interrupt(struct recorder *recorder, u64 now_ns)
{
	u64 start_ns = READ_ONCE(recorder->interrupted_at_ns);
	u64 span_ns = surplus(now_ns, max(start_ns, recorder->since_ns));

	if (!start_ns)
		return;
	recorder->running->interrupt_ns += span_ns;
	if (READ_ONCE(recorder->interrupted_for_io) && would_be_idle(recorder))
		recorder->open->idle_io_ns += span_ns;
}

static inline void end_interrupt(struct recorder *recorder)
{
	WRITE_ONCE(recorder->interrupted_at_ns, 0);
	WRITE_ONCE(recorder->interrupted_for_io, false);
}

/* These need the lock. The first charges counts too if @is_local. */
void recorder_charge(struct recorder *recorder, u64 now_ns, bool is_local);
/* The slice that was running on the closed sheet goes on, on the open one. */
void recorder_carry_over(struct recorder *recorder);

#endif
