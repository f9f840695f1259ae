// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>

#include "client.h"
#include "command.h"
#include "files.h"
#include "share.h"
#include "share_protocol.h"

#define FIRST_PASSED_FD 3
/* Short, so that nobody waits long behind a flood of connections that will be refused. */
#define BACKLOG 128
#define RETRY_US 100000
#define CLOSE_WITHIN_US 1000
#define SUBORDINATE_IDS "/etc/subuid"
#define REREAD_US (10 * (int64_t)G_USEC_PER_SEC)
/* The rest of the module's measurements are left to those who may ask it themselves. */
#define PART_OF_MEASUREMENTS 4

static const struct sockaddr_un address = { AF_UNIX, SHARE_SOCKET };

static bool variable_is(const char *name, long number)
{
	return getenv(name) && g_ascii_strtoll(getenv(name), NULL, 10) == number;
}

static void remove_socket_and_exit(int unused G_GNUC_UNUSED)
{
	unlink(SHARE_SOCKET);
	_exit(EXIT_SUCCESS);
}

static int new_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot make a socket");
	return fd;
}

static void remove_stale_socket(void)
{
	int probe = new_socket();

	if (!connect(probe, (const struct sockaddr *)&address, sizeof(address)))
		errx(EXIT_FAILURE, "another service is listening on " SHARE_SOCKET);
	if (errno == ECONNREFUSED)
		unlink(SHARE_SOCKET);
	close(probe);
}

static int listen_for_everyone(void)
{
	int listener = new_socket();

	umask(0);
	if (mkdir(SHARE_DIRECTORY, 0755) && errno != EEXIST)
		err(EXIT_FAILURE, "cannot make " SHARE_DIRECTORY);
	remove_stale_socket();
	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, BACKLOG))
		err(EXIT_FAILURE, "cannot listen on " SHARE_SOCKET);
	signal(SIGINT, remove_socket_and_exit);
	signal(SIGTERM, remove_socket_and_exit);
	warnx("every user can now measure their own commands, through " SHARE_SOCKET);
	return listener;
}

/* The module may be loaded later, but if it is there it must not refuse us. */
static void require_permission(void)
{
	struct client client = client_connect_only();
	int error = geryon_get_status(client.geryon, &client.status);

	if (error != -ENODEV)
		client_check(&client, error);
	client_close(&client);
}

static unsigned int count_places(void)
{
	double measurements;
	g_autofree char *problem =
		sysfs_read_number(MODULE_PARAMETERS, "max_measurements", &measurements);

	if (problem)
		return MAX_CONNECTIONS;
	return CLAMP((unsigned int)measurements / PART_OF_MEASUREMENTS, 1, MAX_CONNECTIONS);
}

static uid_t user_behind(uid_t uid, int64_t now_us)
{
	static struct owners *owners;
	static int64_t read_us;

	if (!owners || now_us - read_us > REREAD_US) {
		g_autofree char *text = NULL;

		g_file_get_contents(SUBORDINATE_IDS, &text, NULL, NULL);
		owners_free(owners);
		owners = owners_parse(text ?: "");
		read_us = now_us;
	}
	return owners_find(owners, uid);
}

/* A thread for each, since a request to the module may wait. Returns NULL, or why not. */
static const char *admit(int socket)
{
	struct session session = { .socket = socket }, *copy;
	int64_t now_us = g_get_monotonic_time();
	socklen_t size = sizeof(session.peer);
	const char *refusal;
	pthread_t thread;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &session.peer, &size))
		return "the kernel does not say who you are";
	session.allowance = allowance_enter(user_behind(session.peer.uid, now_us), count_places(),
					    now_us, &refusal);
	if (!session.allowance)
		return refusal;
	copy = g_memdup2(&session, sizeof(session));
	if (!pthread_create(&thread, NULL, session_serve, copy)) {
		pthread_detach(thread);
		return NULL;
	}
	allowance_leave(session.allowance);
	g_free(copy);
	return "the service cannot start a thread; try again";
}

static void only_interrupt(int unused G_GNUC_UNUSED)
{
}

/*
 * Closing it also closes the descriptors that the client has sent, and a socket with SO_LINGER
 * among them would hold up everyone for as long as the client liked. A signal ends that wait.
 */
static void hang_up(int socket)
{
	const struct timeval soon = { .tv_usec = CLOSE_WITHIN_US };

	setitimer(ITIMER_REAL, &(struct itimerval){ soon, soon }, NULL);
	close(socket);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static _Noreturn void serve(int listener)
{
	for (;;) {
		int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		const char *refusal;

		if (socket < 0 && (errno == EBADF || errno == EINVAL || errno == ENOTSOCK))
			err(EXIT_FAILURE, "cannot accept connections");
		if (socket < 0) {
			g_usleep(RETRY_US);
			continue;
		}
		refusal = admit(socket);
		if (refusal) {
			send_refusal(socket, refusal);
			hang_up(socket);
		}
	}
}

static int run_share(char **operands G_GNUC_UNUSED)
{
	bool is_activated = variable_is("LISTEN_PID", getpid()) && variable_is("LISTEN_FDS", 1);

	require_permission();
	signal(SIGALRM, only_interrupt);
	serve(is_activated ? FIRST_PASSED_FD : listen_for_everyone());
}

static const struct command share_command = {
	.name = "share",
	.summary = "let every user measure their own commands, coarsely",
	.run = run_share,
};

int main(int argc, char **argv)
{
	return program_run_command("geryonctl", &share_command, argc, argv);
}
