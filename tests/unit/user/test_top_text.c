// SPDX-License-Identifier: GPL-2.0-or-later
#include <locale.h>

#include "ctl/top/top.h"
#include "test.h"

TEST(text_is_padded_or_cut_to_its_cells)
{
	assert_text(fit_text("ab", 4, FIT_RIGHT), "  ab");
	assert_text(fit_text("abcd", 4, FIT_LEFT), "abcd");
	assert_text(fit_text("abcde", 4, FIT_LEFT), "abc+");
	assert_text(fit_text("abcde", 1, FIT_LEFT), "+");
	assert_text(fit_text("abcde", -3, FIT_LEFT), "");
	assert_text(fit_text("\u65e5\u672c\u8a9e", 4, FIT_LEFT), "\u65e5+ ");
}

TEST(a_path_loses_its_directories_first)
{
	assert_text(fit_text("/aa/bb/cc", 9, FIT_PATH), "/aa/bb/cc");
	assert_text(fit_text("/aa/bb/cc", 8, FIT_PATH), "+/bb/cc ");
	assert_text(fit_text("/aa/docker-0123", 12, FIT_PATH), "+/docker-01+");
	assert_text(fit_text("/docker-0123", 6, FIT_PATH), "/dock+");
}

TEST(what_would_not_print_is_escaped)
{
	assert_text(fit_text("\x1b\n\xff", 12, FIT_LEFT), "\\x1b\\x0a\\xff");
	assert_text(fit_text("\xc2\x9b", 8, FIT_LEFT), "\\xc2\\x9b");
	assert_text(fit_text("\xe2\x80\x8f", 12, FIT_LEFT), "\\xe2\\x80\\x8f");
	assert_text(fit_text("a\xe6\x97", 9, FIT_LEFT), "a\\xe6\\x97");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_padded_or_cut_to_its_cells),
		cmocka_unit_test(a_path_loses_its_directories_first),
		cmocka_unit_test(what_would_not_print_is_escaped),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests_name("top_text", tests, NULL, NULL);
}
