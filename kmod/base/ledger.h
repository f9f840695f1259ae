/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_BASE_LEDGER_H
#define GERYON_BASE_LEDGER_H

#include <linux/mutex.h>

/* Protects every settled figure: the books, the usages and what the models have learned. */
extern struct mutex gy_ledger_lock;
extern u64 gy_books_opened_ns;

#endif
