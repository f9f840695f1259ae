// SPDX-License-Identifier: GPL-2.0-or-later
#include <libgeryon.h>

#include "column.h"
#include "test.h"

#define TEXT(bytes) COLUMN_TEXT, ((union cell){ .text = (bytes) })
#define NUMBER(type, value) COLUMN_##type, ((union cell){ .number = (value) })
#define REPLACEMENT "\xef\xbf\xbd"

static char *as_csv(enum column_type type, union cell cell)
{
	size_t length;
	char *text;
	FILE *stream = open_memstream(&text, &length);

	cell_write_csv(stream, type, cell);
	assert_int_equal(fclose(stream), 0);
	return text;
}

static char *as_json(enum column_type type, union cell cell)
{
	json_auto_t *value = cell_to_json(type, cell);

	assert_non_null(value);
	return json_dumps(value, JSON_ENCODE_ANY);
}

TEST(unknown_is_never_zero)
{
	assert_text(cell_for_table(NUMBER(MICROJOULES, GERYON_UNKNOWN)), "-");
	assert_text(as_json(NUMBER(WATTS, GERYON_UNKNOWN)), "null");
	assert_text(as_csv(NUMBER(EVENTS, GERYON_UNKNOWN)), "");
	assert_text(as_json(TEXT(NULL)), "null");
	assert_text(as_json(NUMBER(MICROJOULES, 0)), "0");
}

TEST(scripts_get_every_digit)
{
	assert_text(as_json(NUMBER(MICROJOULES, 9007199254740993)), "9007199254740993");
	assert_text(as_csv(NUMBER(MICROJOULES, 9007199254740993)), "9007199254740993");
	assert_text(as_csv(NUMBER(WATTS, 12000034)), "12.000034");
	assert_text(as_json(NUMBER(WATTS, 12500000)), "12.5");
	assert_text(as_csv(NUMBER(BOOLEAN, 1)), "true");
}

TEST(a_sum_past_63_bits_is_neither_negative_nor_small)
{
	union cell past_63 = { .number = 1ULL << 63 }, past_64 = { .number = 5, .high = 1 };

	assert_text(as_json(COLUMN_EVENTS, past_63), "9.2233720368547758e18");
	assert_text(as_json(COLUMN_EVENTS, past_64), "1.8446744073709552e19");
	assert_text(as_csv(COLUMN_EVENTS, past_64), "18446744073709551621");
	assert_text(cell_for_table(COLUMN_EVENTS, past_64), "18.45 E");
	assert_text(cell_for_table(COLUMN_NANOSECONDS, past_64), "213503d 23h");
}

TEST(any_two_bytes_give_valid_utf8)
{
	for (unsigned int pair = 0; pair <= UINT16_MAX; pair++) {
		const char bytes[] = { (char)(pair >> 8), (char)pair, 0 };
		g_autofree char *json = as_json(TEXT(bytes));

		assert_true(g_utf8_validate(json, -1, NULL));
	}
	assert_text(as_json(TEXT("a\xff\n")), "\"a" REPLACEMENT "\\n\"");
	assert_text(as_json(TEXT("\xed\xa0\x80")), "\"" REPLACEMENT REPLACEMENT REPLACEMENT "\"");
	assert_text(as_csv(TEXT("caf\xc3\xa9 \xc3")), "\"caf\xc3\xa9 " REPLACEMENT "\"");
}

TEST(csv_text_cannot_drive_a_terminal_or_a_spreadsheet)
{
	assert_text(as_csv(TEXT("a,\"b\"")), "\"a,\"\"b\"\"\"");
	assert_text(as_csv(TEXT("\033[2J\r\n\xc2\x9b")), "\"\\x1b[2J\\x0d\\x0a\\x9b\"");
	assert_text(as_csv(TEXT("=1+1")), "\"'=1+1\"");
	assert_text(as_csv(TEXT(" @SUM(A1)")), "\"' @SUM(A1)\"");
	assert_text(as_csv(TEXT("a=b")), "\"a=b\"");
	assert_text(as_csv(TEXT("")), "\"\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unknown_is_never_zero),
		cmocka_unit_test(scripts_get_every_digit),
		cmocka_unit_test(a_sum_past_63_bits_is_neither_negative_nor_small),
		cmocka_unit_test(any_two_bytes_give_valid_utf8),
		cmocka_unit_test(csv_text_cannot_drive_a_terminal_or_a_spreadsheet),
	};

	return cmocka_run_group_tests_name("cell", tests, NULL, NULL);
}
