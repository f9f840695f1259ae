// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "share/share.h"
#include "test.h"

TEST(a_total_keeps_at_most_seven_bits_and_its_mean)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (int i = 0; i < 1000; i++) {
		uint64_t energy_uj =
			(uint64_t)g_rand_int(rand) << 20 >> g_rand_int_range(rand, 0, 50);
		uint64_t step_uj = step_for_uj(energy_uj), rest_uj = energy_uj % step_uj;
		uint64_t below_uj = energy_uj - rest_uj;

		assert_true(step_uj >= LEAST_STEP_UJ && energy_uj / step_uj < 128);
		assert_true(step_uj == LEAST_STEP_UJ || energy_uj / step_uj >= 64);
		/* So rest_uj of the step_uj lots round up. */
		assert_int_equal(coarsen_uj(energy_uj, step_uj - rest_uj - 1), below_uj);
		assert_int_equal(coarsen_uj(energy_uj, step_uj - rest_uj),
				 rest_uj ? below_uj + step_uj : below_uj);
	}
}

TEST(turns_are_a_users_and_outlast_the_connection)
{
	const char *refusal;
	struct allowance *first = allowance_enter(1, 256, 0, &refusal);
	struct allowance *stranger = allowance_enter(2, 256, 0, &refusal);

	assert_int_equal(allowance_book(first, TURN_FOR_TOTAL, 0), 0);
	assert_int_equal(allowance_book(first, TURN_FOR_TOTAL, 0), TURN_US);
	assert_int_equal(allowance_book(stranger, TURN_FOR_TOTAL, 0), 0);
	allowance_leave(first);
	allowance_leave(stranger);

	first = allowance_enter(1, 256, 5, &refusal);
	assert_int_equal(allowance_book(first, TURN_FOR_TOTAL, 5), 2 * TURN_US);
	allowance_leave(first);
}

TEST(no_user_takes_more_than_a_quarter_of_the_places)
{
	struct allowance *taken[8];
	const char *refusal;

	for (uid_t i = 0; i < G_N_ELEMENTS(taken); i++)
		assert_non_null(taken[i] = allowance_enter(10 + i / 2, 8, 0, &refusal));
	assert_null(allowance_enter(10, 8, 0, &refusal));
	assert_non_null(strstr(refusal, "you have too many"));
	assert_null(allowance_enter(99, 8, 0, &refusal));
	assert_non_null(strstr(refusal, "on this machine"));
	for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
		allowance_leave(taken[i]);
	allowance_leave(allowance_enter(99, 8, 0, &refusal));
}

TEST(subordinate_ids_are_their_owners)
{
	struct owners *owners = owners_parse("#7:1:9\nnonsense\nroot:100000:65536\r\n"
					     "8:200000:10\n9:x:1\nno such user:4294967290:100");

	assert_int_equal(owners_find(owners, 5), 5);
	assert_int_equal(owners_find(owners, 165535), 0);
	assert_int_equal(owners_find(owners, 165536), 165536);
	assert_int_equal(owners_find(owners, 200000), 8);
	assert_int_equal(owners_find(owners, 4294967294), 4294967290);
	owners_free(owners);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_total_keeps_at_most_seven_bits_and_its_mean),
		cmocka_unit_test(turns_are_a_users_and_outlast_the_connection),
		cmocka_unit_test(no_user_takes_more_than_a_quarter_of_the_places),
		cmocka_unit_test(subordinate_ids_are_their_owners),
	};

	return cmocka_run_group_tests_name("share", tests, NULL, NULL);
}
