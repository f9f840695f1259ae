// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>

#include <curses.h>

#include "child.h"
#include "quantity.h"
#include "top.h"

#define ESCAPE_DELAY_MS 50

static SCREEN *screen;
static int real_stderr;
static sigset_t waiting_mask;
static volatile sig_atomic_t fatal_signal;

void terminal_require(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		errx(EXIT_FAILURE,
		     "top needs a terminal\nFor a pipe or a file, use 'geryonctl list --watch 1'.");
}

static void hold_messages(void)
{
	int held = memfd_create("messages", MFD_CLOEXEC);

	real_stderr = dup(STDERR_FILENO);
	if (held < 0 || real_stderr < 0 || dup2(held, STDERR_FILENO) < 0)
		err(EXIT_FAILURE, "cannot set standard error aside");
	close(held);
}

static void release_messages(void)
{
	char text[BUFSIZ];
	ssize_t length;

	lseek(STDERR_FILENO, 0, SEEK_SET);
	while ((length = read(STDERR_FILENO, text, sizeof(text))) > 0)
		if (write(real_stderr, text, length) < 0)
			break;
	dup2(real_stderr, STDERR_FILENO);
}

static void terminal_close(void)
{
	endwin();
	delscreen(screen);
	release_messages();
}

static void note_signal(int number)
{
	fatal_signal = number;
}

/* Signals arrive only in terminal_wait(), so that none cuts a request or a redraw short. */
static void catch_signals(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGWINCH);
	sigaddset(&blocked, SIGTSTP);
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
		sigaddset(&blocked, fatal[i]);
		if (signal(fatal[i], note_signal) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
	}
	sigprocmask(SIG_BLOCK, &blocked, &waiting_mask);
}

void terminal_open(void)
{
	catch_signals();
	screen = newterm(NULL, stdout, stdin);
	if (screen && !tigetstr("cup")) {
		endwin();
		screen = NULL;
	}
	if (!screen)
		errx(EXIT_FAILURE, "cannot draw on this terminal; check TERM, which is '%s'",
		     getenv("TERM") ? getenv("TERM") : "");
	hold_messages();
	atexit(terminal_close);
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
}

void terminal_wait(int64_t deadline_us)
{
	int64_t left_us = MAX(deadline_us - g_get_monotonic_time(), 0);
	struct timespec left = { left_us / G_USEC_PER_SEC, left_us % G_USEC_PER_SEC * NS_PER_US };
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };

	ppoll(&keyboard, 1, &left, &waiting_mask);
	if (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL))
		fatal_signal = SIGHUP;
	if (!fatal_signal)
		return;
	terminal_close();
	die_by_signal(fatal_signal);
}
