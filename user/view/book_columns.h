/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GERYON_VIEW_BOOK_COLUMNS_H
#define GERYON_VIEW_BOOK_COLUMNS_H

#include "column.h"

/* A row is a struct geryon_book. */
extern const struct column book_columns[];

union cell column_domain_at(void *row, size_t offset);
union cell column_sharing_at(void *row, size_t offset);

/* For any @row that has members of these names. */
/* clang-format off */
#define PACKAGE_COLUMN(row) \
	{ "package", "PKG", COLUMN_IDENTIFIER, column_number_at, offsetof(row, package), \
	  .help = "physical package id" }
#define DIE_COLUMN(row) \
	{ "die", "DIE", COLUMN_IDENTIFIER, column_number_at, offsetof(row, die), \
	  .help = "die, where each has its own counters" }
#define DOMAIN_COLUMN(row) \
	{ "domain", "DOMAIN", COLUMN_TEXT, column_domain_at, offsetof(row, domain), \
	  .help = "package, cores, gpu, dram or psys" }
#define SHARING_COLUMN(row) \
	{ "sharing", "SHARING", COLUMN_TEXT, column_sharing_at, offsetof(row, sharing), \
	  .help = "learning, holding or cpu-time" }
/* clang-format on */

#endif /* GERYON_VIEW_BOOK_COLUMNS_H */
