/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GERYON_VIEW_BOOK_COLUMNS_H
#define GERYON_VIEW_BOOK_COLUMNS_H

#include "column.h"

/* A row is a struct geryon_book. */
extern const struct column book_columns[];

#endif /* GERYON_VIEW_BOOK_COLUMNS_H */
