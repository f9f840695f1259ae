// SPDX-License-Identifier: GPL-2.0
/*
 * Decides when a package's window ends; then reads its energy, turns its CPUs'
 * sheets and hands both to the worker.
 *
 * An active package ends a window every window_ms. After an empty one it goes
 * quiet: its timer slows to a heartbeat, and its CPUs nudge it as they leave and
 * enter idle. A nudge reads the registers on a CPU that is awake anyway, which
 * parts the idle stretches from the work, so that a short job does not inherit
 * the error of a long sleep. An idle machine's housekeeping thus costs no wake-up,
 * and real work makes the package active again.
 *
 * The timer is pinned, and armed only from the package's own online CPUs, because
 * only they can read its registers.
 */
#include <linux/irq_work.h>
#include <linux/timer.h>
#include <linux/wait.h>

#include "health.h"
#include "interrupts.h"
#include "package.h"
#include "params.h"
#include "sheet.h"
#include "slice.h"
#include "temperature.h"
#include "worker.h"

/*
 * A beat is one wake-up. Settling it is two more, the worker's and the tick that
 * follows, so most beats only read the registers: under two wake-ups a second.
 */
#define HEARTBEAT_NS (1200 * NSEC_PER_MSEC)
#define BEATS_PER_WINDOW 3
/* How much work a quiet package takes between beats before it becomes active. */
#define QUIET_WORK_NS (2 * NSEC_PER_MSEC)
#define QUIET_NUDGES 128
/* A window with less than this part of one CPU's time in it counts as empty. */
#define EMPTY_DIVISOR 200
/* The rate limit on sync: however many ask, they cannot make a window shorter. */
#define HASTENED_WINDOW_NS (20 * NSEC_PER_MSEC)

struct window_cpu {
	struct package *package;
	struct irq_work nudge;
	/* Notices a task that never switches. Deferrable, so it wakes no idle CPU. */
	struct timer_list still_busy;
	call_single_data_t turn_sheet;
};

static DEFINE_PER_CPU(struct window_cpu, window_cpus);
static DECLARE_WAIT_QUEUE_HEAD(settled_queue);

static unsigned int find_housekeeper(const struct package *package)
{
	unsigned int cpu;

	for_each_cpu(cpu, &package->online) {
		if (!cpu_is_undisturbed(cpu))
			break;
	}
	return cpu;
}

static bool is_wholly_isolated(const struct package *package)
{
	return find_housekeeper(package) >= nr_cpu_ids;
}

static bool is_on(const struct package *package)
{
	return cpumask_test_cpu(smp_processor_id(), &package->online);
}

static void arm(struct package *package, u64 deadline_ns)
{
	package->clock.deadline_ns = deadline_ns;
	hrtimer_start(&package->clock.timer, deadline_ns, HRTIMER_MODE_ABS_PINNED_HARD);
}

static void read_energy(struct package *package, u64 now_ns)
{
	struct window_clock *clock = &package->clock;
	bool was_idle = clock->quiet && cpumask_empty(&clock->stirring);
	struct stretch *stretch = was_idle ? &clock->open.idle : &clock->open.busy;
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		if (!sensor_read(&package->sensors[lane], now_ns, &stretch->energy_uj[lane]))
			stretch->partial_lanes |= BIT(lane);
	}
	stretch->duration_ns += now_ns - clock->read_ns;
	clock->read_ns = now_ns;
}

/* Returns whether any CPU is busy. From here on, none can become so unnoticed. */
static bool set_quiet(struct package *package, bool quiet)
{
	bool any_busy = false;
	unsigned int cpu;

	package->clock.quiet = quiet;
	package->clock.nudges = 0;
	package->clock.work_at_beat_ns = 0;
	if (!quiet)
		package->clock.beats = 0;
	cpumask_clear(&package->clock.stirring);
	for_each_cpu(cpu, &package->online)
		any_busy |= slice_watch(cpu, quiet);
	return any_busy;
}

static void sheet_arrived(struct package *package)
{
	if (!atomic_dec_and_test(&package->clock.sheets_due))
		return;
	smp_store_release(&package->clock.ready, true);
	worker_wake();
}

static void turn_own_sheet(void *unused)
{
	sheet_turn(smp_processor_id(), false);
	sheet_arrived(this_cpu_read(window_cpus.package));
}

/* Returns whether the window was empty. */
static bool close_window(struct package *package, u64 now_ns)
{
	struct window_clock *clock = &package->clock;
	struct sheet *sheet;
	u64 busy_ns = 0;
	unsigned int cpu;

	clock->settling = true;
	clock->closed.idle = clock->open.idle;
	clock->closed.busy = clock->open.busy;
	clock->closed.end_ns = now_ns;
	clock->closed.temperature_mc = temperature_read_mc();
	clock->closed.online_cpus = cpumask_weight(&package->online);
	cpumask_copy(&clock->closed.cpus, &package->members);
	clock->open.idle = clock->open.busy = (struct stretch){ 0 };
	clock->opened_ns = now_ns;
	/* This window lacks its energy, and the next reading will bring it to the next. */
	if (source_is_fed() && !package->feed.covers_window)
		clock->closed.busy.partial_lanes = clock->open.busy.partial_lanes = BIT(0);
	package->feed.covers_window = false;

	atomic_set(&clock->sheets_due, 1);
	for_each_cpu(cpu, &package->members) {
		bool may_ask = cpumask_test_cpu(cpu, &package->online) && !cpu_is_undisturbed(cpu);

		sheet = sheet_turn(cpu, may_ask);
		if (sheet) {
			busy_ns += sheet->busy_ns + sheet->idle_io_ns;
			continue;
		}
		busy_ns += window_ns();
		atomic_inc(&clock->sheets_due);
		smp_call_function_single_async(cpu, &per_cpu(window_cpus, cpu).turn_sheet);
	}
	sheet_arrived(package);
	return busy_ns <
	       (clock->quiet ? BEATS_PER_WINDOW * QUIET_WORK_NS : window_ns() / EMPTY_DIVISOR);
}

static void end_window(struct package *package)
{
	struct window_clock *clock = &package->clock;
	u64 now_ns = ktime_get_ns();
	u64 length_ns = window_ns();
	bool quiet = false;

	read_energy(package, now_ns);
	if (clock->settling) {
		health_count(HEALTH_LATE_WINDOWS);
		if (clock->wanted_ns >= clock->opened_ns)
			length_ns = min_t(u64, length_ns, HASTENED_WINDOW_NS);
	} else if (close_window(package, now_ns) && !feed_is_live(&package->feed, now_ns)) {
		quiet = !set_quiet(package, true);
	}
	if (clock->quiet && !quiet)
		set_quiet(package, false);
	arm(package, now_ns + (quiet || is_wholly_isolated(package) ? HEARTBEAT_NS : length_ns));
}

/* The first beat of a quiet spell is settled, since it may be the first idle time seen. */
static bool beat_only_reads(struct package *package)
{
	struct window_clock *clock = &package->clock;
	unsigned int cpu;

	if (!clock->quiet || clock->wanted_ns >= clock->opened_ns ||
	    clock->beats++ % BEATS_PER_WINDOW == 0)
		return false;
	for_each_cpu(cpu, &package->online) {
		if (cpu_is_undisturbed(cpu))
			return false;
	}
	return true;
}

static void beat(struct package *package)
{
	u64 now_ns = ktime_get_ns();

	read_energy(package, now_ns);
	package->clock.nudges = 0;
	package->clock.work_at_beat_ns = package->clock.open.busy.duration_ns;
	arm(package, now_ns + HEARTBEAT_NS);
}

static bool awaits_feed(const struct package *package)
{
	return source_is_fed() && !package->feed.covers_window &&
	       feed_is_live(&package->feed, ktime_get_ns());
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct package *package = container_of(timer, struct package, clock.timer);

	raw_spin_lock(&package->lock);
	/* If not, this CPU is on its way down, and will hand the timer on. */
	if (is_on(package)) {
		if (awaits_feed(package))
			arm(package, package->feed.due_ns);
		else if (beat_only_reads(package))
			beat(package);
		else
			end_window(package);
	}
	raw_spin_unlock(&package->lock);
	return HRTIMER_NORESTART;
}

static void note_stir(struct package *package)
{
	struct window_clock *clock = &package->clock;
	unsigned int cpu = smp_processor_id();
	u64 now_ns = ktime_get_ns();

	read_energy(package, now_ns);
	if (clock->open.busy.duration_ns > clock->work_at_beat_ns + QUIET_WORK_NS ||
	    ++clock->nudges > QUIET_NUDGES || sheet_idle_io_ns() >= INTERRUPT_WORK_NS) {
		set_quiet(package, false);
		arm(package, min(clock->deadline_ns,
				 now_ns + surplus(window_ns(), clock->open.busy.duration_ns)));
	} else if (slice_is_busy(cpu)) {
		cpumask_set_cpu(cpu, &clock->stirring);
		mod_timer(this_cpu_ptr(&window_cpus.still_busy), jiffies + 1);
	} else {
		cpumask_clear_cpu(cpu, &clock->stirring);
	}
}

static void on_nudge(struct irq_work *work)
{
	struct package *package = this_cpu_read(window_cpus.package);

	if (!package)
		return;
	raw_spin_lock(&package->lock);
	if (is_on(package)) {
		if (sheet_is_filling() && !package->clock.settling) {
			health_count(HEALTH_EARLY_WINDOWS);
			end_window(package);
		} else if (package->clock.quiet) {
			note_stir(package);
		}
	}
	raw_spin_unlock(&package->lock);
}

static void on_still_busy(struct timer_list *timer)
{
	if (slice_is_busy(raw_smp_processor_id()))
		irq_work_queue(raw_cpu_ptr(&window_cpus.nudge));
}

static void rearm_here(void *data)
{
	struct package *package = data;

	raw_spin_lock(&package->lock);
	if (is_on(package))
		arm(package, package->clock.deadline_ns);
	raw_spin_unlock(&package->lock);
}

void window_hasten(struct package *package)
{
	struct window_clock *clock = &package->clock;
	u64 deadline_ns;
	unsigned int cpu;

	raw_spin_lock_irq(&package->lock);
	clock->wanted_ns = ktime_get_ns();
	deadline_ns = clock->opened_ns + HASTENED_WINDOW_NS;
	cpu = find_housekeeper(package);
	if (cpu < nr_cpu_ids && deadline_ns < clock->deadline_ns) {
		clock->deadline_ns = deadline_ns;
		if (is_on(package) && !cpu_is_undisturbed(smp_processor_id()))
			arm(package, deadline_ns);
		else /* Busy means that an earlier call has yet to run, which will do. */
			smp_call_function_single_async(cpu, &clock->rearm);
	}
	raw_spin_unlock_irq(&package->lock);
}

static bool is_settled_past(u64 time_ns)
{
	struct package *package;

	for_each_package(package) {
		if (!cpumask_empty(&package->online) && READ_ONCE(package->settled_ns) < time_ns)
			return false;
	}
	return true;
}

void windows_hasten(void)
{
	struct package *package;

	for_each_package(package)
		window_hasten(package);
}

bool windows_wait(u64 time_ns, u64 deadline_ns)
{
	return wait_event_idle_timeout(settled_queue, is_settled_past(time_ns),
				       nsecs_to_jiffies(surplus(deadline_ns, ktime_get_ns())));
}

struct window *window_take(struct package *package)
{
	return smp_load_acquire(&package->clock.ready) ? &package->clock.closed : NULL;
}

void window_release(struct package *package)
{
	raw_spin_lock_irq(&package->lock);
	WRITE_ONCE(package->clock.ready, false);
	WRITE_ONCE(package->clock.settling, false);
	raw_spin_unlock_irq(&package->lock);
	wake_up_all(&settled_queue);
}

struct irq_work *window_nudge_of(unsigned int cpu)
{
	return cpu_is_undisturbed(cpu) ? NULL : &per_cpu(window_cpus, cpu).nudge;
}

/* The registers ran on, or were reset, while no CPU could read them. */
static void restart(struct package *package, u64 now_ns)
{
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++)
		odometer_forget(&package->sensors[lane].odometer);
	package->clock.read_ns = package->clock.opened_ns = now_ns;
}

/* Moves the timer to the CPU best able to take it, if any is left. */
static void place_timer(struct package *package)
{
	unsigned int cpu = find_housekeeper(package);

	if (cpu >= nr_cpu_ids)
		cpu = cpumask_first(&package->online);
	/* A running timer cannot change CPU. */
	hrtimer_cancel(&package->clock.timer);
	if (cpu < nr_cpu_ids)
		smp_call_function_single(cpu, rearm_here, package, true);
}

void window_cpu_up(struct package *package, unsigned int cpu)
{
	u64 now_ns;

	raw_spin_lock_irq(&package->lock);
	now_ns = ktime_get_ns();
	per_cpu(window_cpus, cpu).package = package;
	if (cpumask_empty(&package->online))
		restart(package, now_ns);
	cpumask_set_cpu(cpu, &package->members);
	cpumask_set_cpu(cpu, &package->online);
	read_energy(package, now_ns);
	set_quiet(package, false);
	package->clock.deadline_ns = now_ns + window_ns();
	raw_spin_unlock_irq(&package->lock);
	place_timer(package);
}

void window_cpu_down(unsigned int cpu)
{
	struct window_cpu *own = per_cpu_ptr(&window_cpus, cpu);
	struct package *package = own->package;
	struct window_clock *clock = &package->clock;
	bool is_last = cpumask_weight(&package->online) == 1;
	u64 now_ns;

	/* The last CPU out closes the window, which needs the previous one settled. */
	raw_spin_lock_irq(&package->lock);
	while (is_last && clock->settling) {
		raw_spin_unlock_irq(&package->lock);
		wait_event(settled_queue, !READ_ONCE(clock->settling));
		raw_spin_lock_irq(&package->lock);
	}
	now_ns = ktime_get_ns();
	read_energy(package, now_ns);
	set_quiet(package, false);
	if (is_last)
		close_window(package, now_ns);
	cpumask_clear_cpu(cpu, &package->online);
	clock->deadline_ns = min(clock->deadline_ns, now_ns + window_ns());
	raw_spin_unlock_irq(&package->lock);

	timer_delete_sync(&own->still_busy);
	place_timer(package);
}

void window_clock_init(struct window_clock *clock)
{
	hrtimer_setup(&clock->timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	INIT_CSD(&clock->rearm, rearm_here, container_of(clock, struct package, clock));
}

int windows_init(void)
{
	struct window_cpu *own;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		own = per_cpu_ptr(&window_cpus, cpu);
		own->nudge = IRQ_WORK_INIT_HARD(on_nudge);
		timer_setup(&own->still_busy, on_still_busy, TIMER_DEFERRABLE | TIMER_PINNED);
		INIT_CSD(&own->turn_sheet, turn_own_sheet, NULL);
	}
	return 0;
}

static void do_nothing(void *unused)
{
}

void windows_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(window_cpus, cpu).nudge);
	/* Calls to a CPU run in order, so this one waits out any of ours. */
	on_each_cpu(do_nothing, NULL, true);
}
