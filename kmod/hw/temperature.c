// SPDX-License-Identifier: GPL-2.0
/*
 * Intel gives a package's temperature in whole degrees below TjMax, as coretemp reads it.
 * AMD's is behind a PCI window whose lock sleeps, so there it stays unknown.
 */
#include <linux/bitfield.h>
#include <linux/cache.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "hw/temperature.h"

#define TARGET_TJMAX GENMASK_ULL(23, 16)
#define STATUS_BELOW_TJMAX GENMASK_ULL(23, 16)
#define STATUS_VALID BIT_ULL(31)
#define MC_PER_DEGREE 1000

static bool offered __read_mostly;

/* TjMax is read each time, since a change of performance profile can move it. */
static bool read_registers(u64 *target, u64 *status)
{
	return !rdmsrq_safe(MSR_IA32_TEMPERATURE_TARGET, target) && *target & TARGET_TJMAX &&
	       !rdmsrq_safe(MSR_IA32_PACKAGE_THERM_STATUS, status);
}

s32 gy_temperature_read_mc(void)
{
	u64 target, status;

	if (!offered || !read_registers(&target, &status) || !(status & STATUS_VALID))
		return TEMPERATURE_UNKNOWN;
	return ((s32)FIELD_GET(TARGET_TJMAX, target) - (s32)FIELD_GET(STATUS_BELOW_TJMAX, status)) *
	       MC_PER_DEGREE;
}

/* Tried once, so that no window pays for a fault or a hypervisor's trap. */
void gy_temperature_probe(void)
{
	u64 target, status;

	offered = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && read_registers(&target, &status);
}
