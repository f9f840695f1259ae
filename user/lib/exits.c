// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>

#include "internal.h"

#define FIRST_SEQUENCE 1

struct batch {
	struct list records;
	uint64_t cursor;
	uint64_t missed;
};

static int decode_record(const struct attributes *reply, void *result)
{
	struct batch *batch = result;

	if (!has(reply, GERYON_A_SEQUENCE))
		return -EPROTO;
	batch->cursor = get_u64(reply, GERYON_A_SEQUENCE) + 1;
	if (has(reply, GERYON_A_MISSED))
		batch->missed += get_u64(reply, GERYON_A_MISSED);
	return geryon_decode_task(reply, &batch->records);
}

int geryon_get_exits(struct geryon *geryon, uint64_t *cursor, uint64_t *missed,
		     struct geryon_task ***exits)
{
	/* Whoever found the ring empty has missed all that is overwritten from then on. */
	struct batch batch = { .cursor = *cursor == GERYON_OLDEST_EXIT ? FIRST_SEQUENCE : *cursor };
	struct request request = {
		.command = GERYON_CMD_EXIT_GET,
		.dump = true,
		.decode = decode_record,
		.result = &batch,
	};
	int error;

	if (*cursor != GERYON_OLDEST_EXIT)
		request.arguments[0] = (struct argument){ GERYON_A_SEQUENCE, *cursor };
	if (geryon_list_init(&batch.records))
		return geryon_fail(geryon, -ENOMEM, "out of memory");
	error = geryon_request(geryon, &request);
	if (error) {
		geryon_list_free(batch.records.items);
		return error;
	}
	*cursor = batch.cursor;
	*missed = batch.missed;
	*exits = (struct geryon_task **)batch.records.items;
	return 0;
}
