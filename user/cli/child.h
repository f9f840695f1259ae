/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A command that is run and measured, and the signals that are meant for it. */
#ifndef GERYON_CLI_CHILD_H
#define GERYON_CLI_CHILD_H

#include <stdint.h>

#include "identity.h"

#define NO_DEADLINE INT64_MAX

struct child {
	pid_t pid;
	int leash; /* a socket on which it waits to be released */
	bool running;
	int wait_status;
	int64_t start_us; /* with end_us, on GLib's monotonic clock */
	int64_t end_us;
};

/* From here on, signals are taken only in child_wait() and pause_until(). */
void signals_hold(void);
/* The last signal taken that asked for an end, or 0. */
int signals_interruption(void);
/* Ends this process by @signal, so that its parent sees what the command's would have. */
_Noreturn void die_by_signal(int signal);

/* Forks a process that is ready to run @command, as @identity unless that is NULL. */
void child_prepare(struct child *child, char **command, const struct identity *identity);
/* The same, but that the process first calls @hook, as that user. */
void child_prepare_with(struct child *child, char **command, const struct identity *identity,
			void (*hook)(void *data), void *data);
void child_release(struct child *child);
/* Ends a child that has not been released. */
void child_abandon(struct child *child);
/* Passes signals on until the child ends or the time comes. */
void child_wait(struct child *child, int64_t deadline_us);

/* Returns early if interrupted. */
void pause_until(int64_t deadline_us);

/*
 * The code that all commands share exits with statuses that would pass for the command's. Between
 * these two calls, any failure is EXIT_WRAPPER_FAILED.
 */
void own_failures_begin(void);
void own_failures_end(void);

/* As a shell gives it: 128 plus the signal, for a command that was killed. */
int shell_status(int wait_status);

/* For a service: SIGINT and SIGTERM, read from this descriptor, leave no file half written. */
int catch_stop_signals(void);

#endif /* GERYON_CLI_CHILD_H */
