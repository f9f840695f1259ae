/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters on disk. */
#ifndef GERYON_EXPORTER_STATE_H
#define GERYON_EXPORTER_STATE_H

#include <sys/types.h>

#include <glib.h>

#include "registry.h"

/* state_format.c: what a restarted exporter needs in order to go on with the same counters. */

GBytes *state_pack(const struct registry *registry, const struct audience *audience);
/* Into a new registry and audience. Returns what is wrong with @bytes, or NULL. */
const char *state_unpack(struct registry *registry, struct audience *audience, GBytes *bytes,
			 uint64_t now_ns);
/* Makes both new again. */
void state_forget(struct registry *registry, struct audience *audience);

/*
 * state_store.c: keeps the state on disk, and never goes on from one that scrapers have seen
 * overtaken.
 */

enum {
	MARK_OF_PORT,
	MARK_OF_TEXTFILE,
	NR_MARKS
};

struct state_store {
	const char *directory; /* NULL if there is none to be had */
	char *path;
	int lock;
	bool is_saved;
	char *marks[NR_MARKS]; /* paths, or NULL */
	bool is_marked;
};

/* Fills a new registry and audience from the state, if there is one that can be trusted. */
void state_store_open(struct state_store *store, struct registry *registry,
		      struct audience *audience, uint64_t now_ns);
void state_store_close(struct state_store *store);
/* Call it before a reading. It starts afresh if the counters can no longer be gone on with. */
void state_store_review(struct state_store *store, struct registry *registry,
			struct audience *audience, uint64_t now_ns);
/*
 * Call it before anyone sees a reading, so that not even a crash can take one back. Returns false
 * if the reading @has_counters and they must not be shown.
 */
bool state_store_save(struct state_store *store, const struct registry *registry,
		      const struct audience *audience, bool has_counters);

/* Replaces @path at one stroke, with exactly @mode. Returns zero or an errno. */
int private_file_replace(const char *path, GBytes *contents, mode_t mode);

#endif /* GERYON_EXPORTER_STATE_H */
