// SPDX-License-Identifier: GPL-2.0
/* Finds and attaches to tracepoints, which are not exported and go by name. */
#include <linux/tracepoint.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "probes.h"
#include "slice.h"
#include "thread.h"

static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	/* First on and last off: a record whose death went unseen would outlive its task. */
	{ "sched_switch", slice_on_switch },
	{ "task_newtask", thread_on_fork },
};

/* Attaching by name hides a changed signature from the compiler. */
static void check_signatures(void)
{
	check_trace_callback_type_sched_switch(slice_on_switch);
	check_trace_callback_type_task_newtask(thread_on_fork);
}

static void match_by_name(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

static int attach(struct probe *probe)
{
	for_each_kernel_tracepoint(match_by_name, probe);
	if (!probe->tracepoint) {
		pr_err("this kernel has no %s tracepoint\n", probe->name);
		return -ENODEV;
	}
	return tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
}

static void detach(unsigned int attached)
{
	while (attached--)
		tracepoint_probe_unregister(probes[attached].tracepoint, probes[attached].function,
					    NULL);
	tracepoint_synchronize_unregister();
}

int probes_init(void)
{
	unsigned int i;
	int error;

	check_signatures();
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		error = attach(&probes[i]);
		if (error) {
			detach(i);
			return error;
		}
	}
	return 0;
}

void probes_exit(void)
{
	detach(ARRAY_SIZE(probes));
}
