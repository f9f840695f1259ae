// SPDX-License-Identifier: GPL-2.0
/*
 * Stable and vendor kernels backport changes, so ask the compiler, not the version.
 * features.mk compiles each part alone, and defines its macro for the module if that works.
 */
#include <linux/compiler.h>

#define PROBE(expression) typeof(expression) *probe

#ifdef HAVE_HRTIMER_SETUP
#include <linux/hrtimer.h>
PROBE(hrtimer_setup);
#endif

#ifdef HAVE_TIMER_DELETE_SYNC
#include <linux/timer.h>
PROBE(timer_delete_sync);
#endif

#ifdef HAVE_KVMALLOC_IN_SLAB
#include <linux/slab.h>
PROBE(kvfree);
#endif

#ifdef HAVE_GENL_INFO_DUMP
#include <net/genetlink.h>
PROBE(genl_info_dump);
#endif

#ifdef HAVE_RDMSRQ_SAFE
#include <asm/msr.h>
PROBE(rdmsrq_safe);
#endif

#ifdef HAVE_CPUID_API_HEADER
#include <asm/cpuid/api.h>
PROBE(cpuid_count);
#endif

#ifdef HAVE_TASK_PRIVATE_STATE
#include <linux/sched.h>
PROBE(current->__state);
#endif

#ifdef HAVE_HK_TYPE
#include <linux/sched/isolation.h>
PROBE(HK_TYPE_TICK);
#endif

#ifdef HAVE_CGROUP_GET_FROM_ID
#include <linux/cgroup.h>
PROBE(cgroup_get_from_id);
#endif

#ifdef HAVE_SEQ_ESCAPE_STR
#include <linux/seq_file.h>
PROBE(seq_escape_str);
#endif

#ifdef HAVE_SWITCH_PREV_STATE
#include <linux/sched/signal.h>
#include <trace/events/sched.h>
static_assert(__same_type(trace_sched_switch,
			  void(bool, struct task_struct *, struct task_struct *, unsigned int)));
#endif

#ifdef HAVE_EXIT_GROUP_DEAD
#include <linux/sched/signal.h>
#include <trace/events/sched.h>
static_assert(__same_type(trace_sched_process_exit, void(struct task_struct *, bool)));
#endif

#ifdef HAVE_U64_CLONE_FLAGS
#include <linux/sched/signal.h>
#include <trace/events/task.h>
static_assert(__same_type(trace_task_newtask, void(struct task_struct *, u64)));
#endif

#ifdef HAVE_MEDIATED_VPMU
#include <linux/perf_event.h>
PROBE(PERF_PMU_CAP_MEDIATED_VPMU);
#endif

#ifdef HAVE_CALL_RCU_HURRY
#include <linux/rcupdate.h>
PROBE(call_rcu_hurry);
#endif
