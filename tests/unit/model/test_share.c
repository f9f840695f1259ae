// SPDX-License-Identifier: GPL-2.0-or-later
#include "test.h"

#include "share.h"
#include "wide.h"

TEST(division_agrees_with_the_compiler)
{
	for (int i = 0; i < 300000; i++) {
		wide_t dividend = (wide_t)random_magnitude(64) << 64 | random_magnitude(64);
		u64 divisor = i % 7 ? random_magnitude(64) : U64_MAX - random_magnitude(8);
		bool fits = divisor && dividend / divisor <= U64_MAX;

		assert_int_equal(gy_wide_divide(dividend, divisor),
				 fits ? (u64)(dividend / divisor) : U64_MAX);
	}
}

TEST(parts_add_up_and_each_is_within_one_of_its_due)
{
	for (int i = 0; i < 20000; i++) {
		u64 weights[20], total = 0, paid = 0, amount = random_magnitude(64);
		size_t count = 1 + random_bits() % ARRAY_SIZE(weights);
		struct share share;

		for (size_t j = 0; j < count; j++)
			total += weights[j] = random_magnitude(58);
		share = gy_share_begin(amount, total, random_bits());
		for (size_t j = 0; j < count && total; j++) {
			u64 part = share_take(&share, weights[j]);
			u64 due = (u64)((wide_t)amount * weights[j] / total);

			assert_in_range(part - due, 0, 1);
			paid += part;
		}
		assert_int_equal(paid, total ? amount : 0);
	}
}

TEST(a_fraction_of_a_microjoule_is_paid_over_time)
{
	u64 paid = 0;

	for (u64 window = 0; window < 1000; window++) {
		struct share share;

		share = gy_share_begin(4, 1000, window);
		paid += share_take(&share, 100);
	}
	assert_in_range(paid, 398, 402);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(division_agrees_with_the_compiler),
		cmocka_unit_test(parts_add_up_and_each_is_within_one_of_its_due),
		cmocka_unit_test(a_fraction_of_a_microjoule_is_paid_over_time),
	};

	return cmocka_run_group_tests_name("share", tests, NULL, NULL);
}
