// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/calibrate/calibrate.h"
#include "quantity.h"
#include "test.h"

/* Two dies of package 0, and package 1. */
static struct geryon_book first, second, other;
static struct geryon_book *books[] = { &first, &second, &other, NULL };

static struct idle_meter *start(void)
{
	first = (struct geryon_book){ .idle_ns = 9 * NS_PER_S, .idle_uj = 123456789 };
	second = (struct geryon_book){ .die = 1 };
	other = (struct geryon_book){ .package = 1 };
	return idle_meter_new(books);
}

static void pass_second(struct geryon_book *book, uint64_t idle_ms, uint64_t power_mw)
{
	book->settled_ns += NS_PER_S;
	book->idle_ns += idle_ms * NS_PER_MS;
	book->idle_uj += idle_ms * power_mw;
}

TEST(dies_powers_add_however_long_each_was_idle)
{
	struct idle_meter *meter = start();
	g_autoptr(GArray) levels = NULL;
	struct idle_level *level;

	for (int i = 0; i < 4; i++) {
		pass_second(&first, 1000, i % 2 ? 19000 : 21000);
		pass_second(&second, 600, 10000);
		pass_second(&other, 0, 0);
		idle_meter_add(meter, books);
	}
	levels = idle_meter_levels(meter);
	level = &g_array_index(levels, struct idle_level, 0);

	assert_int_equal(levels->len, 2);
	assert_int_equal(level[0].static_mw, 30000);
	assert_int_equal(level[0].error_mw, 577); /* 1 W / sqrt(3) */
	assert_int_equal(level[0].idle_ns, 2400 * NS_PER_MS);
	assert_int_equal(level[0].elapsed_ns, 4 * NS_PER_S);
	assert_int_equal(level[1].static_mw, GERYON_UNKNOWN);
	idle_meter_free(meter);
}

TEST(a_counter_that_fails_or_starts_again_gives_no_level)
{
	struct idle_meter *meter = start();
	g_autoptr(GArray) levels = NULL;

	first.idle_ns = 0;
	other.state = GERYON_DOMAIN_STATE_STUCK;
	idle_meter_add(meter, books);
	other.state = GERYON_DOMAIN_STATE_LIVE;
	idle_meter_add(meter, books);
	levels = idle_meter_levels(meter);

	assert_int_equal(levels->len, 0);
	idle_meter_free(meter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dies_powers_add_however_long_each_was_idle),
		cmocka_unit_test(a_counter_that_fails_or_starts_again_gives_no_level),
	};

	return cmocka_run_group_tests_name("idle_meter", tests, NULL, NULL);
}
