/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cmocka, after the headers that it needs. */
#ifndef GERYON_USER_TEST_H
#define GERYON_USER_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* Frees @text. */
#define assert_text(text, expected)                    \
	do {                                           \
		g_autofree char *actual = (text);      \
		assert_string_equal(actual, expected); \
	} while (0)

#endif /* GERYON_USER_TEST_H */
