// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the nanoseconds that one operation takes. Under icount, those are instructions. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../vm/programs/loopback.h"

#define CGROUP_ROOT "/sys/fs/cgroup/"
#define NS_PER_S 1000000000LL
#define THREAD_STACK_BYTES 65536

static int there[2], back[2];

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static double mean_ns(void (*operation)(void), long count)
{
	int64_t start_ns;

	for (long i = 0; i < count / 10; i++)
		operation();
	start_ns = now_ns();
	for (long i = 0; i < count; i++)
		operation();
	return (double)(now_ns() - start_ns) / (double)count;
}

static void round_trip(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		err(1, "round trip");
}

/* On one CPU, a round is two switches. */
static double switch_ns(long rounds)
{
	char byte;

	if (pipe(there) || pipe(back))
		err(1, "pipe");
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	return mean_ns(round_trip, rounds) / 2;
}

static void fork_and_wait(void)
{
	if (!fork())
		_exit(0);
	if (wait(NULL) < 0)
		err(1, "fork");
}

static int udp;

static void pass_packet(void)
{
	char byte = 0;

	if (send(udp, &byte, 1, 0) != 1 || recv(udp, &byte, 1, 0) != 1)
		err(1, "loopback");
}

static double packet_ns(long count)
{
	udp = loopback_socket();
	return mean_ns(pass_packet, count);
}

static void *wake_periodically(void *period_ms)
{
	int64_t period_ns = *(long *)period_ms * 1000000;
	int64_t wake_ns = now_ns() + random() % period_ns;

	for (;; wake_ns += period_ns) {
		struct timespec wake = { wake_ns / NS_PER_S, wake_ns % NS_PER_S };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
	}
	return NULL;
}

/* Leaves threads behind that each run once a period. */
static void crowd(long threads, long period_ms)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (daemon(0, 0))
		err(1, "daemon");
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	while (threads--) {
		errno = pthread_create(&thread, &attributes, wake_periodically, &period_ms);
		if (errno)
			err(1, "pthread_create");
	}
	pause();
}

/* CPU time, since a query also sleeps. The first run brings the program into memory. */
static double command_ns(char **command)
{
	struct rusage usage;
	int status;

	for (int run = 0; run < 2; run++) {
		if (!fork()) {
			if (freopen("/dev/null", "w", stdout))
				execvp(command[0], command);
			err(1, "%s", command[0]);
		}
		if (wait3(&status, 0, &usage) < 0 || status)
			errx(1, "%s failed", command[0]);
	}
	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	return 1e9 * (double)usage.ru_utime.tv_sec + 1e3 * (double)usage.ru_utime.tv_usec;
}

static void join_cgroup(const char *members)
{
	int file = open(members, O_WRONLY);

	if (file < 0 || write(file, "0", 1) != 1 || close(file))
		err(1, "%s", members);
}

static int do_nothing(void *unused)
{
	return unused != NULL;
}

/* Sharing memory makes a process cheap to emulate. */
static void churn(long cgroups, long tasks_each)
{
	static char stack[THREAD_STACK_BYTES] __attribute__((aligned(16)));

	while (cgroups--) {
		if (mkdir(CGROUP_ROOT "churn", 0700))
			err(1, "mkdir");
		join_cgroup(CGROUP_ROOT "churn/cgroup.procs");
		for (long i = 0; i < tasks_each; i++) {
			if (clone(do_nothing, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL) <
				    0 ||
			    wait(NULL) < 0)
				err(1, "clone");
		}
		join_cgroup(CGROUP_ROOT "programs/cgroup.procs");
		if (rmdir(CGROUP_ROOT "churn"))
			err(1, "rmdir");
	}
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (argc == 3 && !strcmp(argv[1], "switch"))
		printf("%.1f\n", switch_ns(count));
	else if (argc == 3 && !strcmp(argv[1], "fork"))
		printf("%.1f\n", mean_ns(fork_and_wait, count));
	else if (argc == 3 && !strcmp(argv[1], "packet"))
		printf("%.1f\n", packet_ns(count));
	else if (argc == 4 && !strcmp(argv[1], "crowd"))
		crowd(count, strtol(argv[3], NULL, 10));
	else if (argc == 4 && !strcmp(argv[1], "churn"))
		churn(count, strtol(argv[3], NULL, 10));
	else if (argc > 2 && !strcmp(argv[1], "run"))
		printf("%.0f\n", command_ns(&argv[2]));
	else
		errx(2,
		     "usage: cost switch ROUNDS | fork COUNT | packet COUNT | crowd THREADS PERIOD_MS | "
		     "churn CGROUPS TASKS_EACH | run COMMAND...");
	return 0;
}
