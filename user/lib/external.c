// SPDX-License-Identifier: LGPL-2.1-or-later
/* The model that was trained offline: handing it over, and asking how it does. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <netlink/errno.h>
#include <netlink/msg.h>

#include "internal.h"

#define MAX_NETWORK_BYTES 65536

static int add_input(struct list *inputs, const struct nlattr *nest)
{
	struct geryon_input_state *state;
	struct attributes fields;

	if (geryon_parse_nest(&fields, nest) || !has(&fields, GERYON_A_NAME))
		return -EPROTO;
	state = geryon_list_add(inputs, sizeof(*state) + text_bytes(&fields, GERYON_A_NAME));
	if (!state)
		return -ENOMEM;
	state->input.name = get_text(&fields, GERYON_A_NAME, (char *)(state + 1));
	state->input.low = get_u64(&fields, GERYON_A_LOW);
	state->input.high = get_u64(&fields, GERYON_A_HIGH);
	state->value = get_u64(&fields, GERYON_A_VALUE);
	state->out_of_range = get_u64(&fields, GERYON_A_OUT_OF_RANGE);
	return 0;
}

static int decode_external(const struct attributes *reply, void *result)
{
	struct geryon_external **slot = result, *external;

	if (*slot)
		return -EPROTO;
	*slot = external = calloc(1, sizeof(*external) + text_bytes(reply, GERYON_A_NAME));
	if (!external)
		return -ENOMEM;
	external->name = get_text(reply, GERYON_A_NAME, (char *)(external + 1));
	external->interval_ms = get_u32(reply, GERYON_A_INTERVAL_MS);
	external->limit_mw = get_u32(reply, GERYON_A_LIMIT_MW);
	external->samples = get_u64(reply, GERYON_A_SAMPLES);
	external->out_of_range = get_u64(reply, GERYON_A_OUT_OF_RANGE);
	external->power_uw = get_u64(reply, GERYON_A_POWER_UW);
	external->settled_ns = get_u64(reply, GERYON_A_SETTLED_NS);
	external->predicted_uj = get_u64(reply, GERYON_A_PREDICTED_UJ);
	external->total_uj = get_u64(reply, GERYON_A_TOTAL_UJ);
	external->static_uj = get_u64(reply, GERYON_A_STATIC_UJ);
	external->tasks_uj = get_u64(reply, GERYON_A_TASKS_UJ);
	external->unattributed_uj = get_u64(reply, GERYON_A_UNATTRIBUTED_UJ);
	return geryon_list_each(reply, GERYON_A_INPUT, add_input, &external->inputs);
}

int geryon_get_external(struct geryon *geryon, struct geryon_external **external)
{
	struct geryon_external *decoded = NULL;
	struct request request = {
		.command = GERYON_CMD_EXTERNAL_GET,
		.decode = decode_external,
		.result = &decoded,
	};
	int error = geryon_request(geryon, &request);

	if (error)
		geryon_external_free(decoded);
	else
		*external = decoded;
	return error;
}

void geryon_external_free(struct geryon_external *external)
{
	if (external)
		geryon_list_free((void **)external->inputs);
	free(external);
}

static bool put_input(struct nl_msg *message, const struct geryon_input *input)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_INPUT | NLA_F_NESTED);

	return nest && !nla_put_string(message, GERYON_A_NAME, input->name) &&
	       !geryon_put(message, GERYON_A_LOW, input->low) &&
	       !geryon_put(message, GERYON_A_HIGH, input->high) && !nla_nest_end(message, nest);
}

static bool put_layer(struct nl_msg *message, const struct geryon_layer *layer, size_t inputs)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_LAYER | NLA_F_NESTED);

	return nest &&
	       !nla_put(message, GERYON_A_WEIGHTS, (int)(inputs * layer->outputs * sizeof(int32_t)),
			layer->weights) &&
	       !nla_put(message, GERYON_A_BIASES, (int)(layer->outputs * sizeof(int64_t)),
			layer->biases) &&
	       !geryon_put(message, GERYON_A_SHIFT, layer->shift) && !nla_nest_end(message, nest);
}

static size_t inputs_of(const struct geryon_network *network, size_t layer)
{
	return layer ? network->layers[layer - 1].outputs : network->nr_inputs;
}

static int encode_network(struct nl_msg *message, const void *payload)
{
	const struct geryon_network *network = payload;
	bool fits = !nla_put_string(message, GERYON_A_NAME, network->name);

	for (size_t i = 0; fits && i < network->nr_inputs; i++)
		fits = put_input(message, &network->inputs[i]);
	for (size_t i = 0; fits && i < network->nr_layers; i++)
		fits = put_layer(message, &network->layers[i], inputs_of(network, i));
	return fits ? 0 : -NLE_MSGSIZE;
}

static bool is_too_large(const struct geryon_network *network)
{
	size_t weights = 0;

	if (network->nr_inputs > GERYON_MAX_INPUTS || network->nr_layers > GERYON_MAX_LAYERS)
		return true;
	for (size_t i = 0; i < network->nr_layers; i++) {
		if (network->layers[i].outputs > GERYON_MAX_LAYER_WIDTH)
			return true;
		weights += inputs_of(network, i) * network->layers[i].outputs;
	}
	return weights > GERYON_MAX_WEIGHTS;
}

int geryon_load_external(struct geryon *geryon, const struct geryon_network *network)
{
	struct request request = {
		.command = GERYON_CMD_EXTERNAL_LOAD,
		.arguments = { { GERYON_A_INTERVAL_MS, network->interval_ms },
			       { GERYON_A_LIMIT_MW, network->limit_mw } },
		.encode = encode_network,
		.payload = network,
		.payload_bytes = MAX_NETWORK_BYTES,
	};

	if (is_too_large(network))
		return geryon_fail(geryon, -E2BIG, "the model is too large");
	return geryon_request(geryon, &request);
}

int geryon_unload_external(struct geryon *geryon)
{
	return geryon_request(geryon, &(struct request){ .command = GERYON_CMD_EXTERNAL_UNLOAD });
}
