// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/wait.h>

#include "selftest.h"

#define MAX_CPUS 8192
#define CPU_SET_BYTES CPU_ALLOC_SIZE(MAX_CPUS)
#define STEPS_PER_CLOCK_READ 4096

/* Takes a list such as "1-3,8" out of @cpus. */
static void remove_cpus(cpu_set_t *cpus, char *list)
{
	while (g_ascii_isdigit(*list)) {
		unsigned long cpu = strtoul(list, &list, 10);
		unsigned long last = *list == '-' ? strtoul(list + 1, &list, 10) : cpu;

		for (; cpu <= last && cpu < MAX_CPUS; cpu++)
			CPU_CLR_S(cpu, CPU_SET_BYTES, cpus);
		list += *list == ',';
	}
}

/* The scheduler's choice is likely to be a free one. A nohz_full CPU is to be left in peace. */
static int choose_cpu(void)
{
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
	g_autofree char *isolated = NULL;
	int here = sched_getcpu();

	if (here < 0 || sched_getaffinity(0, CPU_SET_BYTES, allowed))
		err(EXIT_FAILURE, "cannot find a CPU to test on");
	if (g_file_get_contents("/sys/devices/system/cpu/nohz_full", &isolated, NULL, NULL))
		remove_cpus(allowed, isolated);
	for (int i = 0; i < MAX_CPUS; i++)
		if (CPU_ISSET_S((here + i) % MAX_CPUS, CPU_SET_BYTES, allowed))
			return (here + i) % MAX_CPUS;
	return here;
}

static void pin(pid_t pid, int cpu)
{
	cpu_set_t only[MAX_CPUS / CPU_SETSIZE] = { 0 };

	CPU_SET_S(cpu, CPU_SET_BYTES, only);
	if (sched_setaffinity(pid, CPU_SET_BYTES, only))
		err(EXIT_FAILURE, "cannot keep the test on CPU %d", cpu);
}

/*
 * Geryon and perf part a switch at different places. So that this is lost in the total, the
 * load has many cache misses and branch misses of its own.
 */
static void work(uint8_t work_ms)
{
	int64_t end_us = g_get_monotonic_time() + work_ms * 1000;
	static volatile uint64_t line;
	uint64_t random = 1;

	while (g_get_monotonic_time() < end_us) {
		for (int i = 0; i < STEPS_PER_CLOCK_READ; i++) {
			random = random * 6364136223846793005ULL + 1;
			if (random >> 63)
				continue;
			line += random;
#ifdef __SSE2__
			__builtin_ia32_clflush((const void *)&line);
			__builtin_ia32_mfence();
#endif
		}
	}
}

static _Noreturn void serve(int request_fd, int reply_fd)
{
	uint8_t work_ms;

	while (read(request_fd, &work_ms, 1) == 1) {
		work(work_ms);
		if (write(reply_fd, &work_ms, 1) != 1)
			break;
	}
	_exit(EXIT_SUCCESS);
}

void load_start(struct load *load)
{
	int replies[2];

	load->cpu = choose_cpu();
	if (pipe(load->requests) || pipe(replies))
		err(EXIT_FAILURE, "cannot make a pipe");
	load->pid = fork();
	if (load->pid < 0)
		err(EXIT_FAILURE, "cannot start the test load");
	if (!load->pid) {
		close(load->requests[1]);
		close(replies[0]);
		serve(load->requests[0], replies[1]);
	}
	/* The requests' other end stays open, so that a child that is killed raises no SIGPIPE. */
	close(replies[1]);
	load->reply_fd = replies[0];
	pin(load->pid, load->cpu);
	load_run(load, 1);
}

void load_stop(struct load *load)
{
	close(load->requests[0]);
	close(load->requests[1]);
	close(load->reply_fd);
	waitpid(load->pid, NULL, 0);
}

void load_run(const struct load *load, uint8_t work_ms)
{
	if (write(load->requests[1], &work_ms, 1) != 1 || read(load->reply_fd, &work_ms, 1) != 1)
		errx(EXIT_FAILURE, "the test load was killed");
}

void load_join(const struct load *load)
{
	pin(0, load->cpu);
}
