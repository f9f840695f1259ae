// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a driver takes to answer differs by card and by version, from microseconds to milliseconds.
 * So the sampler times itself, and spaces its readings to stay within its part of a CPU.
 */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "gpu_books.h"

/* Its unused part of so long is saved, so that a crowd of new processes delays no reading. */
#define SAVINGS_NS (20 * NS_PER_S)

static double thread_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * NS_PER_S + (double)time.tv_nsec;
}

void gpu_sampler_read(struct gpu_sampler *sampler)
{
	uint64_t now_ns = monotonic_ns();
	g_autoptr(GPtrArray) readings = gpus_read(sampler->gpus, now_ns);

	gpu_books_enter(sampler->books, readings, now_ns);
}

/* Returns whether to go on. */
static bool wait_until(struct gpu_sampler *sampler, uint64_t due_ns)
{
	bool is_stopping;

	g_mutex_lock(&sampler->lock);
	while (!sampler->is_stopping &&
	       g_cond_wait_until(&sampler->stop, &sampler->lock, (int64_t)(due_ns / NS_PER_US)))
		;
	is_stopping = sampler->is_stopping;
	g_mutex_unlock(&sampler->lock);
	return !is_stopping;
}

static void *sample(void *pointer)
{
	struct gpu_sampler *sampler = pointer;
	struct gpu_books *books;
	double paid_ns = -INFINITY; /* when what it has used will have been earned */
	double used_ns;

	if (sampler->begin && !sampler->begin(sampler))
		return NULL;
	books = sampler->books;
	books->interval_ns = sampler->shortest_ns;
	used_ns = thread_cpu_ns();
	do {
		double before_ns = used_ns, now_ns;

		gpu_sampler_read(sampler);
		if (sampler->after_reading)
			sampler->after_reading(sampler);
		used_ns = thread_cpu_ns();
		now_ns = (double)monotonic_ns();
		paid_ns = MAX(paid_ns, now_ns - SAVINGS_NS) +
			  (used_ns - before_ns) / sampler->cpu_part;
		paid_ns = MIN(paid_ns, now_ns + LONGEST_GPU_INTERVAL_NS);
		books->interval_ns =
			gpus_are_present(sampler->gpus) ?
				(uint64_t)MAX(paid_ns - now_ns, (double)sampler->shortest_ns) :
				LONGEST_GPU_INTERVAL_NS;
	} while (wait_until(sampler, monotonic_ns() + books->interval_ns));
	return NULL;
}

void gpu_sampler_start(struct gpu_sampler *sampler)
{
	sigset_t all, before;

	sampler->is_stopping = false;
	g_mutex_init(&sampler->lock);
	g_cond_init(&sampler->stop);
	/* Signals are for the thread that waits for them. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	sampler->thread = g_thread_new("gpu", sample, sampler);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void gpu_sampler_stop(struct gpu_sampler *sampler)
{
	g_mutex_lock(&sampler->lock);
	sampler->is_stopping = true;
	g_cond_signal(&sampler->stop);
	g_mutex_unlock(&sampler->lock);
	g_thread_join(g_steal_pointer(&sampler->thread));
	g_mutex_clear(&sampler->lock);
	g_cond_clear(&sampler->stop);
}
