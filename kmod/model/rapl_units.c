// SPDX-License-Identifier: GPL-2.0
/*
 * What one count of a RAPL register is worth. The unit register says 2^-n J,
 * and some Intel models mean something else. Model numbers are spelt out because
 * the kernel's names for them change between versions.
 */
#include "rapl_units.h"

#define ONE_JOULE (1000000ULL << 32)
#define FIXED_DRAM_EXPONENT 16
#define TDP_MASK 0x7fff

enum quirk {
	FIXED_DRAM = 1 << 0, /* 2^-16 J, whatever the register says */
	UNCERTAIN_DRAM = 1 << 1,
	JOULE_PSYS = 1 << 2,
	INVERTED = 1 << 3, /* 2^n microjoules and 2^n milliwatts */
	HAS_TPMI = 1 << 4, /* which the kernel reads instead, and trusts more */
};

static const u8 family_6_quirks[256] = {
	[0x37] = INVERTED, /* Silvermont */
	[0x4a] = INVERTED,
	[0x4c] = INVERTED, /* Airmont */
	[0x5a] = INVERTED,
	[0x3f] = FIXED_DRAM, /* Haswell-X */
	[0x4f] = FIXED_DRAM, /* Broadwell-X */
	[0x56] = FIXED_DRAM | UNCERTAIN_DRAM, /* Broadwell-D: perf and powercap disagree */
	[0x55] = FIXED_DRAM, /* Skylake-X, Cascade Lake, Cooper Lake */
	[0x6a] = FIXED_DRAM, /* Ice Lake-X */
	[0x6c] = FIXED_DRAM, /* Ice Lake-D */
	[0x57] = FIXED_DRAM, /* Xeon Phi */
	[0x85] = FIXED_DRAM,
	[0x8f] = JOULE_PSYS, /* Sapphire Rapids */
	[0xcf] = JOULE_PSYS, /* Emerald Rapids */
	[0xad] = HAS_TPMI | UNCERTAIN_DRAM | JOULE_PSYS, /* Granite Rapids */
	[0xae] = HAS_TPMI | UNCERTAIN_DRAM | JOULE_PSYS,
	[0xdd] = HAS_TPMI | UNCERTAIN_DRAM, /* Clearwater Forest */
};

/* The models whose unit register means what it says. */
static const u8 family_6_plain[] = {
	0x2a, 0x2d, 0x3a, 0x3c, 0x3d, 0x3e, 0x45, 0x46, 0x47, 0x4d, 0x4e, 0x5c, 0x5e, 0x5f,
	0x66, 0x7a, 0x7d, 0x7e, 0x86, 0x8a, 0x8c, 0x8d, 0x8e, 0x96, 0x97, 0x9a, 0x9c, 0x9d,
	0x9e, 0xa5, 0xa6, 0xa7, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbe, 0xbf, 0xc5, 0xc6,
};

bool gy_rapl_cpu_is_known(const struct rapl_cpu *cpu)
{
	u8 quirks;

	if (!cpu->intel)
		return cpu->family >= 0x17 && cpu->family <= 0x1a;
	if (cpu->family != 6 || cpu->model >= ARRAY_SIZE(family_6_quirks))
		return false;
	quirks = family_6_quirks[cpu->model];
	return (quirks && !(quirks & HAS_TPMI)) ||
	       memchr(family_6_plain, (int)cpu->model, sizeof(family_6_plain));
}

static bool has_quirk(const struct rapl_cpu *cpu, enum quirk quirk)
{
	return cpu->intel && cpu->family == 6 && cpu->model < ARRAY_SIZE(family_6_quirks) &&
	       (family_6_quirks[cpu->model] & quirk);
}

u64 gy_rapl_energy_unit(const struct rapl_cpu *cpu, u64 unit_register, enum geryon_domain domain)
{
	unsigned int exponent = (unit_register >> 8) & 0x1f;

	if (domain == GERYON_DOMAIN_DRAM && has_quirk(cpu, FIXED_DRAM))
		return ONE_JOULE >> FIXED_DRAM_EXPONENT;
	if (domain == GERYON_DOMAIN_PSYS && has_quirk(cpu, JOULE_PSYS))
		return ONE_JOULE;
	if (has_quirk(cpu, INVERTED))
		return 1ULL << (32 + exponent);
	return ONE_JOULE >> exponent;
}

bool gy_rapl_unit_is_uncertain(const struct rapl_cpu *cpu, enum geryon_domain domain)
{
	return domain == GERYON_DOMAIN_DRAM && has_quirk(cpu, UNCERTAIN_DRAM);
}

u32 gy_rapl_tdp_mw(const struct rapl_cpu *cpu, u64 unit_register, u64 power_info_register)
{
	unsigned int exponent = unit_register & 0xf;
	u32 counts = power_info_register & TDP_MASK;

	return has_quirk(cpu, INVERTED) ? counts << exponent : (counts * 1000) >> exponent;
}
