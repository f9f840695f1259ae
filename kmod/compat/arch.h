/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between x86-64 and arm64, RAPL aside. */
#ifndef GERYON_COMPAT_ARCH_H
#define GERYON_COMPAT_ARCH_H

#ifdef CONFIG_X86
#include <asm/cpufeature.h>
#include <asm/processor.h>
#include <asm/trace/irq_vectors.h>
#include <asm/tsc.h>
#ifdef HAVE_CPUID_API_HEADER
#include <asm/cpuid/api.h>
#endif

/* Timers and cross-CPU calls bypass the interrupt handlers, and have tracepoints of their own. */
#define HAS_VECTOR_TRACEPOINTS true
#define check_trace_callback_type_vector check_trace_callback_type_local_timer_entry

#define CPUID_EXTENDED_FEATURES_LEAF 7
#define CPUID_FEATURE_HYBRID BIT(15)
#define CPUID_HYBRID_LEAF 0x1a
#define CPUID_CORE_TYPE_ATOM 0x20

static inline bool arch_may_be_guest(void)
{
	return boot_cpu_has(X86_FEATURE_HYPERVISOR);
}

static inline u32 arch_cpu_model(void)
{
	return boot_cpu_data.x86_vendor << 16 | boot_cpu_data.x86 << 8 | boot_cpu_data.x86_model;
}

static inline u32 arch_nominal_khz(void)
{
	return tsc_khz;
}

/* Of the calling CPU. */
static inline bool arch_is_efficiency_core(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (boot_cpu_data.cpuid_level < CPUID_HYBRID_LEAF)
		return false;
	cpuid_count(CPUID_EXTENDED_FEATURES_LEAF, 0, &eax, &ebx, &ecx, &edx);
	return (edx & CPUID_FEATURE_HYBRID) &&
	       cpuid_eax(CPUID_HYBRID_LEAF) >> 24 == CPUID_CORE_TYPE_ATOM;
}
#else
#define HAS_VECTOR_TRACEPOINTS false
#define check_trace_callback_type_vector(function) ((void)(function))

/* Its cores may differ, so the count of CPUs has to do. */
static inline u32 arch_cpu_model(void)
{
	return 0;
}

/* No flag says so. */
static inline bool arch_may_be_guest(void)
{
	return true;
}

/* It only scales the regression's inputs, so a usual server's will do. */
static inline u32 arch_nominal_khz(void)
{
	return 2500000;
}

static inline bool arch_is_efficiency_core(void)
{
	return false;
}
#endif

#endif
