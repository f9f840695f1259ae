// SPDX-License-Identifier: GPL-2.0
/* Each CPU has two sheets: it writes on one while settlement reads the other. */
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "health.h"
#include "params.h"
#include "recorder.h"
#include "thread.h"

#define SLOTS_PER_MS 32
#define MIN_SLOTS 512U
#define MIN_FED_SLOTS 8192U /* its windows last from one reading to the next */
#define MAX_SLOTS 16384U

unsigned int sheet_slots __read_mostly;
unsigned int sheet_index_mask __read_mostly;

struct sheet *sheet_turn(unsigned int cpu, bool may_refuse)
{
	struct recorder *recorder = per_cpu_ptr(&recorders, cpu);
	bool is_local = cpu == smp_processor_id();
	struct sheet *closed = NULL;
	u64 busy_ns;

	raw_spin_lock(&recorder->lock);
	/* Registers can be read only by their own CPU. */
	if (!is_local && may_refuse && recorder->busy &&
	    (has_counters(recorder) || recorder->reads_core_energy))
		goto unlock;

	recorder_charge(recorder, cpu_clock(cpu), is_local);
	closed = recorder->open;
	busy_ns = busy_ns_at(&recorder->busy_clock, recorder->since_ns);
	closed->busy_ns = busy_ns - recorder->busy_at_turn_ns;
	recorder->busy_at_turn_ns = busy_ns;

	swap(recorder->open, recorder->closed);
	recorder->open->counted = has_counters(recorder);
	recorder->open->core_energy.since_ns = recorder->since_ns;
	recorder_carry_over(recorder);
unlock:
	raw_spin_unlock(&recorder->lock);
	return closed;
}

bool sheet_is_filling(void)
{
	return __this_cpu_read(recorders.open)->used > sheet_filling_mark();
}

u64 sheet_idle_io_ns(void)
{
	return __this_cpu_read(recorders.open)->idle_io_ns;
}

struct sheet *sheet_closed(unsigned int cpu)
{
	return per_cpu(recorders, cpu).closed;
}

void sheet_clean(struct sheet *sheet)
{
	struct slot *slot, *end = &sheet->slots[sheet->used];

	for (slot = sheet->slots; slot != end; slot++) {
		*slot->indexed_at = NULL;
		thread_put(slot->thread);
	}
	*sheet = (struct sheet){ .index = sheet->index };
}

static size_t sheet_size(void)
{
	return sizeof(struct sheet) + sheet_slots * sizeof(struct slot) +
	       (sheet_index_mask + 1) * sizeof(struct slot *);
}

static struct sheet *new_sheet(unsigned int cpu)
{
	struct sheet *sheet = kvzalloc_node(sheet_size(), GFP_KERNEL, cpu_to_node(cpu));

	if (sheet)
		sheet->index = (struct slot **)&sheet->slots[sheet_slots];
	return sheet;
}

int sheets_allocate(unsigned int cpu)
{
	struct recorder *recorder = per_cpu_ptr(&recorders, cpu);

	/* Once recording has begun, the two are swapped under a lock that is not held here. */
	if (recorder->running)
		return 0;
	recorder->open = recorder->open ?: new_sheet(cpu);
	recorder->closed = recorder->closed ?: new_sheet(cpu);
	return recorder->open && recorder->closed ? 0 : -ENOMEM;
}

int sheets_init(void)
{
	unsigned int fewest = source_is_fed() ? MIN_FED_SLOTS : MIN_SLOTS;

	sheet_slots =
		rounddown_pow_of_two(clamp(params.window_ms * SLOTS_PER_MS, fewest, MAX_SLOTS));
	sheet_index_mask = 2 * sheet_slots - 1;
	health_add(HEALTH_BYTES_PER_CPU, sizeof(struct recorder) + 2 * sheet_size());
	return 0;
}

static void free_sheet(struct sheet *sheet)
{
	if (sheet)
		sheet_clean(sheet);
	kvfree(sheet);
}

void sheets_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		free_sheet(per_cpu(recorders, cpu).open);
		free_sheet(per_cpu(recorders, cpu).closed);
	}
}
