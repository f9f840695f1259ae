// SPDX-License-Identifier: GPL-2.0
/*
 * RAPL, APERF, MPERF and temperature. A paravirtualised kernel reads every register
 * through two helpers; a kprobe on each diverts the addresses that are simulated.
 */
#include <linux/kprobes.h>
#include <linux/math64.h>
#include <asm/msr.h>
#include <asm/paravirt.h>

#include "silicon.h"

#define MSR_AMD_CORE_ENERGY 0xc001029a
#define PJ_PER_J 1000000000000ULL
#define POWER_UNIT_SHIFT 3
#define TIME_UNIT_SHIFT 10
#define TJMAX_C 100
#define JUMP_BACK_COUNTS BIT(28)

/* Besides the energy registers */
enum {
	UNITS = SILICON_NR_REGISTERS,
	POWER_INFO,
	APERF,
	MPERF,
	TEMPERATURE_TARGET,
	THERMAL_STATUS
};

enum vendor {
	INTEL = 1,
	AMD = 2
};

static const struct address {
	u32 msr;
	unsigned int vendors;
	int content;
} addresses[] = {
	{ MSR_RAPL_POWER_UNIT, INTEL, UNITS },
	{ MSR_PKG_POWER_INFO, INTEL, POWER_INFO },
	{ MSR_PKG_ENERGY_STATUS, INTEL, PHYSICS_PACKAGE },
	{ MSR_PP0_ENERGY_STATUS, INTEL, PHYSICS_CORES },
	{ MSR_PP1_ENERGY_STATUS, INTEL, PHYSICS_GPU },
	{ MSR_DRAM_ENERGY_STATUS, INTEL, PHYSICS_DRAM },
	{ MSR_PLATFORM_ENERGY_STATUS, INTEL, SILICON_PSYS },
	{ MSR_AMD_RAPL_POWER_UNIT, AMD, UNITS },
	{ MSR_AMD_PKG_ENERGY_STATUS, AMD, PHYSICS_PACKAGE },
	{ MSR_AMD_CORE_ENERGY, AMD, PHYSICS_CORES },
	{ MSR_IA32_APERF, INTEL | AMD, APERF },
	{ MSR_IA32_MPERF, INTEL | AMD, MPERF },
	{ MSR_IA32_TEMPERATURE_TARGET, INTEL, TEMPERATURE_TARGET },
	{ MSR_IA32_PACKAGE_THERM_STATUS, INTEL, THERMAL_STATUS },
};

static enum vendor vendor;

static const struct address *find_address(u32 msr)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(addresses); i++)
		if (addresses[i].msr == msr)
			return &addresses[i];
	return NULL;
}

int registers_unit_shift(int domain)
{
	if (domain == PHYSICS_DRAM && knobs.dram_unit_shift >= 0)
		return knobs.dram_unit_shift;
	if (domain == SILICON_PSYS && knobs.psys_unit_shift >= 0)
		return knobs.psys_unit_shift;
	return knobs.unit_shift;
}

static bool is_per_core(int domain)
{
	return vendor == AMD && domain == PHYSICS_CORES;
}

/* However long a pause lasts, a reader must not take the register for stuck. */
static bool creeps(struct silicon_register *reg, const struct physics_package *physics)
{
	if (!physics->settings.paused || physics->now_ns - reg->crept_ns < NSEC_PER_SEC)
		return false;
	reg->crept_ns = physics->now_ns;
	return true;
}

static u32 move_register(struct silicon_register *reg, int domain, u64 energy_pj, bool creep)
{
	u64 count = mul_u64_u64_div_u64(energy_pj, BIT_ULL(registers_unit_shift(domain)), PJ_PER_J);

	/* psys is summed before the lock is taken, so a later reader may have come first. */
	count = max(count, reg->counted);
	if (!(READ_ONCE(knobs.stuck) & BIT(domain)))
		reg->value += count - reg->counted + creep;
	reg->counted = count;
	return reg->value;
}

u32 registers_read_energy(int domain)
{
	struct silicon_cpu *cpu = raw_cpu_ptr(&silicon_cpus);
	struct silicon_package *package = cpu->package;
	struct silicon_register *reg = &package->registers[domain];
	u64 energy_pj = domain == SILICON_PSYS ? machine_psys_pj() : 0;
	unsigned long flags = package_lock_and_advance(package);
	u32 value;

	if (is_per_core(domain)) {
		reg = &cpu->core_register;
		energy_pj = cpu->thread->shown_core_pj;
		if (cpu->thread->sibling)
			energy_pj += cpu->thread->sibling->shown_core_pj;
	} else if (domain != SILICON_PSYS) {
		energy_pj = package->physics.shown_pj[domain];
	}
	value = move_register(reg, domain, energy_pj, creeps(reg, &package->physics));
	package_unlock(package, flags);

	if (READ_ONCE(knobs.zero) & BIT(domain))
		return 0;
	return domain == SILICON_PSYS && package->id != knobs.psys_package ? 0 : value;
}

static bool faults(const struct address *address)
{
	unsigned int readable = READ_ONCE(knobs.domains) & ~READ_ONCE(knobs.faulting);

	if (!(address->vendors & vendor))
		return true;
	if (address->content == UNITS || address->content == POWER_INFO)
		return !READ_ONCE(knobs.domains);
	return address->content < SILICON_NR_REGISTERS && !(readable & BIT(address->content));
}

/* Each package is a degree warmer than the one before. */
static u64 thermal_status(void)
{
	int degrees = READ_ONCE(knobs.temperature_c);
	u8 below_tjmax = TJMAX_C - degrees - raw_cpu_ptr(&silicon_cpus)->package->id;

	return degrees ? BIT(31) | below_tjmax << 16 : 0;
}

static u64 simulated_read_safe(unsigned int msr, int *error)
{
	const struct address *address = find_address(msr);

	*error = faults(address) ? -EIO : 0;
	if (*error)
		return 0;

	switch (address->content) {
	case UNITS:
		return TIME_UNIT_SHIFT << 16 | knobs.unit_shift << 8 | POWER_UNIT_SHIFT;
	case POWER_INFO:
		return (knobs.tdp_mw << POWER_UNIT_SHIFT) / 1000;
	case APERF:
		return machine_read_event(PHYSICS_CYCLES);
	case MPERF:
		return machine_read_event(PHYSICS_REF_CYCLES);
	case TEMPERATURE_TARGET:
		return TJMAX_C << 16;
	case THERMAL_STATUS:
		return thermal_status();
	default:
		return registers_read_energy(address->content);
	}
}

static u64 simulated_read(unsigned int msr)
{
	int error;
	u64 value = simulated_read_safe(msr, &error);

	WARN_ONCE(error, "unchecked MSR access error: RDMSR from 0x%x\n", msr);
	return value;
}

static int divert(struct pt_regs *regs, void *replacement)
{
	if (!find_address(regs->di))
		return 0;
	instruction_pointer_set(regs, (unsigned long)replacement);
	return 1;
}

/* The helper swapped its result and its error when it was renamed. */
#ifdef rdmsrq
static int swapped_read_safe(unsigned int msr, u64 *value)
{
	int error;

	*value = simulated_read_safe(msr, &error);
	return error;
}
#define simulated_read_safe swapped_read_safe
#endif

static int divert_read_safe(struct kprobe *probe, struct pt_regs *regs)
{
	return divert(regs, simulated_read_safe);
}

static int divert_read(struct kprobe *probe, struct pt_regs *regs)
{
	return divert(regs, simulated_read);
}

/* A probe with no post-handler is optimised into a jump, which ignores the new address. */
static void stay_unoptimised(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static struct kprobe read_safe_probe = {
	.pre_handler = divert_read_safe,
	.post_handler = stay_unoptimised,
};

static struct kprobe read_probe = {
	.pre_handler = divert_read,
	.post_handler = stay_unoptimised,
};

static struct kprobe *kprobes[] = { &read_safe_probe, &read_probe };

void registers_jump_back(unsigned int mask)
{
	for (unsigned int i = 0; i < nr_packages; i++) {
		unsigned long flags = package_lock_and_advance(&packages[i]);
		int number;

		for (int domain = 0; domain < SILICON_NR_REGISTERS; domain++)
			if (mask & BIT(domain))
				packages[i].registers[domain].value -= JUMP_BACK_COUNTS;
		if (mask & BIT(PHYSICS_CORES))
			for_each_cpu(number, &packages[i].cpus)
				per_cpu(silicon_cpus, number).core_register.value -=
					JUMP_BACK_COUNTS;
		package_unlock(&packages[i], flags);
	}
}

void registers_reset(void)
{
	for (unsigned int i = 0; i < nr_packages; i++) {
		unsigned long flags = package_lock_and_advance(&packages[i]);

		for (int domain = 0; domain < SILICON_NR_REGISTERS; domain++)
			packages[i].registers[domain].value = 1;
		package_unlock(&packages[i], flags);
	}
}

/* No two packages start alike, or they would look like one. */
static u32 first_value(unsigned int package_index, int domain)
{
	u32 to_wrap = (u64)knobs.wrap_after_j * (package_index + 1) << registers_unit_shift(domain);

	return (knobs.far_from_wrap & BIT(domain) ? BIT(31) : 0) - to_wrap;
}

int registers_init(void)
{
	int number;

	if (knobs.unit_shift < 0 ||
	    max3(knobs.unit_shift, knobs.dram_unit_shift, knobs.psys_unit_shift) > 31)
		return -EINVAL;

	vendor = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL ? INTEL : AMD;
	for (unsigned int i = 0; i < nr_packages; i++)
		for (int domain = 0; domain < SILICON_NR_REGISTERS; domain++)
			packages[i].registers[domain].value = first_value(i, domain);
	for_each_possible_cpu(number)
		per_cpu(silicon_cpus, number).core_register.value = first_value(0, PHYSICS_CORES);

	read_safe_probe.addr = (kprobe_opcode_t *)pv_ops.cpu.read_msr_safe;
	read_probe.addr = (kprobe_opcode_t *)pv_ops.cpu.read_msr;
	return register_kprobes(kprobes, ARRAY_SIZE(kprobes));
}

void registers_exit(void)
{
	unregister_kprobes(kprobes, ARRAY_SIZE(kprobes));
}
