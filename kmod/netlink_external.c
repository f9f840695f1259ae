// SPDX-License-Identifier: GPL-2.0
/* Takes an external model in, trusting none of it, and reports on it. */
#include <linux/slab.h>

#include "access.h"
#include "counters.h"
#include "external.h"
#include "frequency.h"
#include "netlink.h"
#include "package.h"

#define MAX_INPUT_NAME 31

static const struct nla_policy input_policy[] = {
	[GERYON_A_NAME] = { .type = NLA_NUL_STRING, .len = MAX_INPUT_NAME },
	[GERYON_A_LOW] = { .type = NLA_U64 },
	[GERYON_A_HIGH] = { .type = NLA_U64 },
};

static const struct nla_policy layer_policy[] = {
	[GERYON_A_WEIGHTS] = { .type = NLA_BINARY },
	[GERYON_A_BIASES] = { .type = NLA_BINARY },
	[GERYON_A_SHIFT] = { .type = NLA_U32 },
};

static struct netlink_range_validation interval_range = { GERYON_MIN_INTERVAL_MS,
							  GERYON_MAX_INTERVAL_MS };
static struct netlink_range_validation limit_range = { 1, GERYON_MAX_LIMIT_MW };

const struct nla_policy external_load_policy[GERYON_A_LAYER + 1] = {
	[GERYON_A_NAME] = { .type = NLA_NUL_STRING, .len = GERYON_MAX_EXTERNAL_NAME },
	[GERYON_A_INTERVAL_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &interval_range),
	[GERYON_A_LIMIT_MW] = NLA_POLICY_FULL_RANGE(NLA_U32, &limit_range),
	[GERYON_A_INPUT] = NLA_POLICY_NESTED(input_policy),
	[GERYON_A_LAYER] = NLA_POLICY_NESTED(layer_policy),
};

static const struct nlattr *field(const struct nlattr *nest, enum geryon_attribute type)
{
	return nla_find_nested(nest, type);
}

static const char *input_name(unsigned int kind)
{
	if (kind == INPUT_CPU_USE)
		return "cpu_use";
	if (kind == INPUT_FREQUENCY)
		return "frequency";
	return kind < nr_counters ? counter_name(kind) : NULL;
}

static const char *add_input(struct predictor *predictor, const struct nlattr *nest)
{
	const struct nlattr *low = field(nest, GERYON_A_LOW), *high = field(nest, GERYON_A_HIGH);
	const struct nlattr *name = field(nest, GERYON_A_NAME);
	struct network *network = &predictor->network;
	unsigned int kind = 0;

	if (!name || !low || !high)
		return "an input needs a name and a range";
	if (network->nr_inputs == GERYON_MAX_INPUTS)
		return "the model has too many inputs";
	while (!input_name(kind) || nla_strcmp(name, input_name(kind))) {
		if (++kind > INPUT_FREQUENCY)
			return "the model needs a counter that is missing here";
	}
	if (kind == INPUT_FREQUENCY && !counters_include_cycles() && !frequency_top_khz())
		return "the model needs the frequency, and there is no cycle counter or cpufreq";
	predictor->kinds[network->nr_inputs] = kind;
	network->ranges[network->nr_inputs++] =
		(struct input_range){ nla_get_u64(low), nla_get_u64(high) };
	return NULL;
}

static const char *add_layer(struct external_model *model, const struct nlattr *nest, size_t *used)
{
	const struct nlattr *weights = field(nest, GERYON_A_WEIGHTS);
	const struct nlattr *biases = field(nest, GERYON_A_BIASES);
	const struct nlattr *shift = field(nest, GERYON_A_SHIFT);
	struct network *network = &model->predictor.network;
	unsigned int index = network->nr_layers;
	size_t outputs, count;

	if (!weights || !biases || !shift)
		return "a layer needs weights, biases and a shift";
	outputs = nla_len(biases) / sizeof(s64);
	count = outputs * (index ? network->layers[index - 1].outputs : network->nr_inputs);
	if (index == GERYON_MAX_LAYERS || outputs > GERYON_MAX_LAYER_WIDTH ||
	    *used + count > GERYON_MAX_WEIGHTS)
		return "the model is too large";
	if (nla_len(biases) != outputs * sizeof(s64) || nla_len(weights) != count * sizeof(s32))
		return "a layer's weights do not match its inputs and biases";
	network->layers[network->nr_layers++] = (struct layer){
		.outputs = outputs,
		.shift = nla_get_u32(shift),
		.weights = memcpy(model->weights + *used, nla_data(weights), nla_len(weights)),
		.biases = memcpy(model->biases[index], nla_data(biases), nla_len(biases)),
	};
	*used += count;
	return NULL;
}

static const char *read_model(struct external_model *model, const struct genl_info *info)
{
	struct nlattr *const *attributes = info->attrs;
	const struct nlattr *nest;
	const char *fault = NULL;
	size_t used = 0;
	int left;

	if (!attributes[GERYON_A_NAME] || !attributes[GERYON_A_INTERVAL_MS] ||
	    !attributes[GERYON_A_LIMIT_MW])
		return "a model needs a name, an interval and a limit";
	strscpy(model->name, nla_data(attributes[GERYON_A_NAME]), sizeof(model->name));
	model->interval_ms = nla_get_u32(attributes[GERYON_A_INTERVAL_MS]);
	model->predictor.network.limit_uw = nla_get_u32(attributes[GERYON_A_LIMIT_MW]) * 1000ULL;

	nlmsg_for_each_attr(nest, info->nlhdr, GENL_HDRLEN, left)
	{
		if (!fault && nla_type(nest) == GERYON_A_INPUT)
			fault = add_input(&model->predictor, nest);
	}
	nlmsg_for_each_attr(nest, info->nlhdr, GENL_HDRLEN, left)
	{
		if (!fault && nla_type(nest) == GERYON_A_LAYER)
			fault = add_layer(model, nest, &used);
	}
	return fault ?: network_fault(&model->predictor.network);
}

static void replace(void *model)
{
	external_replace(model);
}

int external_load(struct sk_buff *request, struct genl_info *info)
{
	int error = access_check_change(request, info->extack);
	struct external_model *model;

	if (error)
		return error;
	model = kvzalloc(sizeof(*model), GFP_KERNEL | __GFP_NOWARN);
	if (!model) {
		GENL_SET_ERR_MSG(info, "no memory for the model");
		return -ENOMEM;
	}
	info->extack->_msg = read_model(model, info);
	if (info->extack->_msg) {
		kvfree(model);
		return -EINVAL;
	}
	/* Work from before now is not the new model's. A late window only blurs that. */
	return ack_when_settled(request, info, replace, model);
}

int external_unload(struct sk_buff *request, struct genl_info *info)
{
	return access_check_change(request, info->extack) ?:
		       ack_when_settled(request, info, replace, NULL);
}

static int put_input(struct sk_buff *message, const struct external_model *model, unsigned int i)
{
	const struct input_range *range = &model->predictor.network.ranges[i];
	struct nlattr *nest = nla_nest_start(message, GERYON_A_INPUT);

	if (!nest ||
	    nla_put_string(message, GERYON_A_NAME, input_name(model->predictor.kinds[i])) ||
	    put_u64(message, GERYON_A_LOW, range->low) ||
	    put_u64(message, GERYON_A_HIGH, range->high) ||
	    (model->samples && put_u64(message, GERYON_A_VALUE, model->values[i])) ||
	    put_u64(message, GERYON_A_OUT_OF_RANGE, model->inputs_out_of_range[i]))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int put_model(struct sk_buff *message, const struct external_model *model)
{
	unsigned int i;

	for (i = 0; i < model->predictor.network.nr_inputs; i++) {
		if (put_input(message, model, i))
			return -EMSGSIZE;
	}
	return nla_put_string(message, GERYON_A_NAME, model->name) ||
	       nla_put_u32(message, GERYON_A_INTERVAL_MS, model->interval_ms) ||
	       nla_put_u32(message, GERYON_A_LIMIT_MW, model->predictor.network.limit_uw / 1000) ||
	       put_u64(message, GERYON_A_SAMPLES, model->samples) ||
	       put_u64(message, GERYON_A_OUT_OF_RANGE, model->out_of_range) ||
	       (model->samples && put_u64(message, GERYON_A_POWER_UW, model->power_uw));
}

static int put_books(struct sk_buff *message, const struct external_books *books)
{
	return put_u64(message, GERYON_A_SETTLED_NS, books->settled_ns) ||
	       put_u64(message, GERYON_A_PREDICTED_UJ, books->predicted_uj) ||
	       put_u64(message, GERYON_A_TOTAL_UJ, books->total_uj) ||
	       put_u64(message, GERYON_A_STATIC_UJ, books->static_uj) ||
	       put_u64(message, GERYON_A_TASKS_UJ, books->tasks_uj) ||
	       put_u64(message, GERYON_A_UNATTRIBUTED_UJ, books->unattributed_uj);
}

static int write_external(struct sk_buff *message, const void *unused)
{
	int error;

	mutex_lock(&ledger_lock);
	error = (external_books.settled_ns && put_books(message, &external_books)) ||
		(external_model && put_model(message, external_model));
	mutex_unlock(&ledger_lock);
	return error;
}

int external_get(struct sk_buff *request, struct genl_info *info)
{
	return access_check_read(request, info->extack) ?: reply_with(info, write_external, NULL);
}
