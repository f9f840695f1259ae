/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whose socket is at the other end of a TCP connection. */
#ifndef GERYON_EXPORTER_PEER_H
#define GERYON_EXPORTER_PEER_H

#include <stdbool.h>
#include <sys/types.h>

/* False unless the kernel names the owner, so for any peer outside this network namespace. */
bool peer_uid(int connection, uid_t *uid);
/* Whether the kernel answers such questions at all, which it is asked of @listener. */
bool peers_can_be_known(int listener);

#endif /* GERYON_EXPORTER_PEER_H */
