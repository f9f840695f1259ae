// SPDX-License-Identifier: GPL-2.0-or-later
/* Books that no working module gives, and so no guest can show. */
#include "selftest/selftest.h"
#include "test.h"

#define BOOKS(...) ((struct geryon_book *[]){ &(struct geryon_book){ __VA_ARGS__ }, NULL })

static char *describe(struct findings *findings, const struct finding *finding)
{
	char *text = g_strconcat(finding->verdict == VERDICT_FAIL ? "FAIL " : "",
				 finding->detail->str, NULL);

	findings_clear(findings);
	return text;
}

static char *judge_balance(uint64_t total_uj, uint64_t static_uj, uint64_t tasks_uj)
{
	struct findings findings;
	struct finding *finding;

	findings_init(&findings);
	finding = finding_add(&findings, NULL);
	books_judge_balance(
		finding, BOOKS(.total_uj = 30, .static_uj = 10, .tasks_uj = 20),
		BOOKS(.total_uj = total_uj, .static_uj = static_uj, .tasks_uj = tasks_uj));
	return describe(&findings, finding);
}

static char *judge_users(uint64_t users_uj)
{
	struct findings findings;
	struct finding *finding;

	findings_init(&findings);
	finding = finding_add(&findings, NULL);
	books_judge_users(finding, BOOKS(.tasks_uj = 20), users_uj, BOOKS(.tasks_uj = 25));
	return describe(&findings, finding);
}

TEST(a_book_may_not_be_a_microjoule_out_or_shrink)
{
	assert_text(judge_balance(40, 15, 25), "every book adds up exactly, and only grew");
	assert_text(judge_balance(41, 15, 25), "FAIL package 0 does not add up");
	assert_text(judge_balance(40, 21, 19), "FAIL package 0 has a figure that fell");
}

TEST(the_users_lie_between_two_readings_of_the_books)
{
	assert_text(judge_users(20), "the totals by user add up to the books' tasks");
	assert_text(judge_users(25), "the totals by user add up to the books' tasks");
	assert_text(judge_users(19), "FAIL the totals by user are 1 uJ below the books' tasks");
	assert_text(judge_users(26), "FAIL the totals by user are 1 uJ above the books' tasks");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_book_may_not_be_a_microjoule_out_or_shrink),
		cmocka_unit_test(the_users_lie_between_two_readings_of_the_books),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
