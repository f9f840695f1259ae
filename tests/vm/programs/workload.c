// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads of known shape. The simulated silicon draws by a task's name, not by what it executes. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "loopback.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define NS_PER_MS 1000000
#define NS_PER_S 1000000000
#define THREAD_STACK_BYTES 65536
#define MAX_ARGUMENTS 3

static bool stop_when_done;
static unsigned int random_state = 1;

static int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		err(1, "clock_gettime");
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static int64_t deadline_ns(long duration_ms)
{
	return duration_ms ? now_ns() + duration_ms * NS_PER_MS : INT64_MAX;
}

static void spin_until(int64_t end_ns)
{
	while (now_ns() < end_ns)
		;
}

static pid_t must_fork(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	return child;
}

static pthread_t start_thread(void *(*function)(void *), long *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_attr_setguardsize(&attributes, 0);
	errno = pthread_create(&thread, &attributes, function, argument);
	if (errno)
		err(1, "pthread_create");
	pthread_attr_destroy(&attributes);
	return thread;
}

static void spin(long *duration_ms)
{
	spin_until(deadline_ns(*duration_ms));
}

static int64_t random_span_ns(long mean_ms)
{
	return (int64_t)(2.0 * (double)mean_ms * NS_PER_MS * rand_r(&random_state) / RAND_MAX);
}

static void in_bursts(const long *arguments, void *(*burst)(void *end_ns))
{
	int64_t end_ns = deadline_ns(arguments[0]);

	while (now_ns() < end_ns) {
		long burst_end_ns = now_ns() + random_span_ns(arguments[1]);

		burst(&burst_end_ns);
		usleep(random_span_ns(arguments[2]) / 1000);
	}
}

static void *spin_burst(void *end_ns)
{
	spin_until(*(long *)end_ns);
	return NULL;
}

static void *spin_burst_in_thread(void *end_ns)
{
	pthread_join(start_thread(spin_burst, end_ns), NULL);
	return NULL;
}

static void *packet_burst(void *end_ns)
{
	static int udp;
	char byte = 0;

	udp = udp ?: loopback_socket();
	while (now_ns() < *(long *)end_ns) {
		if (send(udp, &byte, 1, 0) != 1)
			err(1, "send");
		recv(udp, &byte, 1, MSG_DONTWAIT);
	}
	return NULL;
}

static void bursty(long *arguments)
{
	in_bursts(arguments, spin_burst);
}

static void thread_bursts(long *arguments)
{
	in_bursts(arguments, spin_burst_in_thread);
}

static void udp_bursts(long *arguments)
{
	in_bursts(arguments, packet_burst);
}

static void ping_pong(long *rounds)
{
	int there[2], back[2];
	char byte = 0;
	pid_t partner;

	if (pipe(there) || pipe(back))
		err(1, "pipe");
	partner = must_fork();
	if (!partner) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	for (long round = 0; !*rounds || round < *rounds; round++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			err(1, "ping-pong");
	close(there[1]);
	waitpid(partner, NULL, 0);
}

static void forks(long *count)
{
	for (long i = 0; !*count || i < *count; i++) {
		if (!must_fork())
			_exit(0);
		wait(NULL);
	}
}

static void jobs(long *arguments)
{
	for (long i = 0; i < arguments[0]; i++) {
		if (!must_fork()) {
			prctl(PR_SET_NAME, "compute-job");
			spin(&arguments[1]);
			_exit(0);
		}
		wait(NULL);
	}
}

static void renames(long *duration_ms)
{
	int64_t end_ns = deadline_ns(*duration_ms);

	for (long i = 0; now_ns() < end_ns; i++)
		prctl(PR_SET_NAME, i % 2 ? "odd" : "even");
}

static void new_names(long *count)
{
	char name[16];

	for (long i = 0; !*count || i < *count; i++) {
		snprintf(name, sizeof(name), "n%x.%x", getpid(), (unsigned int)i & 0xfffff);
		prctl(PR_SET_NAME, name);
	}
}

static void warm_names(long *count)
{
	char name[16];

	for (long i = 0;; i = (i + 1) % *count) {
		snprintf(name, sizeof(name), "warm%x", (unsigned int)i);
		prctl(PR_SET_NAME, name);
	}
}

static void new_users(long *count)
{
	for (long i = 0; i < *count; i++) {
		if (setresuid(100000 + i, 0, 0))
			err(1, "setresuid");
		/* A change of user is noticed at a switch. */
		usleep(1);
	}
}

static void zombie(long *unused)
{
	siginfo_t ended;
	pid_t child = must_fork();

	(void)unused;
	if (!child)
		_exit(0);
	waitid(P_PID, child, &ended, WEXITED | WNOWAIT);
}

static void *sleep_for_ever(void *unused)
{
	while (pause())
		;
	return unused;
}

static void sleepers(long *count)
{
	for (long i = 0; i < *count; i++)
		start_thread(sleep_for_ever, NULL);
}

static void *spin_thread(void *duration_ms)
{
	spin(duration_ms);
	return NULL;
}

static void threads(long *arguments)
{
	for (long i = 0; i < arguments[0]; i++)
		pthread_join(start_thread(spin_thread, &arguments[1]), NULL);
}

static void *spin_and_exec(void *duration_ms)
{
	char duration[32];

	spin(duration_ms);
	snprintf(duration, sizeof(duration), "%ld", *(long *)duration_ms);
	execl("/proc/thread-self/exe", "workload", "-n", "after-exec", stop_when_done ? "-S" : "--",
	      "spin", duration, NULL);
	err(1, "exec");
}

static void thread_exec(long *duration_ms)
{
	spin(duration_ms);
	pthread_join(start_thread(spin_and_exec, duration_ms), NULL);
}

static void uring(long *duration_ms)
{
	static char buffer[1 << 22];
	static struct io_uring ring;
	int64_t end_ns = deadline_ns(*duration_ms);
	int zero = open("/dev/zero", O_RDONLY);

	if (zero < 0 || io_uring_queue_init(1, &ring, 0))
		errx(1, "cannot set up io_uring");
	do {
		struct io_uring_sqe *request = io_uring_get_sqe(&ring);
		struct io_uring_cqe *completion;

		io_uring_prep_read(request, zero, buffer, sizeof(buffer), 0);
		io_uring_sqe_set_flags(request, IOSQE_ASYNC);
		if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &completion) ||
		    completion->res < 0)
			errx(1, "cannot read through io_uring");
		io_uring_cqe_seen(&ring, completion);
	} while (now_ns() < end_ns);
}

static void take_counter(long *unused)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes), .pinned = 1 };

	(void)unused;
	if (syscall(SYS_perf_event_open, &attributes, -1, sched_getcpu(), -1, 0) < 0)
		err(1, "perf_event_open");
}

static void cpu_ns(long *pid)
{
	clockid_t clock;

	errno = clock_getcpuclockid((pid_t)*pid, &clock);
	if (errno)
		err(1, "process %ld", *pid);
	printf("%lld\n", (long long)clock_ns(clock));
}

static void resume(long *pid)
{
	char path[32], state = 0;

	if (kill((pid_t)*pid, SIGCONT))
		err(1, "process %ld", *pid);
	snprintf(path, sizeof(path), "/proc/%ld/stat", *pid);
	while (state != 'T') {
		FILE *stat;

		usleep(50000);
		stat = fopen(path, "r");
		if (!stat || fscanf(stat, "%*[^)]) %c", &state) != 1)
			errx(1, "process %ld ended", *pid);
		fclose(stat);
	}
}

static const struct mode {
	const char *name;
	int nr_arguments;
	void (*run)(long *arguments);
	const char *help;
} modes[] = {
	{ "spin", 1, spin, "MS: never sleeps" },
	{ "bursty", 3, bursty, "MS BURST_MS GAP_MS: spins and sleeps at random, with these means" },
	{ "thread-bursts", 3, thread_bursts, "MS BURST_MS GAP_MS: each burst is a new thread" },
	{ "udp", 3, udp_bursts, "MS BURST_MS GAP_MS: each burst sends packets over loopback" },
	{ "ping-pong", 1, ping_pong, "ROUNDS: passes a byte to a child and back" },
	{ "forks", 1, forks, "COUNT: forks, exits and waits" },
	{ "jobs", 2, jobs, "COUNT MS: one child after another, named compute-job, spins" },
	{ "renames", 1, renames, "MS: changes its name as fast as it can" },
	{ "new-names", 1, new_names, "COUNT: takes one new name after another" },
	{ "warm-names", 1, warm_names, "COUNT: goes round so many names for ever" },
	{ "new-users", 1, new_users, "COUNT: runs for a moment as each of so many users" },
	{ "zombie", 0, zombie, ": leaves a child unreaped" },
	{ "sleepers", 1, sleepers, "COUNT: starts threads that sleep" },
	{ "threads", 2, threads, "COUNT MS: one thread after another spins and exits" },
	{ "thread-exec", 1, thread_exec, "MS: spins, then so does a thread, which execs to spin" },
	{ "io-uring", 1, uring, "MS: keeps an io_uring worker busy" },
	{ "take-counter", 0, take_counter, ": pins a cycle counter on its CPU" },
	{ "resume", 1, resume, "PID: continues a stopped workload, until it stops again" },
	{ "cpu-ns", 1, cpu_ns, "PID: prints the kernel's figure for a process's CPU time" },
};

static _Noreturn void usage(void)
{
	fputs("usage: workload [-n NAME] [-c CPU] [-s SEED] [-S | -H [-p PID]] [-r] MODE [NUMBER]...\n"
	      "  -S  stop, rather than exit, when done\n"
	      "  -H  run as -S in a child; once it stops, print its PID and leave it there\n"
	      "  -p  the PID that the child is to have\n"
	      "  -r  stop before the work too; -H then returns at once\n"
	      "A duration or a number of repeats of 0 means for ever. Modes:\n",
	      stderr);
	for (size_t i = 0; i < LENGTH(modes); i++)
		fprintf(stderr, "  %s %s\n", modes[i].name, modes[i].help);
	exit(2);
}

static long parse_number(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < 0)
		usage();
	return number;
}

static void pin(long cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		err(1, "CPU %ld", cpu);
}

static pid_t fork_as(pid_t pid)
{
	struct clone_args arguments = {
		.exit_signal = SIGCHLD,
		.set_tid = (uintptr_t)&pid,
		.set_tid_size = 1,
	};
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));

	if (child < 0)
		err(1, "PID %d", pid);
	return (pid_t)child;
}

static void continue_in_held_child(pid_t wanted_pid)
{
	pid_t child = wanted_pid ? fork_as(wanted_pid) : must_fork();
	int status;

	if (!child) {
		/* In its parent's session, a stopped orphan would be hung up on. */
		setsid();
		/* A shell's $(...) waits for every writer. */
		close(STDOUT_FILENO);
		return;
	}
	if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status))
		errx(1, "the child ended before it was done");
	printf("%d\n", child);
	exit(0);
}

static const struct mode *find_mode(const char *name, int nr_arguments)
{
	for (size_t i = 0; i < LENGTH(modes); i++)
		if (!strcmp(modes[i].name, name) && modes[i].nr_arguments == nr_arguments)
			return &modes[i];
	usage();
}

int main(int argc, char **argv)
{
	long arguments[MAX_ARGUMENTS];
	const struct mode *mode;
	const char *name = NULL;
	bool hold = false, stop_when_ready = false;
	pid_t wanted_pid = 0;
	int option;

	while ((option = getopt(argc, argv, "n:c:s:p:SHr")) != -1) {
		if (option == 'n')
			name = optarg;
		else if (option == 'c')
			pin(parse_number(optarg));
		else if (option == 's')
			random_state = parse_number(optarg);
		else if (option == 'p')
			wanted_pid = (pid_t)parse_number(optarg);
		else if (option == 'S')
			stop_when_done = true;
		else if (option == 'H')
			stop_when_done = hold = true;
		else if (option == 'r')
			stop_when_ready = true;
		else
			usage();
	}
	if (optind == argc)
		usage();
	mode = find_mode(argv[optind], argc - optind - 1);
	for (int i = 0; i < mode->nr_arguments; i++)
		arguments[i] = parse_number(argv[optind + 1 + i]);

	if (hold)
		continue_in_held_child(wanted_pid);
	if (name && prctl(PR_SET_NAME, name))
		err(1, "prctl");
	if (stop_when_ready)
		raise(SIGSTOP);
	mode->run(arguments);
	if (stop_when_done)
		raise(SIGSTOP);
	return 0;
}
