// SPDX-License-Identifier: GPL-2.0
/* Tells the physics what each CPU is running. */
#include <linux/cpuhotplug.h>
#include <linux/interrupt.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "silicon.h"

static void update_context(struct silicon_cpu *cpu)
{
	if (cpu->hardirq_depth)
		cpu->thread->context = PHYSICS_HARDIRQ;
	else if (cpu->in_softirq)
		cpu->thread->context = PHYSICS_SOFTIRQ;
	else
		cpu->thread->context = cpu->tid ? PHYSICS_TASK : PHYSICS_IDLE;
}

static void run_task(const struct task_struct *task, const char *name)
{
	struct silicon_cpu *cpu = this_cpu_ptr(&silicon_cpus);
	unsigned long flags = package_lock_and_advance(cpu->package);

	truth_collect(cpu);
	cpu->tid = task->pid;
	cpu->pid = task->tgid;
	strscpy_pad(cpu->name, name, sizeof(cpu->name));
	if (cpu->tid)
		cpu->thread->task = physics_task_load(cpu->name, cpu->tid, knobs.seed);
	update_context(cpu);
	package_unlock(cpu->package, flags);
}

static void run_current_task(void *unused)
{
	run_task(current, current->comm);
}

/* No tracepoint fires on an offline CPU, so its last switch, to idle, goes unseen. */
static int on_cpu_dead(unsigned int number)
{
	struct silicon_cpu *cpu = per_cpu_ptr(&silicon_cpus, number);
	unsigned long flags = package_lock_and_advance(cpu->package);

	truth_collect(cpu);
	cpu->tid = cpu->pid = 0;
	update_context(cpu);
	package_unlock(cpu->package, flags);
	return 0;
}

/* Newer kernels pass more arguments. */
static void on_switch(void *unused, bool preempt, struct task_struct *previous,
		      struct task_struct *next)
{
#ifdef CONFIG_PREEMPT_RT
	this_cpu_write(silicon_cpus.in_softirq, next->softirq_disable_cnt & SOFTIRQ_OFFSET);
#endif
	run_task(next, next->comm);
}

static void on_rename(void *unused, struct task_struct *task, const char *name)
{
	preempt_disable();
	if (task == current) {
		/* A newer kernel may switch tasks before it stores the name itself. */
		strscpy_pad(task->comm, name, sizeof(task->comm));
		run_task(task, name);
	}
	preempt_enable();
}

static void mark_hardirq(bool entering)
{
	struct silicon_cpu *cpu = this_cpu_ptr(&silicon_cpus);
	unsigned long flags = package_lock_and_advance(cpu->package);

	/* An exit comes without its entry while the probes are being attached. */
	if (entering)
		cpu->hardirq_depth++;
	else if (cpu->hardirq_depth)
		cpu->hardirq_depth--;
	update_context(cpu);
	package_unlock(cpu->package, flags);
}

static void mark_softirq(bool entering)
{
	struct silicon_cpu *cpu = this_cpu_ptr(&silicon_cpus);
	unsigned long flags = package_lock_and_advance(cpu->package);

	cpu->in_softirq = entering;
	update_context(cpu);
	package_unlock(cpu->package, flags);
}

static void on_handler_entry(void *unused, int irq, struct irqaction *action)
{
	mark_hardirq(true);
}

static void on_handler_exit(void *unused, int irq, struct irqaction *action, int result)
{
	mark_hardirq(false);
}

static void on_vector_entry(void *unused, int vector)
{
	mark_hardirq(true);
}

static void on_vector_exit(void *unused, int vector)
{
	mark_hardirq(false);
}

static void on_softirq_entry(void *unused, unsigned int vector)
{
	mark_softirq(true);
}

static void on_softirq_exit(void *unused, unsigned int vector)
{
	mark_softirq(false);
}

static void on_sleep_step(void *unused, const char *step, int value, bool starting)
{
	if (!starting && !strcmp(step, "syscore_resume"))
		registers_reset();
}

/* Each exit is attached before its entry, so that no interrupt is left open. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "sched_switch", on_switch },
	{ "task_rename", on_rename },
	{ "suspend_resume", on_sleep_step },
	{ "softirq_exit", on_softirq_exit },
	{ "softirq_entry", on_softirq_entry },
	{ "irq_handler_exit", on_handler_exit },
	{ "irq_handler_entry", on_handler_entry },
	{ "local_timer_exit", on_vector_exit },
	{ "local_timer_entry", on_vector_entry },
	{ "call_function_exit", on_vector_exit },
	{ "call_function_entry", on_vector_entry },
	{ "call_function_single_exit", on_vector_exit },
	{ "call_function_single_entry", on_vector_entry },
	{ "irq_work_exit", on_vector_exit },
	{ "irq_work_entry", on_vector_entry },
};

static unsigned int nr_attached;
static int dead_state;

static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

int probes_init(void)
{
	if (knobs.clock_only)
		return 0;

	dead_state =
		cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "silicon:dead", NULL, on_cpu_dead);
	if (dead_state < 0)
		return dead_state;
	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (; nr_attached < ARRAY_SIZE(probes); nr_attached++) {
		struct probe *probe = &probes[nr_attached];
		int error = -ENOENT;

		if (probe->tracepoint)
			error = tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
		if (error) {
			pr_err("silicon: cannot attach to %s\n", probe->name);
			probes_exit();
			return error;
		}
	}
	on_each_cpu(run_current_task, NULL, true);
	return 0;
}

void probes_exit(void)
{
	while (nr_attached) {
		struct probe *probe = &probes[--nr_attached];

		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	}
	tracepoint_synchronize_unregister();
	if (dead_state > 0)
		cpuhp_remove_state_nocalls(dead_state);
}
