/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serves /metrics, in one thread and in bounded memory. */
#ifndef GERYON_EXPORTER_METRICS_SERVER_H
#define GERYON_EXPORTER_METRICS_SERVER_H

#include "admission.h"
#include "collector.h"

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

#endif /* GERYON_EXPORTER_METRICS_SERVER_H */
