// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a command under the eBPF accountant, and fails unless that accounted for it. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "accountant.h"

static void open_counters(int map)
{
	static const int events[NR_COUNTERS] = { PERF_COUNT_HW_CPU_CYCLES,
						 PERF_COUNT_HW_INSTRUCTIONS,
						 PERF_COUNT_HW_CACHE_MISSES };

	for (int i = 0; i < NR_COUNTERS; i++) {
		struct perf_event_attr attributes = {
			.type = PERF_TYPE_HARDWARE,
			.size = sizeof(attributes),
			.config = events[i],
			.pinned = 1,
		};
		int event = (int)syscall(SYS_perf_event_open, &attributes, -1, 0, -1, 0);

		if (event < 0 || bpf_map_update_elem(map, &i, &event, BPF_ANY))
			err(1, "counter %d", i);
	}
}

int main(int argc, char **argv)
{
	struct bpf_program *program;
	struct bpf_object *object;
	struct usage usage;
	bool counts;
	pid_t child;
	int status;

	if (argc < 4)
		errx(2, "usage: with-accountant OBJECT time_only|with_counters COMMAND...");
	object = bpf_object__open(argv[1]);
	if (!object || bpf_object__load(object))
		err(1, "%s", argv[1]);
	counts = !strcmp(argv[2], "with_counters");
	if (counts)
		open_counters(bpf_object__find_map_fd_by_name(object, "counters"));
	program = bpf_object__find_program_by_name(object, argv[2]);
	if (!program || !bpf_program__attach(program))
		err(1, "%s", argv[2]);

	child = fork();
	if (!child) {
		execvp(argv[3], &argv[3]);
		err(1, "%s", argv[3]);
	}
	if (waitpid(child, &status, 0) < 0 || status)
		errx(1, "%s failed", argv[3]);
	if (bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, "tasks"), &child, &usage) ||
	    !usage.cpu_ns || (counts && !usage.counts[NR_COUNTERS - 1]))
		errx(1, "the accountant missed the command");
	return 0;
}
