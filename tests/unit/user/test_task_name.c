// SPDX-License-Identifier: GPL-2.0-or-later
#include "names.h"
#include "test.h"

#define CUT "prometheus-node"

static bool matches(const char *pattern, const char *name, const char *whole)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);

	return task_name_matches(regex, name, whole);
}

TEST(a_whole_name_finds_the_one_that_was_cut_from_it)
{
	assert_true(matches("prometheus-node-exporter", CUT, NULL));
	assert_true(matches("^prometheus\\-node\\-exporter$", CUT, NULL));
	assert_true(matches("^(nginx|prometheus-node-exporter)$", CUT, NULL));
	assert_true(matches("(?i)Prometheus-Node-Exporter", CUT, NULL));
	assert_true(matches("^" CUT "$", CUT, NULL));
}

TEST(other_names_are_not_guessed_at)
{
	assert_false(matches(".*sql", CUT, NULL));
	assert_false(matches("^[a-z-]+x$", CUT, NULL));
	assert_false(matches("nodejs", CUT, NULL));
	assert_false(matches("my-prometheus-node-exporter", CUT, NULL));
	assert_false(matches("Prometheus-Node-Exporter", CUT, NULL));
	assert_false(matches("prometheus-node-exporter", "prometheus-nod", NULL));
}

TEST(a_whole_name_that_is_known_decides)
{
	assert_true(matches("exporter$", CUT, CUT "-exporter"));
	assert_true(matches("^" CUT "$", CUT, CUT "-exporter"));
	assert_false(matches(CUT "-exporter", CUT, CUT "-importer"));
}

TEST(a_name_may_be_cut_within_a_character)
{
	assert_true(matches("^fourteen-bytes\u00e9$", "fourteen-bytes\xc3", NULL));
	assert_true(matches("^fourteen-bytes\u00e9$", "fourteen-bytes\ufffd", NULL));
	assert_true(matches("^thirteen-byte\u20ac$", "thirteen-byte\xe2\x82", NULL));
	assert_false(task_name_may_be_cut("twelve-bytes\ufffd"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_whole_name_finds_the_one_that_was_cut_from_it),
		cmocka_unit_test(other_names_are_not_guessed_at),
		cmocka_unit_test(a_whole_name_that_is_known_decides),
		cmocka_unit_test(a_name_may_be_cut_within_a_character),
	};

	return cmocka_run_group_tests_name("task_name", tests, NULL, NULL);
}
