// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * phases ROUNDS MS [DEPTH]: takes turns in costly() and cheap(), for MS of CPU time each, under
 * DEPTH further calls.
 *
 * The silicon gives a thread its power by its name, and the module knows only its process's name.
 * So a second thread does the work and renames itself, and the module sees one program.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <sys/prctl.h>

#define KEPT __attribute__((noinline))

static long rounds, phase_ms;
static volatile unsigned long sink;

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin_as(const char *name)
{
	long end_us = cpu_us() + phase_ms * 1000;

	prctl(PR_SET_NAME, name);
	while (cpu_us() < end_us)
		for (int i = 0; i < 30000; i++)
			sink++;
}

static KEPT void costly(void)
{
	spin_as("vector-phase");
}

static KEPT void cheap(void)
{
	spin_as("light-phase");
}

static KEPT void descend(long depth)
{
	if (depth) {
		descend(depth - 1);
	} else {
		costly();
		cheap();
	}
	sink++; /* or the last call would be a jump */
}

static void *take_turns(void *depth)
{
	for (long i = 0; i < rounds; i++)
		descend(*(long *)depth);
	return NULL;
}

int main(int argc, char **argv)
{
	long depth = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	pthread_t thread;

	if (argc < 3) {
		fputs("usage: phases ROUNDS MS [DEPTH]\n", stderr);
		return 2;
	}
	rounds = strtol(argv[1], NULL, 10);
	phase_ms = strtol(argv[2], NULL, 10);
	return pthread_create(&thread, NULL, take_turns, &depth) || pthread_join(thread, NULL);
}
