/* SPDX-License-Identifier: GPL-2.0 */
/* Included before every file: gives older kernels the newest one's names. */
#ifndef GERYON_COMPAT_H
#define GERYON_COMPAT_H

#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/sched/isolation.h>
#include <linux/smp.h>

#ifndef HAVE_KVMALLOC_IN_SLAB
#include <linux/mm.h>
#endif

/* Before 6.7, min(), max() and clamp() warn of any two types that differ. */
#ifndef __types_ok
#undef __typecheck
#define __typecheck(x, y) 1
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync del_timer_sync
#endif

#ifndef HAVE_CALL_RCU_HURRY
#define call_rcu_hurry call_rcu
#endif

#ifndef INIT_CSD
#define INIT_CSD(csd, function, data) \
	(*(csd) = (call_single_data_t){ .func = (function), .info = (data) })
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#ifndef HAVE_RDMSRQ_SAFE
#define rdmsrq_safe rdmsrl_safe
#endif

#if defined(CONFIG_X86) && !defined(X86_FEATURE_SGX)
#define X86_FEATURE_SGX (9 * 32 + 2)
#endif

#if defined(CONFIG_X86) && !defined(MSR_AMD_CORE_ENERGY_STATUS)
#define MSR_AMD_CORE_ENERGY_STATUS 0xc001029a
#endif

#ifndef HAVE_GENL_INFO_DUMP
#define genl_info_dump genl_dumpit_info
#endif

#ifndef HAVE_MEDIATED_VPMU
#define PERF_PMU_CAP_MEDIATED_VPMU 0
#endif

#ifndef HAVE_HK_TYPE
#define HK_TYPE_TICK HK_FLAG_TICK
#endif

#ifndef HAVE_SEQ_ESCAPE_STR
/* Good for Geryon's one use: all but printable ASCII, in hex. */
#define seq_escape_str(file, text, flags, more) seq_escape_mem_ascii(file, text, strlen(text))
#endif

#ifdef HAVE_CGROUP_GET_FROM_ID
#define FINDING_A_CGROUP_IS_SLOW false
#else
#define FINDING_A_CGROUP_IS_SLOW true
struct cgroup *cgroup_get_from_id(u64 id);
#endif

#ifdef HAVE_TASK_PRIVATE_STATE
#define task_state_of(task) READ_ONCE((task)->__state)
#else
#define task_state_of(task) READ_ONCE((task)->state)
#endif

/* Arguments that tracepoints have gained, and that Geryon does not use. */
#ifdef HAVE_SWITCH_PREV_STATE
#define MORE_SWITCH_ARGUMENTS , unsigned int prev_state
#else
#define MORE_SWITCH_ARGUMENTS
#endif

#ifdef HAVE_EXIT_GROUP_DEAD
#define MORE_EXIT_ARGUMENTS , bool group_dead
#else
#define MORE_EXIT_ARGUMENTS
#endif

#ifdef HAVE_U64_CLONE_FLAGS
typedef u64 clone_flags_t;
#else
typedef unsigned long clone_flags_t;
#endif

/* tick_nohz_full_cpu() is not for modules. Such a CPU has been promised no interrupts. */
static inline bool cpu_is_nohz_full(unsigned int cpu)
{
	return !housekeeping_cpu(cpu, HK_TYPE_TICK);
}

#define SOFTIRQS_ARE_PREEMPTIBLE IS_ENABLED(CONFIG_PREEMPT_RT)

/* PREEMPT_RT gives the tick's leftovers to threads, which only their names set apart. */
static inline bool stands_in_for_the_tick(const struct task_struct *task)
{
	return IS_ENABLED(CONFIG_PREEMPT_RT) && task->flags & PF_KTHREAD &&
	       (str_has_prefix(task->comm, "ktimers/") ||
		str_has_prefix(task->comm, "ksoftirqd/") || str_has_prefix(task->comm, "rcuc/") ||
		str_has_prefix(task->comm, "irq_work/"));
}

#endif
