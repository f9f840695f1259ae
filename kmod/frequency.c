// SPDX-License-Identifier: GPL-2.0
/* Frequency for machines that have no cycle counter. */
#include <linux/cpufreq.h>

#include "model/wide.h"
#include "frequency.h"
#include "sheet.h"

u32 frequency_top_khz(void)
{
	struct cpufreq_policy *policy;
	unsigned int cpu;
	u32 top_khz = 0;

	for_each_online_cpu(cpu) {
		policy = cpufreq_cpu_get(cpu);
		if (!policy)
			break;
		top_khz = max(top_khz, policy->cpuinfo.max_freq);
		cpufreq_cpu_put(policy);
	}
	return top_khz;
}

static u32 current_khz(unsigned int cpu)
{
	struct cpufreq_policy *policy = cpufreq_cpu_get(cpu);
	u32 khz;

	if (!policy)
		return 0;
	/* With no governor the hardware chooses, and the policy's figure is not kept up. */
	khz = READ_ONCE(policy->governor) ? READ_ONCE(policy->cur) : 0;
	cpufreq_cpu_put(policy);
	return khz;
}

u32 frequency_busy_khz(const struct cpumask *cpus)
{
	u64 busy_ns = 0;
	wide_t sum = 0;
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		u64 own_ns = sheet_closed(cpu)->busy_ns;
		u32 khz = own_ns ? current_khz(cpu) : 0;

		if (own_ns && !khz)
			return 0;
		sum += (wide_t)own_ns * khz;
		busy_ns += own_ns;
	}
	return busy_ns ? wide_divide(sum, busy_ns) : 0;
}
