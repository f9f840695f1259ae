/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The user that a measured command runs as. */
#ifndef GERYON_CLI_IDENTITY_H
#define GERYON_CLI_IDENTITY_H

#include <stdbool.h>
#include <stdio.h>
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

/*
 * Energy is a side channel, so a new file of readings is for whoever asked for it alone: under
 * sudo, the invoking user. One that exists keeps the owner and mode that it was given.
 */
#define INVOKER_FILE_MODE 0600

/* As fopen() with "we". */
FILE *invoker_file_open(const char *path);
/* Makes its parents too, in the usual way. Sets errno on failure. */
bool invoker_directory_make(const char *path);
/* For what the caller has just made, with INVOKER_FILE_MODE. */
void invoker_file_hand_over(const char *path);

#endif /* GERYON_CLI_IDENTITY_H */
