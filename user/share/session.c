// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The client names no process: the kernel says who connected, by its PID in our namespace. That
 * PID may be another's by now, since a socket can outlive its maker. So whoever has the PID must
 * send back a challenge, which the kernel stamps with its sender. The module's id of the process
 * is never reused; if it is the same before the challenge and after the start, then the process
 * that answered is the one that is measured.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <sys/random.h>

#include "client.h"
#include "column.h"
#include "share.h"
#include "share_protocol.h"

#define ANSWER_WITHIN_S 10
#define CHALLENGE_BYTES 16

#define NOT_THE_PEER "only the process that connected can be measured, under its own user id"

struct talk {
	const struct session *session;
	struct client client; /* closing it ends the measurement, whatever went wrong */
	struct geryon_measurement *measurement;
	uint64_t process_id;
	uint64_t machine_uj; /* at the start */
	const char *refusal;
};

/* Each step returns whether to go on. */
static bool refuse(struct talk *talk, const char *reason)
{
	talk->refusal = reason;
	return false;
}

static bool check(struct talk *talk, int error)
{
	return !error || refuse(talk, geryon_error(talk->client.geryon));
}

/* A client that does not read loses the packet, and holds nobody up. */
static bool send_text(int socket, const char *text)
{
	return text && send(socket, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static char *dump_and_drop(json_t *object)
{
	char *text = json_dumps(object, JSON_COMPACT);

	json_decref(object);
	return text;
}

static bool send_object(int socket, json_t *object)
{
	g_autofree char *text = dump_and_drop(object);

	return send_text(socket, text);
}

void send_refusal(int socket, const char *reason)
{
	send_object(socket, json_pack("{so}", "refusal", json_text(reason)));
}

static bool draw_lot(struct talk *talk, void *bytes, size_t size)
{
	return getrandom(bytes, size, 0) == (ssize_t)size ||
	       refuse(talk, "the kernel gives no random numbers");
}

static void wait_for_turn(const struct talk *talk, enum turn turn)
{
	int64_t now_us = g_get_monotonic_time();

	g_usleep(allowance_book(talk->session->allowance, turn, now_us) - now_us);
}

/* Notes the peer's process the first time, and after that holds the PID to it. */
static bool identify(struct talk *talk)
{
	const struct ucred *peer = &talk->session->peer;
	struct geryon_task *task;
	bool is_the_same;

	if (!peer->pid)
		return refuse(talk, "the service runs in a PID namespace that does not hold you");
	if (!check(talk,
		   geryon_get_task(talk->client.geryon, peer->pid, GERYON_SCOPE_PROCESS, &task)))
		return false;
	talk->process_id = talk->process_id ?: task->id;
	is_the_same = task->id == talk->process_id && task->uid == peer->uid;
	geryon_task_free(task);
	return is_the_same || refuse(talk, NOT_THE_PEER);
}

/*
 * A setuid program handles secrets that its caller may not see, so no descendant may gain
 * privileges. The flag cannot be cleared and is inherited, but each thread has its own.
 */
static bool cannot_gain_privileges(struct talk *talk)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", talk->session->peer.pid);
	g_autofree char *status = NULL;

	if (!g_file_get_contents(path, &status, NULL, NULL))
		return refuse(talk, "the service cannot see your process in /proc");
	/* The kernel escapes a newline in the task's name, so these are its own lines. */
	return (strstr(status, "\nThreads:\t1\n") && strstr(status, "\nNoNewPrivs:\t1\n")) ||
	       refuse(talk, "the process must have one thread, and no_new_privs set");
}

static bool read_books(struct talk *talk)
{
	geryon_books_free(g_steal_pointer(&talk->client.books));
	return check(talk, geryon_get_books(talk->client.geryon, &talk->client.books));
}

static uint64_t machine_total_uj(const struct client *client)
{
	uint64_t sum_uj = 0;

	for (struct geryon_book **book = client->books; *book; book++)
		if (book_is_among(*book, GERYON_DEFAULT_DOMAINS))
			sum_uj += or_zero((*book)->total_uj);
	return sum_uj;
}

/* What a baseline has to match. None of it moves with the load. */
static char *write_greeting(const struct client *client, const guchar *challenge)
{
	g_autofree char *encoded = g_base64_encode(challenge, CHALLENGE_BYTES);
	const struct geryon_status *status = client->status;

	return dump_and_drop(json_pack(
		"{si ss si sb si sb sb sb}", "version", SHARE_VERSION, "challenge", encoded,
		"source", (int)status->source, "measured", status->measured, "domains",
		(int)(client_domains(client) & GERYON_DEFAULT_DOMAINS), "interrupts_apart",
		status->interrupts_apart, "has_counters", status->counters[0] != NULL,
		"knows_static_power", client_knows_static_power(client, GERYON_DEFAULT_DOMAINS)));
}

static bool set_patience(int socket, time_t seconds)
{
	struct timeval timeout = { .tv_sec = seconds };

	return !setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
}

static bool receive_answer(struct talk *talk, const char *greeting)
{
	const struct ucred *peer = &talk->session->peer;
	char answer[SHARE_PACKET_BYTES];
	/* With room for the credentials alone, the kernel drops any descriptors. */
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control = { 0 };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ answer, sizeof(answer) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(talk->session->socket, &message, 0));
	struct ucred sender;

	if (length <= 0)
		return length < 0 && refuse(talk, "the greeting was not answered in time");
	if ((size_t)length != strlen(greeting) || memcmp(answer, greeting, length) != 0)
		return refuse(talk, "the answer to the greeting must be the greeting");
	memcpy(&sender, CMSG_DATA(&control.header), sizeof(sender));
	return (control.header.cmsg_type == SCM_CREDENTIALS && sender.pid == peer->pid &&
		sender.uid == peer->uid) ||
	       refuse(talk, NOT_THE_PEER);
}

static bool greet(struct talk *talk)
{
	int socket = talk->session->socket, on = 1;
	g_autofree char *greeting = NULL;
	guchar challenge[CHALLENGE_BYTES];

	if (!check(talk, geryon_get_status(talk->client.geryon, &talk->client.status)) ||
	    !read_books(talk) || !draw_lot(talk, challenge, sizeof(challenge)))
		return false;
	greeting = write_greeting(&talk->client, challenge);
	return !setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) &&
	       set_patience(socket, ANSWER_WITHIN_S) && send_text(socket, greeting) &&
	       receive_answer(talk, greeting);
}

static bool is_fit(struct talk *talk)
{
	return cannot_gain_privileges(talk) && identify(talk);
}

static bool start(struct talk *talk)
{
	wait_for_turn(talk, TURN_TO_START);
	if (!is_fit(talk) ||
	    !check(talk, geryon_measure_start(talk->client.geryon, talk->session->peer.pid,
					      &talk->measurement)) ||
	    !is_fit(talk) || !read_books(talk))
		return false;
	talk->machine_uj = machine_total_uj(&talk->client);
	return send_object(talk->session->socket, json_pack("{sb}", "started", true));
}

static bool await_end(const struct talk *talk)
{
	char byte;

	return set_patience(talk->session->socket, 0) &&
	       recv(talk->session->socket, &byte, 1, 0) > 0;
}

static json_t *write_total(const struct talk *talk, const struct geryon_task *used, uint64_t lot)
{
	uint64_t energy_uj =
		geryon_task_energy_uj(used, GERYON_DEFAULT_DOMAINS, GERYON_ESTIMATOR_ENERGY);
	bool is_known = energy_uj != GERYON_UNKNOWN;
	bool stood_still = is_known && machine_total_uj(&talk->client) == talk->machine_uj;
	uint64_t coarse_uj = is_known ? coarsen_uj(energy_uj, lot) : GERYON_UNKNOWN;

	/* The step goes by the rounded figure, or it would tell more of the exact one. */
	return json_pack(
		"{so so so so sb}", "energy_uj", json_number(coarse_uj), "step_uj",
		json_number(step_for_uj(or_zero(coarse_uj))), "cpu_ns", json_number(used->cpu_ns),
		"processes_left", json_number(used->processes), "sensor_failed",
		stood_still || client_sensor_has_failed(&talk->client, GERYON_DEFAULT_DOMAINS));
}

/* The figures are read at once, and only their delivery waits. */
static void finish(struct talk *talk)
{
	struct geryon_task *used;
	uint64_t lot;

	if (!check(talk, measurement_read(talk->measurement, MAX_FINAL_READS, &used)))
		return;
	if (read_books(talk) && draw_lot(talk, &lot, sizeof(lot))) {
		wait_for_turn(talk, TURN_FOR_TOTAL);
		send_object(talk->session->socket, write_total(talk, used, lot));
	}
	geryon_task_free(used);
}

void *session_serve(void *data)
{
	g_autofree struct session *session = data;
	struct talk talk = { session, .client = client_connect_only() };
	sigset_t all;

	/* They are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	/* Even a greeting takes the module's main lock. */
	wait_for_turn(&talk, TURN_FOR_GREETING);
	if (identify(&talk) && greet(&talk) && start(&talk) && await_end(&talk))
		finish(&talk);
	if (talk.refusal)
		send_refusal(session->socket, talk.refusal);
	geryon_measure_stop(talk.measurement);
	client_close(&talk.client);
	/* A client can make this slow, so it keeps its place meanwhile. */
	close(session->socket);
	allowance_leave(session->allowance);
	return NULL;
}
