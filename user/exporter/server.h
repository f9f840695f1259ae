/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serving the page, and to whom. */
#ifndef GERYON_EXPORTER_SERVER_H
#define GERYON_EXPORTER_SERVER_H

#include <stdbool.h>
#include <sys/types.h>

#include "collector.h"
#include "config.h"

/* admission.c: who is served: a local user who may read energy, or whoever has the token. */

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
/* Whether the kernel says who a local peer is, which it is asked of @listener. */
bool peers_can_be_known(int listener);

/* server.c: serves /metrics, in one thread and in bounded memory. */

struct metrics_server;

/* Exits with EXIT_USAGE if there is a certificate, and TLS cannot be served with it. */
void metrics_server_check_tls(const struct admission *admission);
/* Exits if it cannot listen. */
struct metrics_server *metrics_server_start(struct collector *collector,
					    const struct admission *admission,
					    const struct sockaddr_storage *address);
/* Run the server when this is readable, or when the wait is over. */
int metrics_server_descriptor(const struct metrics_server *server);
int metrics_server_wait_ms(const struct metrics_server *server, int most_ms);
void metrics_server_run(struct metrics_server *server);
void metrics_server_stop(struct metrics_server *server);

#endif /* GERYON_EXPORTER_SERVER_H */
