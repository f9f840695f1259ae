/* SPDX-License-Identifier: GPL-2.0 */
/* Included before every file: all that differs between kernels lives here. */
#ifndef GERYON_COMPAT_H
#define GERYON_COMPAT_H

#define pr_fmt(format) KBUILD_MODNAME ": " format

#ifndef CONFIG_X86_64
#error "Geryon needs an x86-64 kernel"
#endif
#if !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_SMP) || \
	!defined(CONFIG_CGROUPS)
#error "Geryon needs a kernel built with TRACEPOINTS, PERF_EVENTS, SMP and CGROUPS"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "Geryon does not support PREEMPT_RT: it allocates in the fork tracepoint"
#endif

#ifndef HAVE_HRTIMER_SETUP
#include <linux/hrtimer.h>

static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_RDMSRQ_SAFE
#define rdmsrq_safe rdmsrl_safe
#endif

#ifndef HAVE_GENL_INFO_DUMP
#define genl_info_dump genl_dumpit_info
#endif

#endif
