/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who is served: a local user who may read energy, or whoever has the token. */
#ifndef GERYON_EXPORTER_ADMISSION_H
#define GERYON_EXPORTER_ADMISSION_H

#include "config.h"

struct admission {
	char *const *users;
	char *token_digest; /* NULL if there is no token */
	/* In PEM; both NULL without TLS. */
	char *certificate;
	char *key;
};

/* Reads the files that @config names. Exits with EXIT_USAGE if one is unfit. */
void admission_init(struct admission *admission, const struct exporter_config *config);
void admission_clear(struct admission *admission);
/* Returns why the peer is refused, for g_free(), or NULL. @authorization is the header, if any. */
char *admission_refusal(const struct admission *admission, int connection,
			const char *authorization);

#endif /* GERYON_EXPORTER_ADMISSION_H */
