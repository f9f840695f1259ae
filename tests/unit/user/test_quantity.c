// SPDX-License-Identifier: GPL-2.0-or-later
#include "quantity.h"
#include "test.h"

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value = 0;

	assert_true(parse(text, &value));
	return value;
}

TEST(durations_take_units_in_either_case)
{
	assert_int_equal(parsed(parse_duration_ns, "2"), 2 * NS_PER_S);
	assert_int_equal(parsed(parse_duration_ns, ".5"), 500 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration_ns, "0.1s"), 100 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration_ns, "250 MS"), 250 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration_ns, "1m"), 60 * NS_PER_S);
	assert_int_equal(parsed(parse_duration_ns, "1.5h"), 5400 * NS_PER_S);
}

TEST(power_is_watts_unless_it_says_otherwise)
{
	assert_int_equal(parsed(parse_power_mw, "0"), 0);
	assert_int_equal(parsed(parse_power_mw, "35"), 35000);
	assert_int_equal(parsed(parse_power_mw, "35.007 w"), 35007);
	assert_int_equal(parsed(parse_power_mw, "3500mW"), 3500);
	assert_int_equal(parsed(parse_power_mw, "1kW"), 1000000);
}

TEST(energy_tells_milli_from_mega_and_percentages_need_no_sign)
{
	uint64_t value;

	assert_true(parse_energy_uj("2.5", &value) && value == 2500000);
	assert_true(parse_energy_uj("2 mJ", &value) && value == 2000);
	assert_true(parse_energy_uj("2MJ", &value) && value == 2000000000000);
	assert_true(parse_energy_uj("1Wh", &value) && value == 3600000000);
	assert_true(parse_energy_uj("2Mj", &value) && value == 2000000000000);
	assert_false(parse_energy_uj("1MWH", &value));
	assert_false(parse_energy_uj("1W", &value));
	assert_true(parse_percent_ppm("5", &value) && value == 50000);
	assert_true(parse_percent_ppm("2.5 %", &value) && value == 25000);
}

TEST(nonsense_is_refused)
{
	static const char *const texts[] = { "",     ".",     "-1", "nan", "inf",
					     "1e30", "1e999", "2x", "s",   "1,5" };
	uint64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		assert_false(parse_duration_ns(texts[i], &value));
		assert_false(parse_power_mw(texts[i], &value));
	}
}

TEST(figures_take_the_prefix_that_fits_after_rounding)
{
	assert_text(format_energy(0), "0 J");
	assert_text(format_energy(999), "999 uJ");
	assert_text(format_energy(1000), "1.00 mJ");
	assert_text(format_energy(99996), "100.0 mJ");
	assert_text(format_energy(999949), "999.9 mJ");
	assert_text(format_energy(999951), "1.00 J");
	assert_text(format_energy(UINT64_MAX), "18.45 TJ");
	assert_text(format_power(35500000), "35.50 W");
	assert_text(format_count(12), "12");
	assert_text(format_count(UINT64_MAX), "18.45 E");
}

TEST(long_durations_use_minutes_hours_and_days)
{
	assert_text(format_duration(0), "0 s");
	assert_text(format_duration(20 * NS_PER_MS), "20.00 ms");
	assert_text(format_duration(59 * NS_PER_S), "59.00 s");
	assert_text(format_duration(61 * NS_PER_S), "1m 01s");
	assert_text(format_duration(3660 * NS_PER_S), "1h 01m");
	assert_text(format_duration(90000 * NS_PER_S), "1d 01h");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_take_units_in_either_case),
		cmocka_unit_test(power_is_watts_unless_it_says_otherwise),
		cmocka_unit_test(energy_tells_milli_from_mega_and_percentages_need_no_sign),
		cmocka_unit_test(nonsense_is_refused),
		cmocka_unit_test(figures_take_the_prefix_that_fits_after_rounding),
		cmocka_unit_test(long_durations_use_minutes_hours_and_days),
	};

	return cmocka_run_group_tests_name("quantity", tests, NULL, NULL);
}
