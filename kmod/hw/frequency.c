// SPDX-License-Identifier: GPL-2.0
/* Frequency for machines that have no cycle counter. */
#include <linux/cpufreq.h>

#include "hw/frequency.h"

u32 gy_frequency_top_khz(void)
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

u32 gy_frequency_now_khz(unsigned int cpu)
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
