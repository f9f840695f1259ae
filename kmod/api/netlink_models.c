// SPDX-License-Identifier: GPL-2.0
/* Requests about the models: the regression, a trained one, and what is kept over a reload. */
#include <linux/slab.h>

#include "api/access.h"
#include "api/figures.h"
#include "api/netlink_models.h"
#include "base/ledger.h"
#include "compat/arch.h"
#include "hw/counters.h"
#include "hw/frequency.h"
#include "hw/rapl.h"
#include "model/saved.h"
#include "settle/external.h"
#include "window/package.h"

static int put_uw(struct sk_buff *message, enum geryon_attribute attribute, fixed power_w)
{
	return put_u64(message, attribute, fixed_scaled(power_w, 1000000));
}

static int put_coefficient(struct sk_buff *message, unsigned int term, fixed power_w)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_COEFFICIENT);

	if (!nest || nla_put_string(message, GERYON_A_NAME, gy_term_name(term)) ||
	    put_uw(message, GERYON_A_VALUE, power_w))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int write_model(struct sk_buff *message, const void *subject)
{
	const struct package_domain *which = subject;
	const struct attribution *attribution = &which->package->attribution;
	enum geryon_domain domain = gy_domain_list[which->domain_index];
	const struct regression *regression = &attribution->regressions[domain];
	const struct estimator *estimator = attribution_estimator(attribution, domain);
	unsigned long terms = gy_attribution_terms(attribution, domain);
	unsigned int term;

	if (gy_put_package_domain(message, which) || gy_put_sharing(message, which) ||
	    put_u64(message, GERYON_A_SAMPLES, regression->samples) ||
	    put_u64(message, GERYON_A_FITS, regression->fits))
		return -EMSGSIZE;
	if (!regression->samples)
		return 0;
	if (put_uw(message, GERYON_A_DYNAMIC_UW, regression->mean_w) ||
	    put_uw(message, GERYON_A_REGRESSION_ERROR_UW, regression->error_w) ||
	    nla_put_u32(message, GERYON_A_PROGRAMS, attribution->tracking.count))
		return -EMSGSIZE;
	if ((domain == GERYON_DOMAIN_PACKAGE || domain == GERYON_DOMAIN_DRAM) &&
	    (put_uw(message, GERYON_A_GAINED_ERROR_UW, estimator->by_model.error_w) ||
	     put_uw(message, GERYON_A_TIME_ERROR_UW, estimator->by_time.error_w)))
		return -EMSGSIZE;
	for_each_set_bit(term, &terms, NR_TERMS) {
		if (attribution->history.products[term][term] &&
		    put_coefficient(message, term, regression->coefficients[term]))
			return -EMSGSIZE;
	}
	return 0;
}

int gy_model_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	return gy_dump_package_domains(page, dump, write_model);
}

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
	return kind < gy_nr_counters ? gy_counter_name(kind) : NULL;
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
	if (kind == INPUT_FREQUENCY && !counters_include_cycles() && !gy_frequency_top_khz())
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

/* Trusts nothing in the request. Returns what is wrong, if anything. */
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

	nlmsg_for_each_attr(nest, info->nlhdr, GENL_HDRLEN, left) {
		if (!fault && nla_type(nest) == GERYON_A_INPUT)
			fault = add_input(&model->predictor, nest);
	}
	nlmsg_for_each_attr(nest, info->nlhdr, GENL_HDRLEN, left) {
		if (!fault && nla_type(nest) == GERYON_A_LAYER)
			fault = add_layer(model, nest, &used);
	}
	return fault ?: gy_network_fault(&model->predictor.network);
}

static void replace(void *model)
{
	gy_external_replace(model);
}

int gy_external_load(struct sk_buff *request, struct genl_info *info)
{
	int error = gy_access_check_change(request, info->extack);
	struct external_model *model;

	if (error)
		return error;
	model = kvzalloc(sizeof(*model), GFP_KERNEL | __GFP_NOWARN);
	if (!model)
		return refuse(info->extack, -ENOMEM, "no memory for the model");
	info->extack->_msg = read_model(model, info);
	if (info->extack->_msg) {
		kvfree(model);
		return -EINVAL;
	}
	/* Work from before now is not the new model's. A late window only blurs that. */
	return gy_ack_when_settled(request, info, replace, model);
}

int gy_external_unload(struct sk_buff *request, struct genl_info *info)
{
	return gy_access_check_change(request, info->extack) ?:
		       gy_ack_when_settled(request, info, replace, NULL);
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

	mutex_lock(&gy_ledger_lock);
	error = (gy_external_books.settled_ns && put_books(message, &gy_external_books)) ||
		(gy_external_model && put_model(message, gy_external_model));
	mutex_unlock(&gy_ledger_lock);
	return error;
}

int gy_external_get(struct sk_buff *request, struct genl_info *info)
{
	return gy_access_check_read(request, info->extack) ?:
							     reply_with(info, write_external, NULL);
}

/* After this, the module's own costs are better than any saved ones. */
#define YOUTH_NS (300 * NSEC_PER_SEC)

struct learned_message {
	const struct package *package;
	struct saved_state state;
};

static bool learns(void)
{
	return gy_nr_domains && !source_is_modelled();
}

static struct hardware hardware_of(const struct package *package)
{
	return (struct hardware){
		/* A feed may cover more than the package. */
		.model = arch_cpu_model() << 1 | source_is_fed(),
		.cpus = cpumask_weight(&package->members),
		.nominal_khz = arch_nominal_khz(),
		.inputs = counters_include_cycles() |
			  (gy_model_counters.instructions < gy_nr_counters) << 1 |
			  (gy_model_counters.misses < gy_nr_counters) << 2 |
			  gy_rapl_counts_per_core() << 3,
	};
}

static void find_levels(struct package *package, struct static_power **levels)
{
	unsigned int domain_index;

	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++) {
		if (gy_package_has_domain(package, domain_index))
			levels[gy_domain_list[domain_index]] =
				&package->books[domain_index].static_power;
	}
}

static int write_learned(struct sk_buff *message, const void *subject)
{
	const struct learned_message *learned = subject;

	return nla_put_u32(message, GERYON_A_PACKAGE, learned->package->id) ||
	       nla_put_u32(message, GERYON_A_DIE, learned->package->die) ||
	       nla_put(message, GERYON_A_LEARNED, sizeof(learned->state), &learned->state);
}

static void copy_learned(struct learned_message *learned, struct package *package)
{
	struct static_power *levels[GERYON_NR_DOMAINS] = {};
	struct hardware hardware = hardware_of(package);

	learned->package = package;
	mutex_lock(&gy_ledger_lock);
	find_levels(package, levels);
	gy_saved_state_write(&learned->state, &hardware, &package->attribution, levels);
	mutex_unlock(&gy_ledger_lock);
}

int gy_learned_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	int error = gy_access_check_read_machine(dump->skb, dump->extack);
	struct learned_message *learned;
	struct package *package;
	long position = 0;

	if (error || !learns())
		return error;
	learned = kmalloc(sizeof(*learned), GFP_KERNEL);
	if (!learned)
		return refuse(dump->extack, -ENOMEM, "no memory for the reply");
	for_each_package(package) {
		if (position++ < dump->args[0])
			continue;
		copy_learned(learned, package);
		if (!gy_dump_add(page, dump, write_learned, learned))
			break;
		dump->args[0] = position;
	}
	kfree(learned);
	return page->len;
}

static enum saved_fault recall(struct package *package, const struct saved_state *state,
			       size_t size)
{
	struct static_power *levels[GERYON_NR_DOMAINS] = {};
	struct hardware hardware = hardware_of(package);
	enum saved_fault fault;
	bool wants_costs;

	mutex_lock(&gy_ledger_lock);
	wants_costs = !package->has_recalled && ktime_get_ns() - gy_books_opened_ns < YOUTH_NS;
	find_levels(package, levels);
	fault = gy_saved_state_read(state, size, &hardware,
				    wants_costs ? &package->attribution : NULL, levels);
	package->has_recalled |= !fault;
	mutex_unlock(&gy_ledger_lock);
	return fault;
}

static struct package *find_package(u32 id, u32 die)
{
	struct package *package;

	for_each_package(package) {
		if (package->id == id && package->die == die)
			return package;
	}
	return NULL;
}

int gy_learned_set(struct sk_buff *request, struct genl_info *info)
{
	static const struct {
		int error;
		const char *text;
	} refusals[] = {
		[SAVED_FAULT_VERSION] = { -EPROTONOSUPPORT, "it was saved by a newer module" },
		[SAVED_FAULT_DAMAGED] = { -EBADMSG, "it is damaged" },
		[SAVED_FAULT_HARDWARE] = { -EXDEV, "it was learned on other hardware" },
	};
	const struct nlattr *learned = info->attrs[GERYON_A_LEARNED];
	int error = gy_access_check_change(request, info->extack);
	struct saved_state *state;
	struct package *package;
	enum saved_fault fault;

	if (error)
		return error;
	if (!learned || !info->attrs[GERYON_A_PACKAGE] || !info->attrs[GERYON_A_DIE])
		return refuse(info->extack, -EINVAL,
			      "give a package, a die and what it had learned");
	package = find_package(nla_get_u32(info->attrs[GERYON_A_PACKAGE]),
			       nla_get_u32(info->attrs[GERYON_A_DIE]));
	if (!package || !learns())
		return refuse(info->extack, -EXDEV, "this machine measures no such package");
	/* An attribute is not aligned for it. */
	state = kmalloc(sizeof(*state), GFP_KERNEL);
	if (!state)
		return refuse(info->extack, -ENOMEM, "no memory for what was learned");
	nla_memcpy(state, learned, sizeof(*state));
	fault = recall(package, state, nla_len(learned));
	kfree(state);
	info->extack->_msg = refusals[fault].text;
	return refusals[fault].error;
}
