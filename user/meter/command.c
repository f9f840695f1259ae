// SPDX-License-Identifier: GPL-2.0-or-later
/* A shell command that prints one reading and ends, or a stream of them, one on each line. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "child.h"
#include "command.h"
#include "driver.h"
#include "identity.h"
#include "quantity.h"

#define MAX_OUTPUT_BYTES 4096
/* At most a hundred times a second; lines in between are passed over. */
#define STREAM_REST_US 10000

/* The kernel signals only our own child when we die, so that one takes its group along. */
#define KEEPER "trap 'kill -KILL 0' TERM; (eval \"$1\") & wait $!"

enum {
	OUTPUT,
	ERRORS,
	NR_PIPES
};

struct shell {
	struct identity *identity;
	pid_t parent;
	pid_t pid; /* also of its group; 0 while none runs */
	bool past_headings; /* a stream that has given a reading */
	struct pollfd pipes[NR_PIPES];
	GString *text[NR_PIPES];
};

/* A process forked while a pipe is being set up would hold it open, and hide its end. */
static GRecMutex spawning;

static void lock_spawning(void)
{
	g_rec_mutex_lock(&spawning);
}

static void unlock_spawning(void)
{
	g_rec_mutex_unlock(&spawning);
}

static void guard_forks(void)
{
	pthread_atfork(lock_spawning, unlock_spawning, NULL);
}

static char *configure_shell(struct meter_device *device)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct shell *shell = device->state;

	if (!*g_strchug(device->target))
		usage_error("name the meter's command, as in '%s:cat watts'", device->driver->kind);
	if (device->unit && !meter_unit_is_known(device->unit))
		usage_error("a meter's unit= is " METER_UNITS ", not '%s'", device->unit);
	pthread_once(&once, guard_forks);
	shell->identity = identity_choose(device->user);
	shell->parent = getpid();
	for (int i = 0; i < NR_PIPES; i++)
		shell->text[i] = g_string_new(NULL);
	return NULL;
}

/* A session of its own keeps the terminal's keys from it, and lets us end all that it starts. */
static void prepare_child(void *argument)
{
	const struct shell *shell = argument;
	sigset_t none;

	if (setsid() < 0 || (shell->identity && !identity_assume(shell->identity)))
		_exit(EXIT_WRAPPER_FAILED);
	setenv("LC_ALL", "C", 1);
	signal(SIGTERM, SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGCHLD, SIG_DFL);
	/* Only now, since a change of user clears it. */
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != shell->parent)
		_exit(EXIT_WRAPPER_FAILED);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static char *start_shell(struct meter_device *device)
{
	char *arguments[] = { "/bin/sh", "-c", KEEPER, "sh", device->target, NULL };
	struct shell *shell = device->state;
	g_autoptr(GError) error = NULL;

	for (int i = 0; i < NR_PIPES; i++) {
		shell->pipes[i].events = POLLIN;
		g_string_truncate(shell->text[i], 0);
	}
	shell->past_headings = false;
	lock_spawning();
	g_spawn_async_with_pipes(NULL, arguments, NULL,
				 G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare_child,
				 shell, &shell->pid, NULL, &shell->pipes[OUTPUT].fd,
				 &shell->pipes[ERRORS].fd, &error);
	unlock_spawning();
	return error ? g_strdup(error->message) : NULL;
}

/* Returns its wait status. */
static int end_shell(struct shell *shell)
{
	int status = 0;

	kill(-shell->pid, SIGKILL);
	waitpid(shell->pid, &status, 0);
	shell->pid = 0;
	for (int i = 0; i < NR_PIPES; i++)
		if (shell->pipes[i].fd >= 0)
			close(shell->pipes[i].fd);
	return status;
}

static bool has_ended(const struct shell *shell)
{
	return shell->pipes[OUTPUT].fd < 0 && shell->pipes[ERRORS].fd < 0;
}

/* Waits for either pipe, and reads what it has. Returns false if nothing comes in time. */
static bool receive(struct meter_device *device, int64_t deadline_us)
{
	struct shell *shell = device->state;
	GString *errors = shell->text[ERRORS];

	if (!meter_wait(device, shell->pipes, NR_PIPES, deadline_us))
		return false;
	for (int i = 0; i < NR_PIPES; i++) {
		struct pollfd *end = &shell->pipes[i];
		char buffer[MAX_OUTPUT_BYTES];
		ssize_t length;

		if (!end->revents)
			continue;
		length = read(end->fd, buffer, sizeof(buffer));
		if (length > 0) {
			g_string_append_len(shell->text[i], buffer, length);
		} else {
			close(end->fd);
			end->fd = -1;
		}
	}
	if (errors->len > MAX_OUTPUT_BYTES)
		g_string_erase(errors, 0, (gssize)errors->len - MAX_OUTPUT_BYTES);
	return true;
}

static char *describe_end(struct shell *shell, int status)
{
	char *errors = g_strchomp(shell->text[ERRORS]->str), *last_line = strrchr(errors, '\n');

	return g_strdup_printf("it ended with status %d%s%s", shell_status(status),
			       *errors ? ": " : " and no reading",
			       last_line ? last_line + 1 : errors);
}

static char *give_up(struct meter_device *device)
{
	g_autofree char *timeout = format_duration(device->timeout_us * NS_PER_US);
	struct shell *shell = device->state;

	end_shell(shell);
	if (shell->text[OUTPUT]->len > MAX_OUTPUT_BYTES)
		return g_strdup_printf("it printed more than %d bytes for a reading",
				       MAX_OUTPUT_BYTES);
	if (shell->text[OUTPUT]->len && !device->driver->paces_itself)
		return g_strdup_printf("it had not ended after %s; if it never does, use 'stream:'",
				       timeout);
	return g_strdup_printf("it gave no reading for %s; if it is that slow, "
			       "give it a longer timeout=",
			       timeout);
}

static char *parse(const struct meter_device *device, const GString *text, size_t length,
		   struct meter_reading *reading)
{
	g_autofree char *lines = g_strstrip(g_strndup(text->str, length));
	const char *last_line = strrchr(lines, '\n');

	if (memchr(text->str, 0, length))
		return g_strdup("it printed a NUL byte, so not ASCII or UTF-8 text");
	if (last_line && !device->driver->paces_itself)
		return g_strdup("it printed several lines; pick one, or make each a meter");
	return meter_parse_line(last_line ? last_line + 1 : lines, device->unit, reading);
}

static bool is_blank(const GString *text, size_t length)
{
	return strspn(text->str, " \t\r\n") >= length;
}

static char *read_command(struct meter_device *device, struct meter_reading *reading)
{
	int64_t deadline_us = g_get_monotonic_time() + device->timeout_us;
	struct shell *shell = device->state;
	const GString *output = shell->text[OUTPUT];
	char *problem = start_shell(device);
	int status;

	if (problem)
		return problem;
	while (!has_ended(shell))
		if (!receive(device, deadline_us) || output->len > MAX_OUTPUT_BYTES)
			return give_up(device);
	status = end_shell(shell);
	if (status || is_blank(output, output->len))
		return describe_end(shell, status);
	return parse(device, output, output->len, reading);
}

static size_t whole_lines_length(const GString *text)
{
	const char *end = memrchr(text->str, '\n', text->len);

	return end ? end + 1 - text->str : 0;
}

/* Returns NULL once the output has a whole line that is not blank. */
static char *await_line(struct meter_device *device, int64_t deadline_us)
{
	struct shell *shell = device->state;
	GString *output = shell->text[OUTPUT];

	while (is_blank(output, whole_lines_length(output))) {
		g_string_erase(output, 0, (gssize)whole_lines_length(output));
		if (has_ended(shell))
			return describe_end(shell, end_shell(shell));
		if (output->len > MAX_OUTPUT_BYTES || !receive(device, deadline_us))
			return give_up(device);
	}
	return NULL;
}

static char *read_stream(struct meter_device *device, struct meter_reading *reading)
{
	int64_t deadline_us = g_get_monotonic_time() + device->timeout_us;
	struct shell *shell = device->state;
	GString *output = shell->text[OUTPUT];
	char *problem = shell->pid ? NULL : start_shell(device);

	if (problem)
		return problem;
	do {
		char *silence;

		g_usleep(STREAM_REST_US);
		silence = await_line(device, deadline_us);
		if (silence && !problem)
			return silence;
		if (silence) {
			g_free(silence);
			return problem;
		}
		g_free(problem);
		problem = parse(device, output, whole_lines_length(output), reading);
		g_string_erase(output, 0, (gssize)whole_lines_length(output));
	} while (problem && !shell->past_headings);
	shell->past_headings = true;
	return problem;
}

static void close_shell(struct meter_device *device)
{
	struct shell *shell = device->state;

	if (shell->pid)
		end_shell(shell);
	identity_free(shell->identity);
	for (int i = 0; i < NR_PIPES; i++)
		g_string_free(shell->text[i], TRUE);
}

static const char *const shell_options[] = { "unit", "user", NULL };

const struct meter_driver meter_command_driver = {
	.kind = "command",
	.options = shell_options,
	.interval_us = G_USEC_PER_SEC,
	.state_size = sizeof(struct shell),
	.configure = configure_shell,
	.read = read_command,
	.close = close_shell,
};

const struct meter_driver meter_stream_driver = {
	.kind = "stream",
	.options = shell_options,
	.interval_us = G_USEC_PER_SEC,
	.paces_itself = true,
	.state_size = sizeof(struct shell),
	.configure = configure_shell,
	.read = read_stream,
	.close = close_shell,
};
