// SPDX-License-Identifier: LGPL-2.1-or-later
/* The models that the module learns, their settings, and their saved form. */
#include <errno.h>

#include <netlink/msg.h>

#include "internal.h"

static int add_coefficient(struct list *list, const struct nlattr *nest)
{
	struct geryon_coefficient *coefficient;
	struct attributes fields;

	if (geryon_parse_nest(&fields, nest) || !has(&fields, GERYON_A_NAME))
		return -EPROTO;
	coefficient =
		geryon_list_add(list, sizeof(*coefficient) + text_bytes(&fields, GERYON_A_NAME));
	if (!coefficient)
		return -ENOMEM;
	coefficient->name = get_text(&fields, GERYON_A_NAME, (char *)(coefficient + 1));
	coefficient->power_uw = get_u64(&fields, GERYON_A_VALUE);
	return 0;
}

static int decode_model(const struct attributes *reply, void *models)
{
	struct geryon_model *model;

	if (!has(reply, GERYON_A_DOMAIN))
		return -EPROTO;
	model = geryon_list_add(models, sizeof(*model));
	if (!model)
		return -ENOMEM;

	*model = (struct geryon_model){
		.package = get_u32(reply, GERYON_A_PACKAGE),
		.die = get_u32(reply, GERYON_A_DIE),
		.domain = get_u32(reply, GERYON_A_DOMAIN),
		.sharing = get_u32(reply, GERYON_A_SHARING),
		.samples = get_u64(reply, GERYON_A_SAMPLES),
		.fits = get_u64(reply, GERYON_A_FITS),
		.dynamic_uw = get_u64(reply, GERYON_A_DYNAMIC_UW),
		.regression_error_uw = get_u64(reply, GERYON_A_REGRESSION_ERROR_UW),
		.gained_error_uw = get_u64(reply, GERYON_A_GAINED_ERROR_UW),
		.time_error_uw = get_u64(reply, GERYON_A_TIME_ERROR_UW),
		.programs = get_u32(reply, GERYON_A_PROGRAMS),
	};
	return geryon_list_each(reply, GERYON_A_COEFFICIENT, add_coefficient, &model->coefficients);
}

static void free_models(void **items)
{
	for (size_t i = 0; items && items[i]; i++)
		geryon_list_free((void **)((struct geryon_model *)items[i])->coefficients);
	geryon_list_free(items);
}

int geryon_get_models(struct geryon *geryon, struct geryon_model ***models)
{
	struct request request = {
		.command = GERYON_CMD_MODEL_GET,
		.dump = true,
		.decode = decode_model,
		.free_items = free_models,
	};

	return geryon_request_list(geryon, &request, models);
}

void geryon_models_free(struct geryon_model **models)
{
	free_models((void **)models);
}

static struct argument setting(enum geryon_attribute type, uint32_t value)
{
	return (struct argument){ value == GERYON_UNCHANGED ? 0 : type, value };
}

int geryon_set_model(struct geryon *geryon, uint32_t memory_ms, uint32_t threshold_ppm,
		     uint32_t ridge_ppm, uint32_t lasso_ppm)
{
	struct request request = {
		.command = GERYON_CMD_MODEL_SET,
		.arguments = { setting(GERYON_A_MODEL_MEMORY_MS, memory_ms),
			       setting(GERYON_A_MODEL_THRESHOLD_PPM, threshold_ppm),
			       setting(GERYON_A_MODEL_RIDGE_PPM, ridge_ppm),
			       setting(GERYON_A_MODEL_LASSO_PPM, lasso_ppm) },
	};

	return geryon_request(geryon, &request);
}

/* What the module has learned, as bytes that only it reads. */

static int decode_learned(const struct attributes *reply, void *list)
{
	const struct nlattr *state = reply->by_type[GERYON_A_LEARNED];
	struct geryon_learned *learned;

	if (!state || !has(reply, GERYON_A_PACKAGE) || !has(reply, GERYON_A_DIE))
		return -EPROTO;
	learned = geryon_list_add(list, sizeof(*learned) + nla_len(state));
	if (!learned)
		return -ENOMEM;
	*learned = (struct geryon_learned){
		.package = get_u32(reply, GERYON_A_PACKAGE),
		.die = get_u32(reply, GERYON_A_DIE),
		.bytes = learned + 1,
		.size = nla_memcpy(learned + 1, state, nla_len(state)),
	};
	return 0;
}

int geryon_get_learned(struct geryon *geryon, struct geryon_learned ***learned)
{
	struct request request = {
		.command = GERYON_CMD_LEARNED_GET,
		.dump = true,
		.decode = decode_learned,
	};

	return geryon_request_list(geryon, &request, learned);
}

void geryon_learned_free(struct geryon_learned **learned)
{
	geryon_list_free((void **)learned);
}

static int encode_learned(struct nl_msg *message, const void *payload)
{
	const struct geryon_learned *learned = payload;

	return nla_put(message, GERYON_A_LEARNED, (int)learned->size, learned->bytes);
}

int geryon_set_learned(struct geryon *geryon, uint32_t package, uint32_t die, const void *bytes,
		       size_t size)
{
	const struct geryon_learned learned = { package, die, bytes, size };
	struct request request = {
		.command = GERYON_CMD_LEARNED_SET,
		.arguments = { { GERYON_A_PACKAGE, package }, { GERYON_A_DIE, die } },
		.encode = encode_learned,
		.payload = &learned,
		.payload_bytes = GERYON_MAX_LEARNED_BYTES + NLA_HDRLEN,
	};

	if (size > GERYON_MAX_LEARNED_BYTES)
		return geryon_fail(geryon, -EBADMSG, "it is damaged");
	return geryon_request(geryon, &request);
}
