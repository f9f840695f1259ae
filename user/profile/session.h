/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes a profile: reads perf's samples and the module's windows, in turns. */
#ifndef GERYON_PROFILE_SESSION_H
#define GERYON_PROFILE_SESSION_H

#include "child.h"
#include "sampler.h"
#include "shares.h"

struct session {
	struct profile *profile;
	struct target *target;
	struct client client;
	struct sampler sampler;
	struct symbols *kernel;
	struct processes *processes;
	struct shares *shares;
	uint64_t cursor;
};

/* Exits if the module or perf refuses. */
void session_begin(struct session *session, struct profile *profile, struct target *target,
		   const struct sampling *sampling, bool sharpens);
/* Until @child or the target ends, or for @duration_us. Either may be none. */
void session_run(struct session *session, struct child *child, int64_t duration_us);
void session_end(struct session *session);

#endif /* GERYON_PROFILE_SESSION_H */
