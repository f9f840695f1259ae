// SPDX-License-Identifier: GPL-2.0-or-later
/* Threads run in bursts, on an idle core if there is one, and take turns when no CPU is free. */
#include "random.h"
#include "scheduler.h"

#define SLICE_TICKS 4
#define BALANCE_TICKS 4

static int draw_ticks(GRand *dice, double mean)
{
	return (int)(exponential(dice, mean) + 0.5);
}

static void put_to_sleep(struct scheduler *scheduler, struct thread *thread)
{
	double mean = thread->burst_ticks * (1 - thread->duty) / thread->duty;

	thread->wakes_at = scheduler->tick + draw_ticks(scheduler->dice, mean);
}

static void enqueue(struct scheduler *scheduler, struct thread *thread)
{
	g_queue_push_tail(&scheduler->queue, thread);
}

void scheduler_add(struct scheduler *scheduler, struct thread *thread)
{
	g_ptr_array_add(scheduler->threads, thread);
	put_to_sleep(scheduler, thread);
}

void scheduler_remove(struct scheduler *scheduler, struct thread *thread)
{
	g_ptr_array_remove(scheduler->threads, thread);
	g_queue_remove(&scheduler->queue, thread);
	for (int cpu = 0; cpu < CPUS; cpu++)
		if (scheduler->running[cpu] == thread)
			scheduler->running[cpu] = NULL;
}

static void stop_those_done(struct scheduler *scheduler)
{
	for (int cpu = 0; cpu < CPUS; cpu++) {
		struct thread *thread = scheduler->running[cpu];

		if (!thread)
			continue;
		if (thread->duty < 1 && --thread->burst_left <= 0)
			put_to_sleep(scheduler, thread);
		else if (--thread->slice_left <= 0 && scheduler->queue.length)
			enqueue(scheduler, thread);
		else
			continue;
		scheduler->running[cpu] = NULL;
	}
}

static void wake_those_due(struct scheduler *scheduler)
{
	for (guint i = 0; i < scheduler->threads->len; i++) {
		struct thread *thread = scheduler->threads->pdata[i];

		if (thread->wakes_at > scheduler->tick)
			continue;
		thread->wakes_at = G_MAXLONG;
		thread->burst_left = 1 + draw_ticks(scheduler->dice, thread->burst_ticks - 1);
		enqueue(scheduler, thread);
	}
}

static void start_next(struct scheduler *scheduler, int cpu)
{
	struct thread *thread = g_queue_pop_head(&scheduler->queue);

	thread->slice_left = SLICE_TICKS;
	scheduler->running[cpu] = thread;
}

static void spread_over_cores(struct thread **running)
{
	int full = 0;

	for (int core = 0; core < CORES; core++) {
		if (running[core] || running[core + CORES])
			continue;
		while (full < CORES && !(running[full] && running[full + CORES]))
			full++;
		if (full == CORES)
			return;
		running[core] = g_steal_pointer(&running[full + CORES]);
	}
}

void schedule(struct scheduler *scheduler)
{
	struct thread **running = scheduler->running;
	int first = between(scheduler->dice, 0, CPUS - 1);

	scheduler->tick++;
	stop_those_done(scheduler);
	wake_those_due(scheduler);
	for (int core = 0; core < CORES && scheduler->queue.length; core++)
		if (!running[core] && !running[core + CORES])
			start_next(scheduler, core);
	for (int i = 0; i < CPUS && scheduler->queue.length; i++)
		if (!running[(first + i) % CPUS])
			start_next(scheduler, (first + i) % CPUS);
	if (scheduler->tick % BALANCE_TICKS == 0)
		spread_over_cores(running);
}
