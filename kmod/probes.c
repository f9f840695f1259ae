// SPDX-License-Identifier: GPL-2.0
/* Every tracepoint handler, and attaching them. Tracepoints are not exported, and go by name. */
#include <linux/interrupt.h>
#include <linux/tracepoint.h>
#include <trace/events/cgroup.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "acct/cgroups.h"
#include "acct/exits.h"
#include "acct/threads.h"
#include "base/params.h"
#include "compat/arch.h"
#include "probes.h"
#include "sample/sample.h"

/* An idle package has timers and cross-CPU calls too, some of them Geryon's own. The rest is I/O. */
#define HOUSEKEEPING_SOFTIRQS \
	(BIT(TIMER_SOFTIRQ) | BIT(HRTIMER_SOFTIRQ) | BIT(SCHED_SOFTIRQ) | BIT(RCU_SOFTIRQ))

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next MORE_SWITCH_ARGUMENTS)
{
	if (unlikely(task_state_of(prev) & TASK_DEAD))
		gy_thread_note_death(prev);
	gy_sample_switch(next);
}

static void on_fork(void *unused, struct task_struct *task, clone_flags_t clone_flags)
{
	gy_thread_note_fork(task, clone_flags & CLONE_THREAD);
}

static void on_rename(void *unused, struct task_struct *task, const char *name)
{
	if (!thread_group_leader(task))
		return;
	gy_thread_note_rename(task, name);
	if (task == current)
		gy_sample_split();
}

static void on_exit(void *unused, struct task_struct *task MORE_EXIT_ARGUMENTS)
{
	struct process *process;
	struct ending *ending;

	if (atomic_read(&task->signal->live))
		return;
	rcu_read_lock();
	process = gy_process_find(task);
	ending = process ? gy_ending_new(task) : NULL;
	/* Threads that exit together may each see that none is left. */
	if (ending && !gy_process_set_ending(process, ending))
		gy_ending_free(ending);
	rcu_read_unlock();
}

static void on_mkdir(void *unused, struct cgroup *cgroup, const char *path)
{
	if (cgroup->root == &cgrp_dfl_root)
		gy_cgroups_note_made(cgroup);
}

static void on_rmdir(void *unused, struct cgroup *cgroup, const char *path)
{
	if (cgroup->root == &cgrp_dfl_root)
		gy_cgroups_note_removed(cgroup);
}

/* This runs in the mover. Anyone else who moved is noticed at their next switch or window. */
static void on_attach(void *unused, struct cgroup *cgroup, const char *path,
		      struct task_struct *task, bool whole_group)
{
	if (same_thread_group(task, current))
		gy_sample_split();
}

/*
 * On arm64 and under Xen, timers and cross-CPU calls come this way too. So do arm64's
 * pseudo-NMIs, which may have interrupted the holder of the CPU state's lock.
 */
static void on_handler_entry(void *unused, int irq, struct irqaction *action)
{
	if (!in_nmi())
		gy_sample_enter_interrupt(!(action->flags & IRQF_PERCPU));
}

static void on_handler_exit(void *unused, int irq, struct irqaction *action, int result)
{
	if (!in_nmi())
		gy_sample_leave_interrupt();
}

static void on_vector_entry(void *unused, int vector)
{
	gy_sample_enter_interrupt(false);
}

static void on_vector_exit(void *unused, int vector)
{
	gy_sample_leave_interrupt();
}

static void on_softirq_entry(void *unused, unsigned int vector)
{
	gy_sample_enter_interrupt(!(BIT(vector) & HOUSEKEEPING_SOFTIRQS));
}

static void on_softirq_exit(void *unused, unsigned int vector)
{
	gy_sample_leave_interrupt();
}

static bool has_vectors;

static struct probe {
	const char *name;
	void *function;
	const bool *wanted; /* if not always */
	struct tracepoint *tracepoint;
} probes[] = {
	/* First on and last off: a record whose death went unseen would outlive its task. */
	{ "sched_switch", on_switch },
	{ "task_newtask", on_fork },
	{ "task_rename", on_rename },
	{ "sched_process_exit", on_exit },
	{ "cgroup_rmdir", on_rmdir },
	{ "cgroup_mkdir", on_mkdir },
	{ "cgroup_attach_task", on_attach },
	/* Each exit before its entry, so that no interrupt is left open. */
	{ "softirq_exit", on_softirq_exit, &gy_params.interrupts },
	{ "softirq_entry", on_softirq_entry, &gy_params.interrupts },
	{ "irq_handler_exit", on_handler_exit, &gy_params.interrupts },
	{ "irq_handler_entry", on_handler_entry, &gy_params.interrupts },
	{ "local_timer_exit", on_vector_exit, &has_vectors },
	{ "local_timer_entry", on_vector_entry, &has_vectors },
	{ "call_function_exit", on_vector_exit, &has_vectors },
	{ "call_function_entry", on_vector_entry, &has_vectors },
	{ "call_function_single_exit", on_vector_exit, &has_vectors },
	{ "call_function_single_entry", on_vector_entry, &has_vectors },
	{ "irq_work_exit", on_vector_exit, &has_vectors },
	{ "irq_work_entry", on_vector_entry, &has_vectors },
};

/* Attaching by name hides a changed signature from the compiler. */
static void check_signatures(void)
{
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_task_newtask(on_fork);
	check_trace_callback_type_task_rename(on_rename);
	check_trace_callback_type_sched_process_exit(on_exit);
	check_trace_callback_type_cgroup_rmdir(on_rmdir);
	check_trace_callback_type_cgroup_mkdir(on_mkdir);
	check_trace_callback_type_cgroup_attach_task(on_attach);
	check_trace_callback_type_softirq_entry(on_softirq_entry);
	check_trace_callback_type_softirq_exit(on_softirq_exit);
	check_trace_callback_type_irq_handler_entry(on_handler_entry);
	check_trace_callback_type_irq_handler_exit(on_handler_exit);
	check_trace_callback_type_vector(on_vector_entry);
	check_trace_callback_type_vector(on_vector_exit);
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

int gy_probes_init(void)
{
	unsigned int i;
	int error;

	check_signatures();
	has_vectors = HAS_VECTOR_TRACEPOINTS && gy_params.interrupts;
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		error = attach(&probes[i]);
		if (error) {
			detach(i);
			return error;
		}
	}
	return 0;
}

void gy_probes_exit(void)
{
	detach(ARRAY_SIZE(probes));
}
