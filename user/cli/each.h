/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GERYON_CLI_EACH_H
#define GERYON_CLI_EACH_H

#include <glib.h>

/* Points @value at each of a GHashTable's values. @each names the iterator, for removing one. */
#define for_each_value(each, table, value)                                                       \
	for (GHashTableIter each, *iterator = (g_hash_table_iter_init(&(each), table), &(each)); \
	     g_hash_table_iter_next(iterator, NULL, (void **)&(value));)

#endif /* GERYON_CLI_EACH_H */
