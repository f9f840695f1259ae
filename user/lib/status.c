// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static int add_counter(struct list *counters, const struct nlattr *attribute)
{
	size_t bytes = (size_t)nla_len(attribute) + 1;
	char *name = geryon_list_add(counters, bytes);

	if (!name)
		return -ENOMEM;
	nla_strlcpy(name, attribute, bytes);
	return 0;
}

static int add_health(struct list *list, const struct nlattr *nest)
{
	struct geryon_health *health;
	struct attributes fields;

	if (geryon_parse_nest(&fields, nest) || !has(&fields, GERYON_A_NAME))
		return -EPROTO;
	health = geryon_list_add(list, sizeof(*health) + text_bytes(&fields, GERYON_A_NAME));
	if (!health)
		return -ENOMEM;
	health->name = get_text(&fields, GERYON_A_NAME, (char *)(health + 1));
	health->value = get_u64(&fields, GERYON_A_VALUE);
	health->is_loss = has(&fields, GERYON_A_LOSS);
	return 0;
}

int geryon_decode_status(const struct attributes *reply, void *result)
{
	size_t version_bytes = text_bytes(reply, GERYON_A_VERSION);
	size_t note_bytes = text_bytes(reply, GERYON_A_SOURCE_NOTE);
	struct geryon_status **slot = result, *status;
	char *room;

	if (*slot || !has(reply, GERYON_A_VERSION) || !has(reply, GERYON_A_SOURCE))
		return -EPROTO;
	status = calloc(1, sizeof(*status) + version_bytes + note_bytes +
				   text_bytes(reply, GERYON_A_COUNTERS_NOTE));
	if (!status)
		return -ENOMEM;
	*slot = status;

	status->source = get_u32(reply, GERYON_A_SOURCE);
	status->measured = has(reply, GERYON_A_MEASURED);
	status->window_ns = get_u64(reply, GERYON_A_WINDOW_NS);
	status->loaded_ns = get_u64(reply, GERYON_A_LOADED_NS);
	status->interrupts_apart = has(reply, GERYON_A_INTERRUPTS);
	status->model_memory_ms = get_u32(reply, GERYON_A_MODEL_MEMORY_MS);
	status->model_threshold_ppm = get_u32(reply, GERYON_A_MODEL_THRESHOLD_PPM);
	status->model_ridge_ppm = get_u32(reply, GERYON_A_MODEL_RIDGE_PPM);
	status->model_lasso_ppm = get_u32(reply, GERYON_A_MODEL_LASSO_PPM);
	status->next_exit = get_u64(reply, GERYON_A_SEQUENCE);
	room = (char *)(status + 1);
	status->version = get_text(reply, GERYON_A_VERSION, room);
	status->source_note = get_text(reply, GERYON_A_SOURCE_NOTE, room + version_bytes);
	status->counters_note =
		get_text(reply, GERYON_A_COUNTERS_NOTE, room + version_bytes + note_bytes);
	return geryon_list_each(reply, GERYON_A_COUNTER_NAME, add_counter, &status->counters) ?:
		       geryon_list_each(reply, GERYON_A_HEALTH, add_health, &status->health);
}

int geryon_get_status(struct geryon *geryon, struct geryon_status **status)
{
	struct geryon_status *decoded = NULL;
	struct request request = {
		.command = GERYON_CMD_STATUS_GET,
		.decode = geryon_decode_status,
		.result = &decoded,
	};
	int error = geryon_request(geryon, &request);

	if (error)
		geryon_status_free(decoded);
	else
		*status = decoded;
	return error;
}

void geryon_status_free(struct geryon_status *status)
{
	if (!status)
		return;
	geryon_list_free((void **)status->counters);
	geryon_list_free((void **)status->health);
	free(status);
}
