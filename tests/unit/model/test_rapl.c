// SPDX-License-Identifier: GPL-2.0-or-later
#include "test.h"

#include <stdio.h>
#include <stdlib.h>

#include "energy_counter.h"
#include "rapl_units.h"

#define UNITS_2_TO_MINUS_14 0xa0e03
#define REAL_UNITS "../shared/data/rapl-units.csv"

static double joules(const struct rapl_cpu *cpu, u64 unit_register, enum geryon_domain domain)
{
	return ldexp((double)gy_rapl_energy_unit(cpu, unit_register, domain), -32) / 1e6;
}

static void assert_unit(unsigned int model, enum geryon_domain domain, double expected_j)
{
	const struct rapl_cpu cpu = { .intel = true, .family = 6, .model = model };

	assert_near(joules(&cpu, UNITS_2_TO_MINUS_14, domain), expected_j, 1e-9);
}

TEST(each_quirk_applies_to_its_models_and_domain_alone)
{
	static const u8 fixed_dram[] = { 0x3f, 0x4f, 0x55, 0x56, 0x57, 0x6a, 0x6c, 0x85 };
	static const u8 plain_dram[] = { 0x2d, 0x3e, 0x4d, 0x8f, 0x9e, 0xad, 0xaf, 0xcf };
	static const u8 inverted[] = { 0x37, 0x4a, 0x4c, 0x5a };
	const struct rapl_cpu amd = { .family = 6, .model = 0x55 };

	for (size_t i = 0; i < ARRAY_SIZE(fixed_dram); i++) {
		assert_unit(fixed_dram[i], GERYON_DOMAIN_DRAM, 0x1p-16);
		assert_unit(fixed_dram[i], GERYON_DOMAIN_PACKAGE, 0x1p-14);
	}
	for (size_t i = 0; i < ARRAY_SIZE(plain_dram); i++)
		assert_unit(plain_dram[i], GERYON_DOMAIN_DRAM, 0x1p-14);
	for (size_t i = 0; i < ARRAY_SIZE(inverted); i++)
		assert_unit(inverted[i], GERYON_DOMAIN_PACKAGE, 0x1p14 / 1e6);
	assert_unit(0x8f, GERYON_DOMAIN_PSYS, 1);
	assert_unit(0xcf, GERYON_DOMAIN_PSYS, 1);
	assert_unit(0xad, GERYON_DOMAIN_PSYS, 1);
	assert_unit(0xae, GERYON_DOMAIN_PSYS, 1);
	assert_unit(0xaf, GERYON_DOMAIN_PSYS, 0x1p-14);
	assert_unit(0xdd, GERYON_DOMAIN_PSYS, 0x1p-14);
	assert_unit(0x9e, GERYON_DOMAIN_PSYS, 0x1p-14);
	assert_near(joules(&amd, UNITS_2_TO_MINUS_14, GERYON_DOMAIN_DRAM), 0x1p-14, 1e-9);
	assert_true(
		gy_rapl_unit_is_uncertain(&(struct rapl_cpu){ true, 6, 0x56 }, GERYON_DOMAIN_DRAM));
	assert_false(
		gy_rapl_unit_is_uncertain(&(struct rapl_cpu){ true, 6, 0x55 }, GERYON_DOMAIN_DRAM));
}

TEST(models_with_tpmi_are_left_to_the_kernel)
{
	assert_true(gy_rapl_cpu_is_known(&(struct rapl_cpu){ true, 6, 0xcf }));
	assert_true(gy_rapl_cpu_is_known(&(struct rapl_cpu){ true, 6, 0x56 }));
	assert_false(gy_rapl_cpu_is_known(&(struct rapl_cpu){ true, 6, 0xad }));
	assert_false(gy_rapl_cpu_is_known(&(struct rapl_cpu){ true, 6, 0xae }));
}

static double next_number(char **row)
{
	return strtod(strsep(row, ","), NULL);
}

TEST(real_registers_decode_as_turbostat_decodes_them)
{
	FILE *file = fopen(REAL_UNITS, "r");
	int machines = 0;
	char line[256];

	if (!file)
		skip();
	assert_non_null(fgets(line, sizeof(line), file));
	for (char *row; (row = fgets(line, sizeof(line), file)); machines++) {
		struct rapl_cpu cpu = { .intel = !strcmp(strsep(&row, ","), "GenuineIntel") };
		u64 units, power_info;

		cpu.family = (unsigned int)next_number(&row);
		cpu.model = (unsigned int)next_number(&row);
		units = (u64)next_number(&row);
		next_number(&row);
		/* Turbostat prints six decimals. */
		assert_near(joules(&cpu, units, GERYON_DOMAIN_PACKAGE), next_number(&row), 0.02);
		next_number(&row);
		power_info = strtoull(strsep(&row, ","), NULL, 16);
		assert_int_equal(gy_rapl_tdp_mw(&cpu, units, power_info), 1000 * next_number(&row));
	}
	assert_int_equal(fclose(file), 0);
	assert_int_equal(machines, 8);
}

static struct energy_counter started_at(u32 count)
{
	struct energy_counter energy_counter = { .unit = (1000000ULL << 32) >> 14,
						 .limit_w = 2000 };
	u64 energy_uj = 0;

	assert_true(gy_energy_counter_advance(&energy_counter, count, 0, &energy_uj));
	assert_int_equal(energy_uj, 0);
	return energy_counter;
}

TEST(no_fraction_is_lost_over_many_wraps)
{
	struct energy_counter energy_counter = started_at(U32_MAX - 5);
	u64 counts = 0, energy_uj = 0;

	for (u64 second = 1; counts < 3ULL << 32; second++) {
		counts += 1 + random_bits() % (1000 << 14);
		assert_true(gy_energy_counter_advance(&energy_counter, U32_MAX - 5 + counts,
						      second * NSEC_PER_SEC, &energy_uj));
	}
	assert_int_equal(energy_uj, counts * 1000000 >> 14);
}

TEST(a_reset_is_not_taken_for_a_wrap)
{
	struct energy_counter energy_counter = started_at(1 << 30);
	u64 energy_uj = 0;

	assert_false(gy_energy_counter_advance(&energy_counter, 0, MS(20), &energy_uj));
	assert_true(gy_energy_counter_advance(&energy_counter, 1 << 14, MS(40), &energy_uj));
	assert_int_equal(energy_uj, 1000000);
}

TEST(a_stuck_register_is_noticed_and_its_catching_up_is_not_billed)
{
	struct energy_counter energy_counter = started_at(100);
	u64 energy_uj = 0;

	assert_true(gy_energy_counter_advance(&energy_counter, 100, MS(4000), &energy_uj));
	assert_false(energy_counter_is_stuck(&energy_counter));
	assert_true(gy_energy_counter_advance(&energy_counter, 100, MS(6000), &energy_uj));
	assert_true(energy_counter_is_stuck(&energy_counter));
	assert_false(gy_energy_counter_advance(&energy_counter, 100000, MS(7000), &energy_uj));
	assert_false(energy_counter_is_stuck(&energy_counter));
	assert_int_equal(energy_uj, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_quirk_applies_to_its_models_and_domain_alone),
		cmocka_unit_test(models_with_tpmi_are_left_to_the_kernel),
		cmocka_unit_test(real_registers_decode_as_turbostat_decodes_them),
		cmocka_unit_test(no_fraction_is_lost_over_many_wraps),
		cmocka_unit_test(a_reset_is_not_taken_for_a_wrap),
		cmocka_unit_test(a_stuck_register_is_noticed_and_its_catching_up_is_not_billed),
	};

	return cmocka_run_group_tests_name("rapl", tests, NULL, NULL);
}
