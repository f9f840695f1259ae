/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libgeryon for a program: a failure says what to do about it, and picks the exit status. */
#ifndef GERYON_VIEW_CLIENT_H
#define GERYON_VIEW_CLIENT_H

#include <libgeryon.h>

#define MODULE_NAME "geryon"
#define MODULE_PARAMETERS "/sys/module/" MODULE_NAME "/parameters"
#define READERS_GROUP "geryon"

struct client {
	struct geryon *geryon;
	struct geryon_status *status;
	struct geryon_book **books;
	struct geryon_external *external; /* NULL unless a trained model is loaded */
};

/* Asks nothing yet. */
struct client client_connect_only(void);
/* Brings the figures up to date, and reads the status, the books and the model. */
void client_open(struct client *client);
void client_close(struct client *client);

void client_sync(struct client *client);
void client_read_status(struct client *client);
void client_read_books(struct client *client);
void client_read_external(struct client *client);
/* NULL if it has gone, or is not tracked yet. The caller frees it. */
struct geryon_task *client_find_process(struct client *client, pid_t pid);
size_t client_count_books(const struct client *client);

/* A process's last switch comes just after wait() returns, and a daemon's may never come. */
#define MAX_FINAL_READS 5
/* geryon_measure_read(), up to @attempts times while processes are left. */
int measurement_read(struct geryon_measurement *measurement, unsigned int attempts,
		     struct geryon_task **figures);

/* The domains that have ever moved, as a set of GERYON_DOMAIN_BIT()s. */
unsigned int client_domains(const struct client *client);

/* Whether a counter among @domains is stuck or faulty. */
bool client_sensor_has_failed(const struct client *client, unsigned int domains);
/* While the module has no static level, tasks pay for that power. */
bool client_knows_static_power(const struct client *client, unsigned int domains);

/* Whether the only joules to be had are the trained model's. */
bool client_has_only_external(const struct client *client);
/* Whether the joules that are shown by default come from no sensor; unknown if there are none. */
uint64_t client_is_modelled(const struct client *client);
/* "has stopped" or "has not started" if the module waits for a feed in vain, or else NULL. */
const char *client_feed_problem(const struct client *client);

/* Warns of whatever makes the energy in @domains missing or doubtful. */
void client_warn_of_energy(const struct client *client, unsigned int domains);

/* Exits, saying why, if the machine has no source of energy figures. */
void client_require_energy(const struct client *client);

/* Exits if @error, from libgeryon, is not zero. */
void client_check(const struct client *client, int error);
/* The same after a change of settings, which the readers' group may not make. */
void client_check_change(const struct client *client, int error);

bool module_is_loaded(void);
/* False unless the module is loaded, and lets a group read. */
bool module_readers_gid(gid_t *gid);
/* Exits unless the kernel has the module. */
void require_module(void);

/* For a figure that is absent because it has never moved. */
static inline uint64_t or_zero(uint64_t figure)
{
	return figure == GERYON_UNKNOWN ? 0 : figure;
}

static inline bool book_is_among(const struct geryon_book *book, unsigned int domains)
{
	return book->domain < GERYON_NR_DOMAINS && domains & GERYON_DOMAIN_BIT(book->domain);
}

static inline bool book_has_failed(const struct geryon_book *book)
{
	return book->state == GERYON_DOMAIN_STATE_STUCK ||
	       book->state == GERYON_DOMAIN_STATE_FAULTY;
}

#endif /* GERYON_VIEW_CLIENT_H */
