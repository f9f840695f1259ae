// SPDX-License-Identifier: GPL-2.0
/* Chooses the hardware counters at load, by trying them, and says why any is left out. */
#include <linux/cpu.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "base/params.h"
#include "compat/arch.h"
#include "hw/counters.h"
#include "model/event_names.h"

#define DEFAULT_EVENTS "cycles,instructions,cache-misses"

/*
 * A read takes tens of nanoseconds, like one of the clock, or a microsecond if a hypervisor
 * traps it. Both limits must be passed: where everything is slow, counters are no worse.
 */
#define SLOW_READ_NS 400
#define SLOW_READ_CLOCKS 10
#define TIMED_ROUNDS 8
#define READS_PER_ROUND 8

/* Besides perf's errors */
enum {
	NO_ROOM = 1,
	HELD_BY_GUESTS
};

struct wish {
	enum perf_hw_id id;
	int obstacle;
};

struct wishes {
	struct wish list[GERYON_MAX_COUNTERS];
	unsigned int count;
};

unsigned int gy_nr_counters __read_mostly;
struct model_counters gy_model_counters __read_mostly;
static enum perf_hw_id chosen[GERYON_MAX_COUNTERS];
static char note[256];
static void (*pmu_read)(struct perf_event *event);
DEFINE_STATIC_CALL_NULL(gy_pmu_read, *pmu_read);

const char *gy_counter_name(unsigned int index)
{
	return event_names[chosen[index]];
}

const char *gy_counters_note(void)
{
	return note[0] ? note : NULL;
}

static __printf(1, 2) void add_to_note(const char *format, ...)
{
	size_t length = strlen(note);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note + length, sizeof(note) - length, format, arguments);
	va_end(arguments);
}

static struct perf_event *create_event(enum perf_hw_id id, unsigned int cpu, bool exclude_guest)
{
	/* An unpinned event is multiplexed, which is too coarse for a slice. */
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attributes),
		.config = id,
		.pinned = 1,
		.exclude_guest = exclude_guest,
	};

	return perf_event_create_kernel_counter(&attributes, cpu, NULL, NULL, NULL);
}

struct perf_event *gy_counter_create(unsigned int index, unsigned int cpu)
{
	struct perf_event *event = create_event(chosen[index], cpu, false);

	/* Even where kinds of core have a PMU each, they share a driver. */
	if (IS_ERR(event) || event->pmu->read == pmu_read)
		return event;
	perf_event_release_kernel(event);
	return ERR_PTR(-ENODEV);
}

static int find_event(const char *name)
{
	unsigned int id;

	for (id = 0; id < ARRAY_SIZE(event_names); id++) {
		if (!strcasecmp(name, event_names[id]))
			return id;
	}
	pr_err("events=: '%s' is not one of perf's generic hardware events\n", name);
	return -EINVAL;
}

static int add_wish(struct wishes *wishes, const char *name)
{
	int id = find_event(name);
	unsigned int i;

	if (id < 0)
		return id;
	for (i = 0; i < wishes->count; i++) {
		if (wishes->list[i].id == id)
			return 0;
	}
	if (wishes->count == GERYON_MAX_COUNTERS) {
		pr_err("events=: at most %d counters, with %s\n", GERYON_MAX_COUNTERS,
		       DEFAULT_EVENTS);
		return -EINVAL;
	}
	wishes->list[wishes->count++].id = id;
	return 0;
}

static int read_wishes(struct wishes *wishes)
{
	char *list = kasprintf(GFP_KERNEL, "%s,%s", DEFAULT_EVENTS, gy_params.events ?: "");
	char *rest, *name;
	int error = 0;

	if (!list)
		return -ENOMEM;
	for (rest = list; !error && (name = strsep(&rest, ", "));) {
		if (*name)
			error = add_wish(wishes, name);
	}
	kfree(list);
	return error;
}

static int try_event(enum perf_hw_id id, unsigned int cpu, bool exclude_guest)
{
	struct perf_event *event = create_event(id, cpu, exclude_guest);

	if (IS_ERR(event))
		return PTR_ERR(event);
	if (!exclude_guest && (event->pmu->capabilities & PERF_PMU_CAP_MEDIATED_VPMU))
		pr_info_once("no guest with a mediated PMU can start unless counters=0\n");
	pmu_read = event->pmu->read;
	perf_event_release_kernel(event);
	return 0;
}

/* While a guest has a mediated PMU, perf takes only the events that leave guests out. */
static int find_obstacle(enum perf_hw_id id, unsigned int cpu)
{
	int error = try_event(id, cpu, false);

	return error == -EOPNOTSUPP && !try_event(id, cpu, true) ? HELD_BY_GUESTS : error;
}

/* A pinned event that does not fit is created all the same, and put in error. */
static void try_together(struct wishes *wishes, unsigned int cpu)
{
	struct perf_event *events[GERYON_MAX_COUNTERS] = {};
	unsigned int i;

	for (i = 0; i < wishes->count; i++) {
		if (wishes->list[i].obstacle)
			continue;
		events[i] = create_event(wishes->list[i].id, cpu, false);
		if (!IS_ERR(events[i]) && READ_ONCE(events[i]->state) == PERF_EVENT_STATE_ERROR)
			wishes->list[i].obstacle = NO_ROOM;
	}
	while (i--) {
		if (!IS_ERR_OR_NULL(events[i]))
			perf_event_release_kernel(events[i]);
	}
}

static void choose(const struct wishes *wishes)
{
	unsigned int i;

	for (i = 0; i < wishes->count; i++) {
		if (!wishes->list[i].obstacle)
			chosen[gy_nr_counters++] = wishes->list[i].id;
	}
}

/* A PMU with no room at all is someone else's for a while, and the defaults wait their turn. */
static void wait_for_room(struct wishes *wishes)
{
	unsigned int i;

	for (i = 0; i < NR_DEFAULT_COUNTERS; i++) {
		if (wishes->list[i].obstacle == NO_ROOM)
			wishes->list[i].obstacle = 0;
	}
	choose(wishes);
}

static void name_obstacle(int obstacle)
{
	if (obstacle == NO_ROOM)
		add_to_note("the PMU has no room for");
	else if (obstacle == HELD_BY_GUESTS)
		add_to_note("while a guest has a mediated PMU, perf refuses");
	else if (obstacle == -ENOENT)
		add_to_note("this CPU cannot count");
	else
		add_to_note("perf gives error %pe for", ERR_PTR(obstacle));
}

static void explain(const struct wishes *wishes)
{
	unsigned int i, unknown = 0;
	int last = 0;

	for (i = 0; i < wishes->count; i++) {
		const struct wish *wish = &wishes->list[i];

		if (!wish->obstacle)
			continue;
		if (last)
			add_to_note(wish->obstacle == last ? "," : "; ");
		if (wish->obstacle != last)
			name_obstacle(wish->obstacle);
		add_to_note(" %s", event_names[wish->id]);
		last = wish->obstacle;
		unknown += last == -ENOENT;
	}
	if (unknown == wishes->count)
		strscpy(note, "this machine has no PMU that perf can use", sizeof(note));
}

struct timing {
	struct perf_event *event;
	u64 read_ns;
	u64 clock_ns;
};

/* The best round counts, as the host may take the CPU away in any. */
static void time_reads(void *data)
{
	struct timing *timing = data;
	u64 start_ns, middle_ns, end_ns;
	unsigned int round, i;

	if (timing->event->oncpu < 0)
		return;
	timing->read_ns = timing->clock_ns = U64_MAX;
	for (round = 0; round < TIMED_ROUNDS; round++) {
		start_ns = local_clock();
		for (i = 0; i < READS_PER_ROUND; i++)
			pmu_read(timing->event);
		middle_ns = local_clock();
		for (i = 0; i < READS_PER_ROUND; i++)
			end_ns = local_clock();
		timing->read_ns = min(timing->read_ns, (middle_ns - start_ns) / READS_PER_ROUND);
		timing->clock_ns = min(timing->clock_ns, (end_ns - middle_ns) / READS_PER_ROUND);
	}
}

static void drop_all_if_slow(unsigned int cpu)
{
	struct timing timing = { .event = gy_counter_create(0, cpu) };

	if (IS_ERR(timing.event))
		return;
	smp_call_function_single(cpu, time_reads, &timing, true);
	perf_event_release_kernel(timing.event);
	if (timing.read_ns <= SLOW_READ_NS || timing.read_ns <= SLOW_READ_CLOCKS * timing.clock_ns)
		return;
	gy_nr_counters = 0;
	snprintf(
		note, sizeof(note),
		"a read takes %llu ns, as under a hypervisor, and would slow every context switch; counters=1 turns them on",
		timing.read_ns);
}

static unsigned int index_of(enum perf_hw_id id)
{
	unsigned int i = 0;

	while (i < gy_nr_counters && chosen[i] != id)
		i++;
	return i;
}

int gy_counters_init(void)
{
	struct wishes wishes = {};
	unsigned int cpu, first, i;
	int error;

	if (!gy_params.counters) {
		strscpy(note, "turned off by counters=0", sizeof(note));
		return 0;
	}
	error = read_wishes(&wishes);
	if (error)
		return error;

	cpus_read_lock();
	first = cpumask_first(cpu_online_mask);
	for (i = 0; i < wishes.count; i++)
		wishes.list[i].obstacle = find_obstacle(wishes.list[i].id, first);
	for_each_online_cpu(cpu) {
		if (!cpu_is_nohz_full(cpu))
			try_together(&wishes, cpu);
	}
	choose(&wishes);
	if (!gy_nr_counters)
		wait_for_room(&wishes);
	explain(&wishes);
	if (gy_nr_counters && !gy_params.counters_given && arch_may_be_guest())
		drop_all_if_slow(first);
	cpus_read_unlock();
	static_call_update(gy_pmu_read, pmu_read);

	gy_model_counters.cycles = index_of(PERF_COUNT_HW_CPU_CYCLES);
	gy_model_counters.instructions = index_of(PERF_COUNT_HW_INSTRUCTIONS);
	gy_model_counters.misses = index_of(PERF_COUNT_HW_CACHE_MISSES);
	return 0;
}
