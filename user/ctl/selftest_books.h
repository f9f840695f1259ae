/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that any two readings of the books obey. */
#ifndef GERYONCTL_SELFTEST_BOOKS_H
#define GERYONCTL_SELFTEST_BOOKS_H

#include "selftest_findings.h"

/* Each book adds up, has only grown since @before, and has a working counter. */
void books_judge_balance(struct finding *finding, struct geryon_book **before,
			 struct geryon_book **after);

/* @users_uj, the package energy of all users, was read between @before and @after. */
void books_judge_users(struct finding *finding, struct geryon_book **before, uint64_t users_uj,
		       struct geryon_book **after);

#endif /* GERYONCTL_SELFTEST_BOOKS_H */
