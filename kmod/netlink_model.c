// SPDX-License-Identifier: GPL-2.0
#include "access.h"
#include "netlink.h"
#include "package.h"
#include "params.h"

static const struct setting {
	enum geryon_attribute attribute;
	u32 *value;
} settings[] = {
	{ GERYON_A_MODEL_MEMORY_MS, &model_settings.memory_ms },
	{ GERYON_A_MODEL_THRESHOLD_PPM, &model_settings.error_threshold_ppm },
	{ GERYON_A_MODEL_RIDGE_PPM, &model_settings.ridge_ppm },
	{ GERYON_A_MODEL_LASSO_PPM, &model_settings.lasso_ppm },
};

int put_model_settings(struct sk_buff *message)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		if (nla_put_u32(message, settings[i].attribute, READ_ONCE(*settings[i].value)))
			return -EMSGSIZE;
	}
	return 0;
}

int model_set(struct sk_buff *request, struct genl_info *info)
{
	int error = access_check_change(request, info->extack);
	unsigned int i;

	if (error)
		return error;
	mutex_lock(&ledger_lock);
	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		if (info->attrs[settings[i].attribute])
			WRITE_ONCE(*settings[i].value,
				   nla_get_u32(info->attrs[settings[i].attribute]));
	}
	mutex_unlock(&ledger_lock);
	return 0;
}

static const struct estimator *estimator_of(const struct package_lane *which)
{
	return &which->package->attribution.estimators[cost_kind_of(lane_domains[which->lane])];
}

int put_sharing(struct sk_buff *message, const struct package_lane *which)
{
	const struct estimator *estimator = estimator_of(which);

	if (source_is_modelled())
		return 0;
	return nla_put_u32(message, GERYON_A_SHARING,
			   estimator->fallen_back     ? GERYON_SHARING_CPU_TIME :
			   estimator->learner.holding ? GERYON_SHARING_HOLDING :
							GERYON_SHARING_LEARNING);
}

static int put_uw(struct sk_buff *message, enum geryon_attribute attribute, fixed power_w)
{
	return put_u64(message, attribute, fixed_scaled(power_w, 1000000));
}

static int put_coefficient(struct sk_buff *message, unsigned int term, fixed power_w)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_COEFFICIENT);

	if (!nest || nla_put_string(message, GERYON_A_NAME, term_name(term)) ||
	    put_uw(message, GERYON_A_VALUE, power_w))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int write_model(struct sk_buff *message, const void *subject)
{
	const struct package_lane *which = subject;
	const struct attribution *attribution = &which->package->attribution;
	enum geryon_domain domain = lane_domains[which->lane];
	const struct regression *regression = &attribution->regressions[domain];
	const struct estimator *estimator = estimator_of(which);
	unsigned long terms = attribution_terms(attribution, domain);
	unsigned int term;

	if (put_package_lane(message, which) || put_sharing(message, which) ||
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

int model_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	return dump_package_lanes(page, dump, write_model);
}
