// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the module has learned, as bytes that only it reads. */
#include <errno.h>

#include <netlink/msg.h>

#include "internal.h"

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
