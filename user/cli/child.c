// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "child.h"
#include "command.h"
#include "quantity.h"

/* As in a shell. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static sigset_t held, inherited_mask, inherited_ignored;
static int interruption;

void signals_hold(void)
{
	static const int signals[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD };

	sigemptyset(&held);
	sigemptyset(&inherited_ignored);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		struct sigaction action;

		sigaction(signals[i], NULL, &action);
		if (action.sa_handler == SIG_IGN)
			sigaddset(&inherited_ignored, signals[i]);
		sigaddset(&held, signals[i]);
	}
	sigprocmask(SIG_BLOCK, &held, &inherited_mask);
	/* While it is ignored, the kernel throws exit statuses away. */
	signal(SIGCHLD, SIG_DFL);
}

int signals_interruption(void)
{
	return interruption;
}

void die_by_signal(int number)
{
	sigset_t only;

	prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the command's */
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	_exit(128 + number); /* a PID namespace's first process survives its own signals */
}

static bool asks_for_an_end(int number)
{
	return (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) &&
	       !sigismember(&inherited_ignored, number);
}

/* Returns false once the time has come and no signal waits. */
static bool take_signal(int64_t deadline_us, siginfo_t *info)
{
	int64_t left_us = MAX(deadline_us - g_get_monotonic_time(), 0);
	struct timespec left = { left_us / G_USEC_PER_SEC, left_us % G_USEC_PER_SEC * NS_PER_US };

	if (sigtimedwait(&held, info, deadline_us == NO_DEADLINE ? NULL : &left) < 0) {
		*info = (siginfo_t){ 0 };
		return errno == EINTR;
	}
	if (asks_for_an_end(info->si_signo))
		interruption = info->si_signo;
	return true;
}

void pause_until(int64_t deadline_us)
{
	siginfo_t info;

	while (!interruption && take_signal(deadline_us, &info))
		continue;
}

static void become_user(const struct identity *identity)
{
	if (identity && !identity_assume(identity)) {
		warn("cannot become user %u", identity->uid);
		_exit(EXIT_WRAPPER_FAILED);
	}
}

static _Noreturn void become_command(int leash, char **command)
{
	char byte = 0;
	int status;

	/* If stat fails first, the command must not run unmeasured. */
	if (write(leash, &byte, 1) != 1 || read(leash, &byte, 1) != 1)
		_exit(EXIT_WRAPPER_FAILED);
	if (sigismember(&inherited_ignored, SIGCHLD))
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
	execvp(command[0], command);
	status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	warn("cannot run '%s'", command[0]);
	_exit(status);
}

void child_prepare(struct child *child, char **command, const struct identity *identity)
{
	child_prepare_with(child, command, identity, NULL, NULL);
}

void child_prepare_with(struct child *child, char **command, const struct identity *identity,
			void (*hook)(void *data), void *data)
{
	int ends[2];
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(EXIT_FAILURE, "cannot start the command");
	*child = (struct child){ .pid = fork(), .leash = ends[0] };
	if (child->pid < 0)
		err(EXIT_FAILURE, "cannot start the command");
	if (!child->pid) {
		close(ends[0]);
		become_user(identity);
		if (hook)
			hook(data);
		become_command(ends[1], command);
	}
	close(ends[1]);
	if (read(child->leash, &ready, 1) != 1)
		errx(EXIT_FAILURE, "the command was not started");
}

void child_release(struct child *child)
{
	child->start_us = g_get_monotonic_time();
	if (send(child->leash, "", 1, MSG_NOSIGNAL) != 1)
		err(EXIT_FAILURE, "the command was not started");
	close(child->leash);
	child->running = true;
}

void child_abandon(struct child *child)
{
	close(child->leash);
	waitpid(child->pid, NULL, 0);
}

/* A terminal's keys signal the whole foreground group, so the child has had those already. */
static bool reached_only_us(const siginfo_t *info)
{
	return info->si_code != SI_KERNEL ||
	       (info->si_signo != SIGINT && info->si_signo != SIGQUIT);
}

void child_wait(struct child *child, int64_t deadline_us)
{
	siginfo_t info;

	while (child->running && take_signal(deadline_us, &info)) {
		if (info.si_signo == SIGCHLD) {
			child->end_us = g_get_monotonic_time();
			child->running = waitpid(child->pid, &child->wait_status, WNOHANG) <= 0;
		} else if (info.si_signo && reached_only_us(&info)) {
			kill(child->pid, info.si_signo);
		}
	}
}

static bool failures_are_own;

static void mark_own_failure(int status, void *unused G_GNUC_UNUSED)
{
	if (status && failures_are_own)
		_exit(EXIT_WRAPPER_FAILED);
}

void own_failures_begin(void)
{
	failures_are_own = true;
	on_exit(mark_own_failure, NULL);
}

void own_failures_end(void)
{
	failures_are_own = false;
}

int shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int catch_stop_signals(void)
{
	sigset_t signals;
	int descriptor;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	descriptor = signalfd(-1, &signals, SFD_CLOEXEC);
	if (descriptor < 0)
		err(EXIT_FAILURE, "signalfd");
	return descriptor;
}
