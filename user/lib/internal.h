/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef LIBGERYON_INTERNAL_H
#define LIBGERYON_INTERNAL_H

#include <stddef.h>

#include <netlink/attr.h>

#include "libgeryon.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#pragma GCC visibility push(hidden)

/* attributes.c: a message or a nest, checked against the contract and indexed by type. */
struct attributes {
	struct nlattr *by_type[GERYON_A_MAX + 1];
	struct nlattr *head; /* with length, for walking those that repeat */
	int length;
};

/* Adds a flag, a u32 or a u64, as the contract has it. Returns a libnl error. */
int geryon_put(struct nl_msg *message, enum geryon_attribute type, uint64_t value);
int geryon_parse(struct attributes *attributes, struct nlattr *head, int length);
int geryon_parse_nest(struct attributes *attributes, const struct nlattr *nest);

static inline uint64_t get_u32(const struct attributes *attributes, enum geryon_attribute type)
{
	return attributes->by_type[type] ? nla_get_u32(attributes->by_type[type]) : GERYON_UNKNOWN;
}

static inline uint64_t get_u64(const struct attributes *attributes, enum geryon_attribute type)
{
	return attributes->by_type[type] ? nla_get_u64(attributes->by_type[type]) : GERYON_UNKNOWN;
}

static inline bool has(const struct attributes *attributes, enum geryon_attribute type)
{
	return attributes->by_type[type];
}

/* The room that get_text() needs. */
static inline size_t text_bytes(const struct attributes *attributes, enum geryon_attribute type)
{
	return has(attributes, type) ? nla_len(attributes->by_type[type]) : 0;
}

/* Copies a string to @room and returns that, or NULL if it is absent. */
static inline char *get_text(const struct attributes *attributes, enum geryon_attribute type,
			     char *room)
{
	if (!has(attributes, type))
		return NULL;
	nla_strlcpy(room, attributes->by_type[type], text_bytes(attributes, type));
	return room;
}

/* list.c: grows the NULL-terminated arrays that callers are given. */
struct list {
	void **items;
	size_t count;
	size_t capacity;
};

int geryon_list_init(struct list *list);
/* Appends a zeroed item of @size bytes and returns it, or NULL. */
void *geryon_list_add(struct list *list, size_t size);
/* Sets the array at @items, even on failure, to what @add made of each attribute of @type. */
int geryon_list_each(const struct attributes *reply, enum geryon_attribute type,
		     int (*add)(struct list *list, const struct nlattr *attribute), void *items);
/* Frees the array and each item. */
void geryon_list_free(void **items);

/* figures.c */
enum energy_figure {
	/* The first are the estimators that the contract carries, by enum geryon_estimator. */
	FIGURE_UNCERTAINTY = GERYON_ESTIMATOR_REGRESSION + 1,
	FIGURE_STATIC,

	NR_ENERGY_FIGURES
};

/* The arrays are private so that they can grow without moving a public member. */
struct task {
	struct geryon_task visible;
	unsigned int domains;
	uint64_t energy_uj[NR_ENERGY_FIGURES][GERYON_NR_DOMAINS]; /* zero outside domains */
	uint64_t external_uj;
	uint64_t counters[GERYON_MAX_COUNTERS];
	uint64_t counters_high[GERYON_MAX_COUNTERS];
};

/* Fills in the figures of a zeroed @task, and leaves it nobody's. */
int geryon_decode_figures(struct task *task, const struct attributes *reply);
void geryon_figures_add(struct task *sum, const struct task *task);
void geryon_figures_subtract(struct task *task, const struct task *baseline);

/* status.c and books.c */
int geryon_decode_status(const struct attributes *reply, void *status);
int geryon_add_nested_book(struct list *books, const struct nlattr *nest);

/* connection.c */
struct argument {
	enum geryon_attribute type; /* zero if unused */
	uint64_t value;
};

struct request {
	enum geryon_command command;
	bool dump;
	struct argument arguments[4];
	/* Adds what is not a number from @payload. Returns a libnl error. */
	int (*encode)(struct nl_msg *message, const void *payload);
	const void *payload;
	size_t payload_bytes; /* the most that encode() will add */
	/* Called for each reply. A request that is not a dump must then get one. */
	int (*decode)(const struct attributes *reply, void *result);
	void *result;
	void (*free_items)(void **items); /* for a list whose items own memory */
};

int geryon_request(struct geryon *geryon, const struct request *request);
/* Sets the array at @items to what the decoder added to a struct list. Repeats a torn dump. */
int geryon_request_list(struct geryon *geryon, struct request *request, void *items);
/* Sets what geryon_error() says, and returns @error. */
int geryon_fail(struct geryon *geryon, int error, const char *text);
/* Changes whenever the socket closes, which ends its measurements. */
unsigned int geryon_socket_generation(const struct geryon *geryon);

#pragma GCC visibility pop

#endif /* LIBGERYON_INTERNAL_H */
