// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "command.h"
#include "files.h"
#include "names.h"
#include "quantity.h"
#include "share_protocol.h"
#include "stat.h"

/* A user's turn comes within seconds, so a service that takes this long has hung. */
#define PATIENCE_S 60

static const struct sockaddr_un address = { AF_UNIX, SHARE_SOCKET };

bool shared_is_offered(void)
{
	return !access(SHARE_SOCKET, F_OK);
}

static int new_socket(void)
{
	struct timeval patience = { .tv_sec = PATIENCE_S };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		err(EXIT_FAILURE, "cannot make a socket");
	return fd;
}

static bool reach(int fd)
{
	if (!connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return true;
	warn("permission denied by the module, and by the shared service at " SHARE_SOCKET);
	return false;
}

static json_t *receive(int fd)
{
	char packet[SHARE_PACKET_BYTES];
	const char *refusal;
	ssize_t length;
	json_t *reply;

	/* A service that closed with a packet of ours unread gives this once, and then its reason. */
	do
		length = recv(fd, packet, sizeof(packet), 0);
	while (length < 0 && (errno == EINTR || errno == ECONNRESET));
	if (length <= 0)
		errx(EXIT_FAILURE, "the shared service %s; see 'systemctl status geryon-share'",
		     length ? "does not answer" : "hung up");
	reply = json_loadb(packet, length, 0, NULL);
	refusal = json_string_value(json_object_get(reply, "refusal"));
	if (refusal)
		errx(EXIT_FAILURE, "the shared service refuses: %s", name_on_screen(refusal));
	return reply;
}

static void require_understood(bool is_understood)
{
	if (!is_understood)
		errx(EXIT_FAILURE, "the shared service is of another version; have it restarted");
}

struct machine shared_describe(void)
{
	int fd = new_socket(), version, source, domains, measured, apart, counters, knows_static;
	json_auto_t *greeting = NULL;

	if (!reach(fd))
		exit(EXIT_FAILURE);
	greeting = receive(fd);
	close(fd);
	require_understood(!json_unpack(greeting, "{si si si sb sb sb sb}", "version", &version,
					"source", &source, "domains", &domains, "measured",
					&measured, "interrupts_apart", &apart, "has_counters",
					&counters, "knows_static_power", &knows_static) &&
			   version == SHARE_VERSION);
	return (struct machine){
		.source = source,
		.domains = domains & GERYON_DEFAULT_DOMAINS,
		.measured = measured,
		.interrupts_apart = apart,
		.has_counters = counters,
		.knows_static_power = knows_static,
	};
}

/* In the child, since the service measures whoever connects. The greeting is left for the parent. */
static void present_self(void *fd)
{
	char greeting[SHARE_PACKET_BYTES];
	ssize_t length;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || !reach(*(int *)fd))
		_exit(EXIT_WRAPPER_FAILED);
	length = TEMP_FAILURE_RETRY(recv(*(int *)fd, greeting, sizeof(greeting), MSG_PEEK));
	if (length > 0)
		send(*(int *)fd, greeting, length, MSG_NOSIGNAL);
}

/* Of all tasks, from the "cpu USER NICE SYSTEM" that any user may read. */
static double read_busy_ns(void)
{
	g_autofree char *text = sysfs_read_text("/proc", "stat");
	double ticks = 0;
	char *rest;

	if (!text || !g_str_has_prefix(text, "cpu "))
		return NAN;
	rest = text + strlen("cpu ");
	for (int field = 0; field < 3; field++)
		ticks += (double)g_ascii_strtoull(rest, &rest, 10);
	return ticks * NS_PER_S / (double)sysconf(_SC_CLK_TCK);
}

static void take_total(int fd, struct stat_result *result, struct run *run)
{
	json_int_t step_uj, cpu_ns, processes_left;
	json_auto_t *total = NULL;
	int sensor_failed;
	json_t *energy;

	send(fd, "", 1, MSG_NOSIGNAL);
	total = receive(fd);
	require_understood(!json_unpack(total, "{so sI sI sI sb}", "energy_uj", &energy, "step_uj",
					&step_uj, "cpu_ns", &cpu_ns, "processes_left",
					&processes_left, "sensor_failed", &sensor_failed));
	if (json_is_integer(energy))
		run->figures[FIGURE_ESTIMATES_UJ] = json_number_value(energy);
	run->figures[FIGURE_CPU_NS] = (double)cpu_ns;
	run->processes_left = processes_left;
	result->step_uj = fmax(result->step_uj, (double)step_uj);
	result->sensor_failed |= sensor_failed;
}

static void run_command(int fd, struct child *child, const struct run_plan *plan,
			struct stat_result *result, struct meter_span *span)
{
	double busy_ns = -read_busy_ns(), span_ns, others_ns;
	struct run run;

	child_release(child);
	child_wait(child, NO_DEADLINE);
	pause_until(child->end_us + plan->after_us);
	busy_ns += read_busy_ns();
	span_ns = (double)(g_get_monotonic_time() - child->start_us) * NS_PER_US;
	meter_span_step(span);

	run = run_new(child->wait_status, child->end_us - child->start_us);
	take_total(fd, result, &run);
	others_ns = busy_ns - run.figures[FIGURE_CPU_NS];
	run.figures[FIGURE_OTHERS_CPU_NS] = others_ns < 0 ? 0 : others_ns;
	run_derive(&run, result->estimator, span_ns);
	meter_span_end(span, &run);
	g_array_append_val(result->runs, run);
}

void shared_measure_run(const struct run_plan *plan, struct stat_result *result)
{
	json_auto_t *started = NULL;
	struct meter_span span;
	int fd = new_socket();
	struct child child;

	child_prepare_with(&child, result->command, plan->identity, present_self, &fd);
	json_decref(receive(fd));
	started = receive(fd);
	require_understood(json_is_true(json_object_get(started, "started")));
	meter_span_begin(&span, result->meters);
	pause_until(g_get_monotonic_time() + plan->before_us);
	if (signals_interruption())
		child_abandon(&child);
	else
		run_command(fd, &child, plan, result, &span);
	g_free(span.totals);
	close(fd);
}
