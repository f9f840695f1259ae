/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The user that stat's command runs as. */
#ifndef GERYONCTL_STAT_USER_H
#define GERYONCTL_STAT_USER_H

#include <stdbool.h>
#include <sys/types.h>

struct identity {
	uid_t uid;
	gid_t gid;
	char *name; /* with home, NULL if the user database has no entry */
	char *home;
};

/*
 * @user is a name, a number, or NULL for whoever ran sudo. Returns NULL if that is who we
 * are already. Exits if there is no such user, or if we could not become it.
 */
struct identity *identity_choose(const char *user);
void identity_free(struct identity *identity);

/* For good. Sets errno on failure. */
bool identity_assume(const struct identity *identity);

#endif /* GERYONCTL_STAT_USER_H */
