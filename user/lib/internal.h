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

/* list.c: grows the NULL-terminated arrays that callers are given. */
struct list {
	void **items;
	size_t count;
	size_t capacity;
};

int geryon_list_init(struct list *list);
/* Appends a zeroed item of @size bytes and returns it, or NULL. */
void *geryon_list_add(struct list *list, size_t size);
/* Frees the array and each item. */
void geryon_list_free(void **items);

/* connection.c */
struct argument {
	enum geryon_attribute type; /* zero if unused */
	uint32_t value;
};

struct request {
	enum geryon_command command;
	bool dump;
	struct argument arguments[4];
	/* Called for each reply. A request that is not a dump must then get one. */
	int (*decode)(const struct attributes *reply, void *result);
	void *result;
	void (*free_items)(void **items); /* for a list whose items own memory */
};

int geryon_request(struct geryon *geryon, const struct request *request);
/* Makes the request and returns the items that its decoder added to a struct list. */
int geryon_request_list(struct geryon *geryon, struct request *request, void ***items);

#pragma GCC visibility pop

#endif /* LIBGERYON_INTERNAL_H */
