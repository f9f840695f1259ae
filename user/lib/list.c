// SPDX-License-Identifier: LGPL-2.1-or-later
#include <string.h>
#include <errno.h>
#include <stdlib.h>

#include "internal.h"

#define FIRST_CAPACITY 8

int geryon_list_init(struct list *list)
{
	list->count = 0;
	list->capacity = FIRST_CAPACITY;
	list->items = calloc(list->capacity, sizeof(*list->items));
	return list->items ? 0 : -ENOMEM;
}

void *geryon_list_add(struct list *list, size_t size)
{
	void *item;

	if (list->count + 1 == list->capacity) {
		void **items = reallocarray(list->items, 2 * list->capacity, sizeof(*items));

		if (!items)
			return NULL;
		list->items = items;
		list->capacity *= 2;
	}
	item = calloc(1, size);
	if (!item)
		return NULL;
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
	return item;
}

void geryon_list_free(void **items)
{
	for (size_t i = 0; items && items[i]; i++)
		free(items[i]);
	free(items);
}

int geryon_list_each(const struct attributes *reply, enum geryon_attribute type,
		     int (*add)(struct list *list, const struct nlattr *attribute), void *items)
{
	struct nlattr *attribute;
	struct list list;
	int remaining, error = geryon_list_init(&list);

	nla_for_each_attr(attribute, reply->head, reply->length, remaining) {
		if (!error && nla_type(attribute) == (int)type)
			error = add(&list, attribute);
	}
	memcpy(items, &list.items, sizeof(list.items));
	return error;
}
