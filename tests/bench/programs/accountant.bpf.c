// SPDX-License-Identifier: GPL-2.0
/* The barest eBPF accountant, to compare costs with: time and counts per task, and no energy. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "accountant.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct usage);
} last_switch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, struct usage);
} tasks SEC(".maps");

/* For a guest with one CPU, so the index is the counter's. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, NR_COUNTERS);
	__type(key, __u32);
	__type(value, __u32);
} counters SEC(".maps");

static __always_inline int account(int nr_counters)
{
	__u32 zero = 0, tid = bpf_get_current_pid_tgid();
	struct usage *last = bpf_map_lookup_elem(&last_switch, &zero);
	struct usage *task = bpf_map_lookup_elem(&tasks, &tid);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!task) {
		struct usage nothing = { 0 };

		bpf_map_update_elem(&tasks, &tid, &nothing, BPF_NOEXIST);
		task = bpf_map_lookup_elem(&tasks, &tid);
	}
	if (!last || !task)
		return 0;
	task->cpu_ns += now_ns - last->cpu_ns;
	last->cpu_ns = now_ns;
#pragma unroll
	for (int i = 0; i < nr_counters; i++) {
		struct bpf_perf_event_value value;

		if (bpf_perf_event_read_value(&counters, i, &value, sizeof(value)))
			return 0;
		task->counts[i] += value.counter - last->counts[i];
		last->counts[i] = value.counter;
	}
	return 0;
}

SEC("raw_tp/sched_switch")
int time_only(void *context)
{
	return account(0);
}

SEC("raw_tp/sched_switch")
int with_counters(void *context)
{
	return account(NR_COUNTERS);
}

char LICENSE[] SEC("license") = "GPL";
