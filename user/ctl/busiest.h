/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GERYONCTL_BUSIEST_H
#define GERYONCTL_BUSIEST_H

#include "client.h"

/* Watches for a second, and names on standard error the processes that ran most. */
void warn_of_busiest(struct client *client);

#endif /* GERYONCTL_BUSIEST_H */
