// SPDX-License-Identifier: GPL-2.0
/*
 * Puts the window that is being settled into the stream.
 *
 * Shares are added straight to each thread's running totals. To see this window's alone, at no
 * cost while nobody looks, each runner is paid into a detour that is then added to those totals.
 */
#include <linux/slab.h>

#include "accounts.h"
#include "capture.h"
#include "health.h"
#include "names.h"
#include "package.h"
#include "stream.h"
#include "thread.h"

#define MIN_DETOURS 64U

struct detour {
	struct estimates *home;
	struct estimates lanes[GERYON_NR_DOMAINS];
};

/* ledger_lock */
static struct detour *detours;
static unsigned int capacity;
static struct stream_window record;
static u64 booked_before_uj[GERYON_NR_DOMAINS];

static void replace_detours(struct detour *array, unsigned int room)
{
	health_add(HEALTH_TABLE_BYTES, ((s64)room - capacity) * (s64)sizeof(*detours));
	kvfree(detours);
	detours = array;
	capacity = room;
}

static bool make_room(unsigned int runners)
{
	unsigned int wanted = roundup_pow_of_two(max(runners, MIN_DETOURS));
	struct detour *larger;

	if (wanted <= capacity)
		return true;
	larger = kvmalloc_array(wanted, sizeof(*larger), GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (larger)
		replace_detours(larger, wanted);
	return larger;
}

bool capture_begin(const struct package *package, struct workload *workload)
{
	unsigned int i;

	if (!stream_open_window(&record)) {
		if (unlikely(detours))
			replace_detours(NULL, 0);
		return false;
	}
	/* The books do not suffer, and readers are told that they missed a window. */
	if (!make_room(workload->nr_runners))
		return false;
	for (i = 0; i < nr_lanes; i++)
		booked_before_uj[i] = package->books[i].total_uj;
	for (i = 0; i < workload->nr_runners; i++) {
		detours[i] = (struct detour){ .home = workload->runners[i].estimates };
		workload->runners[i].estimates = detours[i].lanes;
	}
	return true;
}

static void identify(struct stream_row *row, const struct runner *runner)
{
	const struct thread *thread =
		container_of(runner->estimates, struct thread, tally.lanes[0]);
	const struct account *account =
		container_of(runner->pooled, struct account, bill.tally.lanes[0]);
	const struct total *name = total_of_name(account->owner.name_id);

	row->thread_id = thread->id;
	row->tid = READ_ONCE(thread->tid);
	row->cgroup_id = account->owner.cgroup_id;
	strscpy(row->name, name->id == OTHER_TOTAL_ID ? thread->process->name.text : name->name,
		sizeof(row->name));
}

static void capture_runner(struct runner *runner, const struct detour *detour)
{
	static const u8 kinds[NR_PAYEES] = {
		[PAYEE_TASK] = GERYON_ACTIVITY_KIND_TASK,
		[PAYEE_INTERRUPTS] = GERYON_ACTIVITY_KIND_INTERRUPTS,
		[PAYEE_UNKNOWN] = GERYON_ACTIVITY_KIND_UNTRACKED,
	};
	struct stream_row row = {
		.kind = kinds[runner->payee],
		.on_efficiency_core = runner->core_kind == CORE_EFFICIENCY,
		.cpu_ns = runner->cpu_ns,
		.own_ns = runner->own_ns,
		/* The siblings' clocks can disagree. */
		.shared_ns = min(runner->shared_ns, runner->cpu_ns),
		.counted_ns = runner->counted_ns,
		.cycles = runner->counts.cycles,
		.instructions = runner->counts.instructions,
		.misses = runner->counts.misses,
		.core_uj = runner->core_uj,
	};
	unsigned int lane;

	runner->estimates = detour->home;
	for (lane = 0; lane < nr_lanes; lane++) {
		estimates_add(&detour->home[lane], &detour->lanes[lane]);
		row.energy_uj[lane] = detour->lanes[lane].energy_uj;
	}
	if (runner->payee == PAYEE_TASK)
		identify(&row, runner);
	stream_add_row(&record, &row);
}

static void capture_lane(const struct package *package, const struct window *window,
			 unsigned int lane)
{
	const struct books *books = &package->books[lane];
	u64 level_uw = books->static_power.level_uw;

	if (package_has_lane(package, lane) && books->total_uj)
		record.known_lanes |= BIT(lane);
	record.lanes[lane] = (struct stream_energy){
		.total_uj = books->total_uj - booked_before_uj[lane],
		.idle_uj = source_is_modelled() ? energy_uj_of(level_uw, window->idle.duration_ns) :
						  window->idle.energy_uj[lane],
		.static_uw = level_uw,
		.static_method = books->static_power.method,
		.partial = (window->idle.partial_lanes | window->busy.partial_lanes) & BIT(lane),
	};
}

void capture_end(const struct package *package, const struct window *window,
		 struct workload *workload)
{
	unsigned int i;

	for (i = 0; i < workload->nr_runners; i++) {
		capture_runner(&workload->runners[i], &detours[i]);
		cond_resched();
	}
	for (i = 0; i < nr_lanes; i++)
		capture_lane(package, window, i);
	record.package = package;
	record.cpus = window->online_cpus;
	record.nominal_khz = workload->nominal_khz;
	record.temperature_mc = window->temperature_mc;
	record.end_ns = window->end_ns;
	record.duration_ns = window->idle.duration_ns + window->busy.duration_ns;
	record.idle_ns = window->idle.duration_ns;
	record.asleep_ns = scale(window->busy.duration_ns, workload->asleep, ONE);
	stream_close_window(&record);
}

void capture_exit(void)
{
	kvfree(detours);
}
