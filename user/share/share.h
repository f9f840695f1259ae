/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl share', which lets users measure their own commands, and nothing else. */
#ifndef GERYON_SHARE_H
#define GERYON_SHARE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include <glib.h>

/* owners.c: a user of rootless containers has thousands of ids, and must not have as many turns. */

struct owners;

/* @text is what /etc/subuid holds. Lines that make no sense are passed over. */
struct owners *owners_parse(const char *text);
void owners_free(struct owners *owners);
/* Who may act as @uid: itself, unless it is a subordinate id. */
uid_t owners_find(struct owners *owners, uid_t uid);

/* allowance.c: what one user may have, over all their connections. Any thread may call these. */

#define TURN_US G_USEC_PER_SEC
#define GREETING_TURN_US 50000
#define MAX_CONNECTIONS 256
#define MAX_CONNECTIONS_PER_USER 8
#define LEAST_STEP_UJ 100000
#define MAX_STEPS 128

enum turn {
	TURN_FOR_GREETING,
	TURN_TO_START,
	TURN_FOR_TOTAL,

	NR_TURNS
};

struct allowance;

/* Takes one of @places for a connection of @user's. Gives NULL and sets *@refusal if there is none. */
struct allowance *allowance_enter(uid_t user, unsigned int places, int64_t now_us,
				  const char **refusal);
void allowance_leave(struct allowance *allowance);
/* Books the user's next turn, and says when that is. */
int64_t allowance_book(struct allowance *allowance, enum turn turn, int64_t now_us);

/* It doubles as the total does, so that a long measurement is no finer a probe than a short one. */
uint64_t step_for_uj(uint64_t energy_uj);
/* To one of the two nearest steps, by @lot, so that a mean over many runs is still right. */
uint64_t coarsen_uj(uint64_t energy_uj, uint64_t lot);

/* session.c: one connection. */

struct session {
	int socket;
	struct ucred peer;
	struct allowance *allowance;
};

/* A thread's whole work. It takes over the struct session. */
void *session_serve(void *session);
void send_refusal(int socket, const char *reason);

#endif /* GERYON_SHARE_H */
