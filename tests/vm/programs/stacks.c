// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stacks MS MODE...: spins for MS under each kind of stack that is hard to unwind, and
 * prints how many turns it made. It has no frame pointers, but where it asks for one.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>

#define KEPT __attribute__((noinline))
/* After a call, this keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
#define DEPTH 100
#define LARGE_FRAME_BYTES 8192

static long duration_ms, turns;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void spin(void)
{
	for (long end_ms = now_ms() + duration_ms; now_ms() < end_ms; turns++)
		for (int i = 0; i < 30000; i++)
			STAY();
}

static KEPT void leaf(void)
{
	spin();
}

/* The names that g++ gives shop::Cart::total() const, and rustc gives shop::checkout. */
void cpp(void) __asm__("_ZNK4shop4Cart5totalEv");
void rust(void) __asm__("_ZN4shop8checkout17h0123456789abcdefE");

KEPT void rust(void)
{
	leaf();
	STAY();
}

KEPT void cpp(void)
{
	rust();
	STAY();
}

static KEPT void handler(int number __attribute__((unused)))
{
	leaf();
	STAY();
}

static KEPT void interrupted(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	STAY();
}

static KEPT void deep(long depth)
{
	if (depth)
		deep(depth - 1);
	else
		leaf();
	STAY();
}

static KEPT void large(long depth)
{
	char room[LARGE_FRAME_BYTES] = "";

	if (depth)
		large(depth - 1);
	else
		leaf();
	__asm__ volatile("" : : "r"(room) : "memory");
}

static KEPT void framed(long depth)
{
	char room[LARGE_FRAME_BYTES];

	if (depth)
		framed(depth - 1);
	else
		spin();
	__asm__ volatile("" : : "r"(room), "r"(__builtin_frame_address(0)) : "memory");
}

static KEPT void framed_top(void)
{
	framed(4);
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory");
}

/* Makes x86-64 code that calls its argument, and names it in the perf map. */
static KEPT void run_made_code(const char *name, const char *code, size_t bytes)
{
	void *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	if (page == MAP_FAILED || !map)
		err(1, "cannot make code");
	memcpy(page, code, bytes);
	fprintf(map, "%lx %zx %s\n", (unsigned long)page, bytes, name);
	if (fclose(map) || mprotect(page, bytes, PROT_READ | PROT_EXEC))
		err(1, "cannot make code");
	((void (*)(void (*)(void)))page)(leaf);
	STAY();
}

int main(int argc, char **argv)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const char jit[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	/* As Python 3.12 has it: sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
	static const char python[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";

	duration_ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	for (int i = 2; i < argc; i++) {
		if (!strcmp(argv[i], "mangled"))
			cpp();
		else if (!strcmp(argv[i], "signal"))
			interrupted();
		else if (!strcmp(argv[i], "deep"))
			deep(DEPTH);
		else if (!strcmp(argv[i], "large"))
			large(4);
		else if (!strcmp(argv[i], "framed"))
			framed_top();
		else if (!strcmp(argv[i], "jit"))
			run_made_code("JS:*render;\033[2J app.js", jit, sizeof(jit));
		else if (!strcmp(argv[i], "python"))
			run_made_code("py::handle:/srv/app.py", python, sizeof(python));
		else
			errx(2, "unknown mode '%s'", argv[i]);
	}
	printf("%ld\n", turns);
	return 0;
}
