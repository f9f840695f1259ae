// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "command.h"
#include "files.h"
#include "quantity.h"
#include "sampler.h"

#define SETTINGS "/proc/sys/kernel"
#define MAX_RECORD_BYTES (1 << 16)
/* Beside its stack, with the longest chain. */
#define SAMPLE_OVERHEAD_BYTES 1400
/* What perf_event_mlock_kb lets anyone lock for each CPU. */
#define LEAST_RING_BYTES (512 << 10)
#define MOST_RING_BYTES (16 << 20)
#define MAX_INTERVAL_US 100000
/* A thread needs an event on each CPU. Past this many, it is cheaper to sample the CPUs. */
#define MAX_THREAD_EVENTS 8192
#define EVERYONE (-1)

struct ring {
	struct perf_event_mmap_page *page; /* NULL for a CPU that is offline */
	int event;
	uint64_t next_tail;
	bool overflowed; /* the kernel says by how much only once it writes again */
};

struct waiting_record {
	uint64_t time_ns;
	uint64_t position;
	struct ring *ring;
};

static size_t sample_bytes(const struct sampler *sampler)
{
	return sampler->sampling.stack_bytes + SAMPLE_OVERHEAD_BYTES;
}

static struct perf_event_attr describe_event(const struct sampling *sampling,
					     const struct target *target, bool is_of_threads)
{
	bool is_clock = !strcmp(sampling->event, EVENT_CLOCK);

	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = is_clock ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
		.config = is_clock ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_HW_CPU_CYCLES,
		.freq = true,
		.sample_freq = sampling->frequency_hz,
		.sample_type = SAMPLE_FIELDS,
		.sample_regs_user = PERF_REGISTERS,
		.sample_stack_user = sampling->stack_bytes,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC, /* the windows' */
		.inherit = is_of_threads,
		.disabled = target->kind == TARGET_COMMAND,
		.enable_on_exec = target->kind == TARGET_COMMAND,
		.exclude_kernel = sampling->user_only,
		.exclude_callchain_kernel = sampling->user_only, /* or 6.12 refuses a user */
		.exclude_idle = is_clock, /* some PMUs refuse it, and idling takes few cycles */
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
}

static void close_events(struct sampler *sampler)
{
	for (unsigned int cpu = 0; cpu < sampler->rings->len; cpu++) {
		struct ring *ring = &g_array_index(sampler->rings, struct ring, cpu);

		if (ring->page)
			munmap(ring->page, getpagesize() + sampler->ring_bytes);
		*ring = (struct ring){ 0 };
	}
	for (unsigned int i = 0; i < sampler->events->len; i++)
		close(g_array_index(sampler->events, int, i));
	g_array_set_size(sampler->events, 0);
}

/* These return zero or an errno, which is ENOBUFS if no more memory may be locked. */
static int give_ring(struct sampler *sampler, struct ring *ring, int event)
{
	void *memory;

	if (ring->page)
		return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->event) ? errno : 0;
	memory = mmap(NULL, getpagesize() + sampler->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
		      event, 0);
	if (memory == MAP_FAILED)
		return errno == EPERM || errno == ENOMEM ? ENOBUFS : errno;
	*ring = (struct ring){ .page = memory, .event = event };
	return 0;
}

static int open_on_each_cpu(struct sampler *sampler, struct perf_event_attr *attributes,
			    int subject, unsigned long flags)
{
	for (unsigned int cpu = 0; cpu < sampler->rings->len; cpu++) {
		int event = (int)syscall(SYS_perf_event_open, attributes, subject, cpu, -1,
					 flags | PERF_FLAG_FD_CLOEXEC);
		int error;

		/* The CPU is offline, or the thread has just ended. */
		if (event < 0 && (errno == ENODEV || errno == ESRCH))
			continue;
		if (event < 0)
			return errno;
		g_array_append_val(sampler->events, event);
		error = give_ring(sampler, &g_array_index(sampler->rings, struct ring, cpu), event);
		if (error)
			return error;
	}
	return 0;
}

static int open_events(struct sampler *sampler, const struct target *target, const GArray *tids)
{
	bool is_of_threads = !sampler->sees_everyone && target_is_family(target);
	struct perf_event_attr attributes =
		describe_event(&sampler->sampling, target, is_of_threads);
	int error = 0;

	if (sampler->sees_everyone) {
		error = open_on_each_cpu(sampler, &attributes, EVERYONE, 0);
	} else if (is_of_threads) {
		for (unsigned int i = 0; i < tids->len && !error; i++)
			error = open_on_each_cpu(sampler, &attributes,
						 g_array_index(tids, pid_t, i), 0);
	} else {
		int cgroup = open(target->cgroup_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (cgroup < 0)
			return errno;
		error = open_on_each_cpu(sampler, &attributes, cgroup, PERF_FLAG_PID_CGROUP);
		close(cgroup);
	}
	return error ?: sampler->events->len ? 0 : ESRCH;
}

static bool is_refusal(int error)
{
	return error == EACCES || error == EPERM;
}

/* Returns false if there is nothing less to ask for. */
static bool ask_for_less(struct sampler *sampler, const struct sampling *wanted,
			 const struct target *target, int error)
{
	struct sampling *sampling = &sampler->sampling;

	if (error == ENOBUFS) {
		sampler->ring_bytes /= 2;
		return sampler->ring_bytes > MAX_RECORD_BYTES;
	}
	if (is_refusal(error) && !sampling->user_only)
		sampling->user_only = true;
	else if (!wanted->event && !strcmp(sampling->event, EVENT_CYCLES))
		sampling->event = EVENT_CLOCK;
	else if (target->kind == TARGET_UNIT && !sampler->sees_everyone)
		sampler->sees_everyone = true; /* perf's controller may be held by cgroup v1 */
	else
		return false;
	return true;
}

static _Noreturn void explain(const struct sampler *sampler, const struct target *target, int error)
{
	g_autofree char *paranoia = sysfs_read_text(SETTINGS, "perf_event_paranoid");

	if (is_refusal(error))
		errx(EXIT_FAILURE,
		     "permission denied: sampling %s needs kernel.perf_event_paranoid to be "
		     "at most %d, and it is %s\nUse sudo.",
		     sampler->sees_everyone ? "whole CPUs" : "your own processes, and no others,",
		     sampler->sees_everyone ? 0 : 2, paranoia ?: "unknown");
	if (error == ENOBUFS)
		errx(EXIT_FAILURE, "no memory may be locked for the samples; raise 'ulimit -l'");
	if (error == ESRCH && target_is_family(target))
		errx(EXIT_FAILURE, "process %d has ended", target->pid);
	errx(EXIT_FAILURE, "cannot sample by %s: %s", sampler->sampling.event,
	     error == ENOENT ? "this machine has no such event" : strerror(error));
}

static void require_possible_rate(unsigned int frequency_hz)
{
	double limit_hz;
	g_autofree char *problem =
		sysfs_read_number(SETTINGS, "perf_event_max_sample_rate", &limit_hz);

	if (!problem && frequency_hz > limit_hz)
		errx(EXIT_FAILURE, "kernel.perf_event_max_sample_rate allows only %.0f Hz",
		     limit_hz);
}

void sampler_open(struct sampler *sampler, const struct sampling *wanted,
		  const struct target *target, const GArray *tids)
{
	size_t cpus = sysconf(_SC_NPROCESSORS_CONF);
	int error;

	require_possible_rate(wanted->frequency_hz);
	*sampler = (struct sampler){
		.sampling = *wanted,
		.sees_everyone = target->kind == TARGET_MACHINE ||
				 (tids->len > 1 && tids->len * cpus > MAX_THREAD_EVENTS),
		.events = g_array_new(FALSE, FALSE, sizeof(int)),
		.rings = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct ring)), cpus),
		.ring_bytes = LEAST_RING_BYTES,
		.waiting = g_array_new(FALSE, FALSE, sizeof(struct waiting_record)),
		.joined = g_malloc(MAX_RECORD_BYTES),
	};
	sampler->sampling.event = wanted->event ?: EVENT_CYCLES;
	/* Half a second's worth, for when the profiler has to wait for a CPU. */
	while (sampler->ring_bytes < MOST_RING_BYTES &&
	       sampler->ring_bytes < sample_bytes(sampler) * wanted->frequency_hz / 2)
		sampler->ring_bytes *= 2;
	while ((error = open_events(sampler, target, tids))) {
		close_events(sampler);
		if (!ask_for_less(sampler, wanted, target, error))
			explain(sampler, target, error);
	}
}

uint64_t sampler_close(struct sampler *sampler)
{
	for (unsigned int cpu = 0; cpu < sampler->rings->len; cpu++)
		sampler->lost += g_array_index(sampler->rings, struct ring, cpu).overflowed;
	close_events(sampler);
	g_array_unref(sampler->events);
	g_array_unref(sampler->rings);
	g_array_unref(sampler->waiting);
	g_free(sampler->joined);
	return sampler->lost;
}

int64_t sampler_interval_us(const struct sampler *sampler)
{
	int64_t samples = (int64_t)(sampler->ring_bytes / sample_bytes(sampler));

	return MIN(samples * G_USEC_PER_SEC / sampler->sampling.frequency_hz / 4, MAX_INTERVAL_US);
}

/* Records are aligned to words, so neither a header nor a time wraps. */
static const void *ring_at(const struct ring *ring, uint64_t position)
{
	return (char *)ring->page + ring->page->data_offset + position % ring->page->data_size;
}

static void list_records(struct sampler *sampler, struct ring *ring, uint64_t until_ns)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	struct waiting_record next = { .position = ring->page->data_tail, .ring = ring };

	while (next.position < head) {
		const struct perf_event_header *header = ring_at(ring, next.position);

		next.time_ns = *(const uint64_t *)ring_at(ring, next.position +
									record_time_offset(header));
		if (next.time_ns > until_ns)
			break;
		g_array_append_val(sampler->waiting, next);
		next.position += header->size;
		ring->overflowed = false;
	}
	ring->overflowed |=
		head - ring->page->data_tail + sample_bytes(sampler) > sampler->ring_bytes;
	ring->next_tail = next.position;
}

static int compare_times(const void *a, const void *b)
{
	const struct waiting_record *first = a, *second = b;

	return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

static const struct perf_event_header *in_one_piece(struct sampler *sampler,
						    const struct waiting_record *waiting)
{
	const struct perf_event_header *header = ring_at(waiting->ring, waiting->position);
	size_t before_end = sampler->ring_bytes - waiting->position % sampler->ring_bytes;

	if (header->size <= before_end)
		return header;
	memcpy(sampler->joined, header, before_end);
	memcpy((char *)sampler->joined + before_end, ring_at(waiting->ring, 0),
	       header->size - before_end);
	return (const struct perf_event_header *)sampler->joined;
}

/* A record that is newer than this reading waits: what led up to it may be in a ring just read. */
void sampler_read(struct sampler *sampler, void (*take)(const struct record *, void *), void *data)
{
	struct ring *rings = &g_array_index(sampler->rings, struct ring, 0);
	uint64_t now_ns = monotonic_ns();
	struct record record;

	g_array_set_size(sampler->waiting, 0);
	for (unsigned int cpu = 0; cpu < sampler->rings->len; cpu++)
		if (rings[cpu].page)
			list_records(sampler, &rings[cpu], now_ns);
	g_array_sort(sampler->waiting, compare_times);
	for (unsigned int i = 0; i < sampler->waiting->len; i++) {
		const struct waiting_record *waiting =
			&g_array_index(sampler->waiting, struct waiting_record, i);

		if (!record_decode(&record, in_one_piece(sampler, waiting)))
			continue;
		if (record.type == PERF_RECORD_LOST)
			sampler->lost += record.lost;
		else
			take(&record, data);
	}
	for (unsigned int cpu = 0; cpu < sampler->rings->len; cpu++)
		if (rings[cpu].page)
			__atomic_store_n(&rings[cpu].page->data_tail, rings[cpu].next_tail,
					 __ATOMIC_RELEASE);
}
