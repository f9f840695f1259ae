// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <string.h>

#include "driver.h"
#include "test.h"

#define TIMEOUT_MS 3000
#define GAP (-1)

static struct meter_ledger ledger;
static struct meter_take take;

static int set_up(void **state G_GNUC_UNUSED)
{
	ledger_init(&ledger, 0, TIMEOUT_MS * 1000LL);
	return 0;
}

static void watts(int64_t at_ms, double power_w)
{
	ledger_add(&ledger, at_ms * 1000, &(struct meter_reading){ false, power_w * 1e6, 0 });
}

static void joules(int64_t at_ms, double energy_j, double range_j)
{
	ledger_add(&ledger, at_ms * 1000,
		   &(struct meter_reading){ true, energy_j * 1e6, range_j * 1e6 });
}

/* In millijoules, or GAP. */
static int64_t take_at(int64_t at_ms)
{
	ledger_hold(&ledger, at_ms * 1000);
	ledger_take(&ledger, &take);
	return take.energy_uj == GERYON_UNKNOWN ? GAP : llround((double)take.energy_uj / 1000);
}

TEST(power_runs_straight_between_readings_and_level_after_the_last)
{
	watts(0, 10);
	watts(1000, 30);
	assert_int_equal(take_at(1500), 20000 + 15000);
	assert_int_equal(take.readings, 2);
	watts(2000, 50);
	assert_int_equal(take_at(2000), 22500);
}

TEST(what_was_advanced_on_a_counter_is_made_good)
{
	joules(0, 100, 0);
	joules(1000, 110, 0);
	assert_int_equal(take_at(1900), 19000);
	joules(2000, 111, 0);
	assert_int_equal(take_at(2000), 0);
	joules(3000, 131, 0);
	assert_int_equal(take_at(3000), 31000 - 19000);
}

TEST(a_counter_adds_up_however_it_is_taken)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	double counter_j = 0;
	uint64_t sum_uj = 0;
	int64_t now_ms = 10;

	joules(0, 0, 0);
	joules(now_ms, ++counter_j, 0);
	for (int i = 0; i < 10000; i++) {
		now_ms += g_rand_int_range(random, 1, 100);
		if (g_rand_boolean(random)) {
			joules(now_ms, counter_j += g_rand_int_range(random, 1, 50), 0);
		} else {
			assert_int_not_equal(take_at(now_ms), GAP);
			sum_uj += take.energy_uj;
		}
	}
	joules(now_ms + 1000, counter_j += 1e6, 0);
	take_at(now_ms + 1000);
	assert_in_range(sum_uj + take.energy_uj, counter_j * 1e6 - 1, counter_j * 1e6 + 1);
}

TEST(a_failure_is_a_gap_from_one_good_reading_to_the_next)
{
	watts(0, 10);
	watts(1000, 10);
	ledger_fail(&ledger, 2000000, "it broke\033[2J");
	watts(3000, 10);
	assert_int_equal(take_at(3500), GAP);
	assert_int_equal(take.gap_ns, 2000000000);
	assert_int_equal(take.covered_uj, 15000000);
	assert_string_equal(take.problem, "it broke\\x1b[2J");
	assert_int_equal(take_at(4000), 5000);
	assert_string_equal(take.problem, "");
}

TEST(silence_is_bridged_up_to_the_timeout_and_no_further)
{
	watts(0, 10);
	assert_int_equal(take_at(TIMEOUT_MS), 10 * TIMEOUT_MS);
	assert_int_equal(take_at(TIMEOUT_MS + 1), GAP);
	watts(9000, 10);
	assert_int_equal(take_at(9000), GAP);
	watts(9000 + TIMEOUT_MS + 1, 10);
	assert_int_equal(take_at(9000 + TIMEOUT_MS + 1), GAP);
	assert_int_equal(take.covered_uj, 0);
}

TEST(a_counter_that_stands_still_is_a_gap_and_its_backlog_no_spike)
{
	joules(0, 0, 0);
	for (int at_ms = 1000; at_ms <= 5000; at_ms += 1000)
		joules(at_ms, 10, 0);
	assert_int_equal(take_at(5000), GAP);
	assert_int_equal(take.readings, 2);
	assert_non_null(strstr(take.problem, "stood still"));
	joules(6000, 60, 0);
	assert_int_equal(take_at(6000), GAP);
	joules(7000, 70, 0);
	assert_int_equal(take_at(7000), 10000);
}

TEST(a_wrap_is_counted_and_a_restart_is_not)
{
	joules(0, 985, 1000);
	joules(1000, 995, 1000);
	joules(2000, 5, 1000);
	assert_int_equal(take_at(2000), 20000);
	joules(3000, 1, 1000);
	assert_int_equal(take_at(3000), GAP);
	assert_non_null(strstr(take.problem, "restarted"));
	joules(4000, 11, 0);
	assert_int_equal(take_at(4000), 10000);
	joules(5000, 10, 0);
	assert_int_equal(take_at(5000), GAP);
}

TEST(nonsense_is_a_gap)
{
	static const double readings_w[] = { -1, NAN, INFINITY, 1e8 };

	for (int64_t i = 0; i < (int64_t)G_N_ELEMENTS(readings_w); i++) {
		watts(100 * i, 10);
		take_at(100 * i);
		watts(100 * i + 50, readings_w[i]);
		assert_int_equal(take_at(100 * i + 50), GAP);
	}
}

TEST(a_line_may_be_written_in_many_ways)
{
	static const char *const lines[] = {
		"12.5",
		" +12.5 W\r",
		"12,5",
		"12500mW",
		"0,0125 KW",
		"1.25e1 watts",
		"\"12.5\"",
		"\357\273\27712.5",
		"power=12.5",
		"    Instantaneous power reading:      12.5 Watts",
		"SNMPv2-SMI::enterprises.318.1.1.12.1.16.0 = STRING: \"12.5\"",
	};
	struct meter_reading reading;

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		assert_null(meter_parse_line(lines[i], NULL, &reading));
		assert_true(!reading.is_energy && fabs(reading.value - 12.5e6) < 1);
	}
	assert_null(meter_parse_line("2", "kWh", &reading));
	assert_true(reading.is_energy && reading.value == 7.2e12);
}

TEST(a_doubtful_line_is_refused)
{
	static const char *const lines[] = {
		"",
		"n/a",
		"nan",
		"inf",
		"0x10",
		"1,250",
		"1,250.5",
		"12 13",
		"230 V",
		"1 MW",
		"12:30:05",
		"power=100 volts=230",
		"iso.3.6.1 = No Such Object available on this agent at this OID",
	};
	struct meter_reading reading;

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		g_autofree char *problem = meter_parse_line(lines[i], NULL, &reading);

		if (!problem)
			fail_msg("'%s' passed for %g", lines[i], reading.value);
	}
}

#define WITH_LEDGER(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		WITH_LEDGER(power_runs_straight_between_readings_and_level_after_the_last),
		WITH_LEDGER(what_was_advanced_on_a_counter_is_made_good),
		WITH_LEDGER(a_counter_adds_up_however_it_is_taken),
		WITH_LEDGER(a_failure_is_a_gap_from_one_good_reading_to_the_next),
		WITH_LEDGER(silence_is_bridged_up_to_the_timeout_and_no_further),
		WITH_LEDGER(a_counter_that_stands_still_is_a_gap_and_its_backlog_no_spike),
		WITH_LEDGER(a_wrap_is_counted_and_a_restart_is_not),
		WITH_LEDGER(nonsense_is_a_gap),
		cmocka_unit_test(a_line_may_be_written_in_many_ways),
		cmocka_unit_test(a_doubtful_line_is_refused),
	};

	return cmocka_run_group_tests_name("meter", tests, NULL, NULL);
}
