// SPDX-License-Identifier: LGPL-2.1-or-later
/* The window stream. The module sends a window's rows, and then the message that completes it. */
#include <errno.h>
#include <stdlib.h>

#include "internal.h"

struct activity {
	struct geryon_activity visible;
	struct task task;
	char texts[];
};

struct window {
	struct geryon_window visible;
	struct geryon_window_energy energies[GERYON_NR_DOMAINS];
	const struct geryon_window_energy *list[GERYON_NR_DOMAINS + 1];
};

struct batch {
	struct list windows;
	struct list rows; /* of the window to come; it has no items until the first */
	uint64_t rows_sequence;
	uint64_t cursor;
};

static int decode_cursor(const struct attributes *reply, void *cursor)
{
	*(uint64_t *)cursor = get_u64(reply, GERYON_A_SEQUENCE);
	return has(reply, GERYON_A_SEQUENCE) ? 0 : -EPROTO;
}

int geryon_start_windows(struct geryon *geryon, uint64_t *cursor)
{
	struct request request = {
		.command = GERYON_CMD_WINDOW_START,
		.decode = decode_cursor,
		.result = cursor,
	};

	return geryon_request(geryon, &request);
}

int geryon_stop_windows(struct geryon *geryon)
{
	return geryon_request(geryon, &(struct request){ .command = GERYON_CMD_WINDOW_STOP });
}

static int decode_row(struct batch *batch, const struct attributes *reply)
{
	size_t name_bytes = text_bytes(reply, GERYON_A_NAME);
	struct activity *row = geryon_list_add(
		&batch->rows, sizeof(*row) + name_bytes + text_bytes(reply, GERYON_A_CGROUP));
	struct geryon_task *task;

	if (!row)
		return -ENOMEM;
	if (geryon_decode_figures(&row->task, reply))
		return -EPROTO;
	task = &row->task.visible;
	task->id = get_u64(reply, GERYON_A_ID);
	task->tid = get_u32(reply, GERYON_A_TID);
	task->name = get_text(reply, GERYON_A_NAME, row->texts) ?: "";
	task->cgroup = get_text(reply, GERYON_A_CGROUP, row->texts + name_bytes);
	row->visible = (struct geryon_activity){
		.kind = get_u32(reply, GERYON_A_ACTIVITY_KIND),
		.task = task,
		.own_ns = get_u64(reply, GERYON_A_OWN_NS),
		.shared_ns = get_u64(reply, GERYON_A_SHARED_NS),
		.core_uj = get_u64(reply, GERYON_A_CORE_UJ),
		.on_efficiency_core = has(reply, GERYON_A_EFFICIENCY_CORE),
	};
	return 0;
}

static int decode_energies(struct window *window, const struct attributes *reply)
{
	struct attributes fields;
	struct nlattr *attribute;
	size_t count = 0;
	int remaining;

	nla_for_each_attr(attribute, reply->head, reply->length, remaining) {
		if (nla_type(attribute) != GERYON_A_ENERGY || count == GERYON_NR_DOMAINS)
			continue;
		if (geryon_parse_nest(&fields, attribute) || !has(&fields, GERYON_A_DOMAIN))
			return -EPROTO;
		window->energies[count] = (struct geryon_window_energy){
			.domain = get_u32(&fields, GERYON_A_DOMAIN),
			.total_uj = get_u64(&fields, GERYON_A_TOTAL_UJ),
			.idle_uj = get_u64(&fields, GERYON_A_IDLE_UJ),
			.static_method = get_u32(&fields, GERYON_A_STATIC_METHOD),
			.static_uw = get_u64(&fields, GERYON_A_STATIC_UW),
			.partial = has(&fields, GERYON_A_PARTIAL),
		};
		window->list[count] = &window->energies[count];
		count++;
	}
	return 0;
}

static int decode_window(struct batch *batch, const struct attributes *reply)
{
	struct window *window = geryon_list_add(&batch->windows, sizeof(*window));

	if (!window)
		return -ENOMEM;
	window->visible = (struct geryon_window){
		.sequence = get_u64(reply, GERYON_A_SEQUENCE),
		.missed = has(reply, GERYON_A_MISSED) ? get_u64(reply, GERYON_A_MISSED) : 0,
		.package = get_u32(reply, GERYON_A_PACKAGE),
		.die = get_u32(reply, GERYON_A_DIE),
		.cpus = get_u32(reply, GERYON_A_CPUS),
		.end_ns = get_u64(reply, GERYON_A_END_NS),
		.duration_ns = get_u64(reply, GERYON_A_WINDOW_NS),
		.idle_ns = get_u64(reply, GERYON_A_IDLE_NS),
		.asleep_ns = get_u64(reply, GERYON_A_ASLEEP_NS),
		.nominal_khz = get_u32(reply, GERYON_A_NOMINAL_KHZ),
		.tdp_mw = get_u32(reply, GERYON_A_TDP_MW),
		.has_temperature = has(reply, GERYON_A_TEMPERATURE_MC),
		.energies = window->list,
		.activity = (struct geryon_activity **)batch->rows.items,
	};
	batch->rows.items = NULL;
	if (window->visible.has_temperature)
		window->visible.temperature_mc =
			nla_get_s32(reply->by_type[GERYON_A_TEMPERATURE_MC]);
	batch->cursor = window->visible.sequence + 1;
	return decode_energies(window, reply);
}

static int decode_message(const struct attributes *reply, void *result)
{
	uint64_t sequence = get_u64(reply, GERYON_A_SEQUENCE);
	struct batch *batch = result;

	if (!has(reply, GERYON_A_SEQUENCE))
		return -EPROTO;
	/* Rows that no window completes were overwritten halfway, and it counts as missed. */
	if (!batch->rows.items || sequence != batch->rows_sequence) {
		geryon_list_free(batch->rows.items);
		if (geryon_list_init(&batch->rows))
			return -ENOMEM;
		batch->rows_sequence = sequence;
	}
	return has(reply, GERYON_A_ACTIVITY_KIND) ? decode_row(batch, reply) :
						    decode_window(batch, reply);
}

int geryon_get_windows(struct geryon *geryon, uint64_t *cursor, struct geryon_window ***windows)
{
	struct batch batch = { .cursor = *cursor };
	struct request request = {
		.command = GERYON_CMD_WINDOW_GET,
		.dump = true,
		.arguments = { { GERYON_A_SEQUENCE, *cursor } },
		.decode = decode_message,
		.result = &batch,
	};
	int error;

	if (geryon_list_init(&batch.windows))
		return geryon_fail(geryon, -ENOMEM, "out of memory");
	error = geryon_request(geryon, &request);
	geryon_list_free(batch.rows.items);
	if (error) {
		geryon_windows_free((struct geryon_window **)batch.windows.items);
		return error;
	}
	*cursor = batch.cursor;
	*windows = (struct geryon_window **)batch.windows.items;
	return 0;
}

void geryon_windows_free(struct geryon_window **windows)
{
	for (size_t i = 0; windows && windows[i]; i++)
		geryon_list_free((void **)windows[i]->activity);
	geryon_list_free((void **)windows);
}
