// SPDX-License-Identifier: GPL-2.0
/* Finds and attaches to tracepoints, which are not exported and go by name. */
#include <linux/interrupt.h>
#include <linux/tracepoint.h>
#include <trace/events/cgroup.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "cgroups.h"
#include "compat/arch.h"
#include "exits.h"
#include "interrupts.h"
#include "params.h"
#include "probes.h"
#include "slice.h"
#include "thread.h"

static bool has_vectors;

static struct probe {
	const char *name;
	void *function;
	const bool *wanted; /* if not always */
	struct tracepoint *tracepoint;
} probes[] = {
	/* First on and last off: a record whose death went unseen would outlive its task. */
	{ "sched_switch", slice_on_switch },
	{ "task_newtask", thread_on_fork },
	{ "task_rename", thread_on_rename },
	{ "sched_process_exit", exits_on_process_exit },
	{ "cgroup_rmdir", cgroups_on_rmdir },
	{ "cgroup_mkdir", cgroups_on_mkdir },
	{ "cgroup_attach_task", cgroups_on_attach },
	/* Each exit before its entry, so that no interrupt is left open. */
	{ "softirq_exit", interrupt_on_softirq_exit, &params.interrupts },
	{ "softirq_entry", interrupt_on_softirq_entry, &params.interrupts },
	{ "irq_handler_exit", interrupt_on_handler_exit, &params.interrupts },
	{ "irq_handler_entry", interrupt_on_handler_entry, &params.interrupts },
	{ "local_timer_exit", interrupt_on_vector_exit, &has_vectors },
	{ "local_timer_entry", interrupt_on_vector_entry, &has_vectors },
	{ "call_function_exit", interrupt_on_vector_exit, &has_vectors },
	{ "call_function_entry", interrupt_on_vector_entry, &has_vectors },
	{ "call_function_single_exit", interrupt_on_vector_exit, &has_vectors },
	{ "call_function_single_entry", interrupt_on_vector_entry, &has_vectors },
	{ "irq_work_exit", interrupt_on_vector_exit, &has_vectors },
	{ "irq_work_entry", interrupt_on_vector_entry, &has_vectors },
};

/* Attaching by name hides a changed signature from the compiler. */
static void check_signatures(void)
{
	check_trace_callback_type_sched_switch(slice_on_switch);
	check_trace_callback_type_task_newtask(thread_on_fork);
	check_trace_callback_type_task_rename(thread_on_rename);
	check_trace_callback_type_sched_process_exit(exits_on_process_exit);
	check_trace_callback_type_cgroup_rmdir(cgroups_on_rmdir);
	check_trace_callback_type_cgroup_mkdir(cgroups_on_mkdir);
	check_trace_callback_type_cgroup_attach_task(cgroups_on_attach);
	check_trace_callback_type_softirq_entry(interrupt_on_softirq_entry);
	check_trace_callback_type_softirq_exit(interrupt_on_softirq_exit);
	check_trace_callback_type_irq_handler_entry(interrupt_on_handler_entry);
	check_trace_callback_type_irq_handler_exit(interrupt_on_handler_exit);
	check_trace_callback_type_vector(interrupt_on_vector_entry);
	check_trace_callback_type_vector(interrupt_on_vector_exit);
}

static void match_by_name(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

static int attach(struct probe *probe)
{
	if (probe->wanted && !*probe->wanted)
		return 0;
	for_each_kernel_tracepoint(match_by_name, probe);
	if (!probe->tracepoint) {
		pr_err("this kernel has no %s tracepoint\n", probe->name);
		return -ENODEV;
	}
	return tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
}

static void detach(unsigned int attached)
{
	while (attached--) {
		if (probes[attached].tracepoint)
			tracepoint_probe_unregister(probes[attached].tracepoint,
						    probes[attached].function, NULL);
	}
	tracepoint_synchronize_unregister();
}

int probes_init(void)
{
	unsigned int i;
	int error;

	check_signatures();
	has_vectors = HAS_VECTOR_TRACEPOINTS && params.interrupts;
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
