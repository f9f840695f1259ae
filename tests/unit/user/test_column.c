// SPDX-License-Identifier: GPL-2.0-or-later
#include "book_columns.h"
#include "ctl/model/model.h"
#include "task_row.h"
#include "test.h"

static void assert_names_are_unambiguous(const struct column *columns)
{
	for (const struct column *column = columns; column->key; column++) {
		assert_ptr_equal(column_find(columns, column->key), column);
		assert_ptr_equal(column_find(columns, column->heading), column);
	}
}

TEST(each_name_finds_its_own_column)
{
	assert_names_are_unambiguous(task_columns);
	assert_names_are_unambiguous(book_columns);
	assert_names_are_unambiguous(model_columns);
	assert_string_equal(column_find(task_columns, " Cache-Misses")->key, "cache_misses");
	assert_null(column_find(task_columns, "energ"));
}

static int compare(const char *name, struct geryon_book *a, struct geryon_book *b, bool reverse)
{
	return column_compare(column_require(book_columns, name), a, b, reverse);
}

TEST(amounts_fall_and_ids_rise_and_the_unknown_comes_last)
{
	struct geryon_book small = { .package = 0, .total_uj = 1 };
	struct geryon_book large = { .package = 1, .total_uj = 1ULL << 40 };
	struct geryon_book unknown = { .total_uj = GERYON_UNKNOWN };

	assert_true(compare("total", &large, &small, false) < 0);
	assert_true(compare("total", &large, &small, true) > 0);
	assert_true(compare("package", &large, &small, false) > 0);
	assert_true(compare("total", &unknown, &small, false) > 0);
	assert_true(compare("total", &unknown, &small, true) > 0);
	assert_int_equal(compare("total", &unknown, &unknown, false), 0);
}

TEST(a_rate_covers_only_its_interval)
{
	const struct column *percent = column_require(task_columns, "%cpu");
	struct geryon_task before = { .cpu_ns = 1000 }, now = { .cpu_ns = 1500 };
	struct task_view view = { .interval_ns = 2000 };
	struct task_row row = { .view = &view, .task = &now, .before = &before };

	assert_int_equal(column_get(percent, &row).number, 25000000);
	before.cpu_ns = GERYON_UNKNOWN;
	assert_int_equal(column_get(percent, &row).number, GERYON_UNKNOWN);
	row.before = NULL;
	assert_int_equal(column_get(percent, &row).number, 75000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_name_finds_its_own_column),
		cmocka_unit_test(amounts_fall_and_ids_rise_and_the_unknown_comes_last),
		cmocka_unit_test(a_rate_covers_only_its_interval),
	};

	return cmocka_run_group_tests_name("column", tests, NULL, NULL);
}
