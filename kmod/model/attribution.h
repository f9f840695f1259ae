/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_ATTRIBUTION_H
#define GERYON_MODEL_ATTRIBUTION_H

#include "books.h"
#include "estimator.h"
#include "regression.h"

/* All that one package has learned. Zero it, and call gy_attribution_init(); it must not move then. */
struct attribution {
	u64 windows;
	u32 tdp_mw; /* the caller's to set, if it is known */
	struct evidence evidence;
	struct typical_rates typical;
	struct history history;
	struct regression regressions[GERYON_NR_DOMAINS];
	struct tracking tracking;
	struct estimator estimators[NR_COST_KINDS];
	u64 weight_sums[NR_COST_KINDS];

	/* The filters' memory. */
	fine package_covariance[TRIANGLE(STATE_OWN + MAX_OWN_STATES * MAX_TRACKED)];
	fine dram_covariance[TRIANGLE(STATE_OWN + MAX_TRACKED)];
};

/* One domain's energy in one window. */
struct window_energy {
	enum geryon_domain domain;
	unsigned int domain_index; /* where its shares go in a sample */
	struct books_entry entry;

	/* These go by CPU time alone. */
	u64 usage_uj;
	u64 ratio_uj;
	u64 static_share_uj; /* static x CPU time / capacity */

	/* To learn from: the debt and the floor at zero would bias the entry's dynamic_uj. */
	u64 measured_uj;
	struct static_power *static_power; /* if this package keeps the domain's books */
	u64 static_uw;
	u64 static_deviation_uj; /* how far the static part may be out */
	bool partial;
};

/* Sets the figures that go by CPU time, once the entry has its dynamic part of @busy_uj. */
void gy_window_energy_set_busy(struct window_energy *energy, u64 busy_uj,
			       const struct activity *activity);
/* Divides a busy interval by the books' static level, and sets those figures too. */
void gy_window_energy_divide(struct window_energy *energy, struct books *books,
			     struct power_sample *busy, const struct activity *activity);

static inline enum cost_kind cost_kind_of(enum geryon_domain domain)
{
	return domain == GERYON_DOMAIN_DRAM ? COST_DRAM : COST_PACKAGE;
}

static inline const struct estimator *attribution_estimator(const struct attribution *attribution,
							    enum geryon_domain domain)
{
	return &attribution->estimators[cost_kind_of(domain)];
}

/* A bit for each term that the domain's regression may use. */
u32 gy_attribution_terms(const struct attribution *attribution, enum geryon_domain domain);

void gy_attribution_init(struct attribution *attribution);
/* Once a window, and then gy_attribution_share() for each domain, the package's first. */
void gy_attribution_begin(struct attribution *attribution,
			  const struct regression_settings *settings, struct activity *activity);
/* Sets each sample's shares of the domain, and the entry's paid_uj. */
void gy_attribution_share(struct attribution *attribution,
			  const struct regression_settings *settings, struct activity *activity,
			  struct window_energy *energy);
/* The same, where the caller has set the package's weights and nothing is to be learned. */
void gy_attribution_share_by_weight(const struct attribution *attribution,
				    struct activity *activity, struct window_energy *energy,
				    u64 weight_sum);

#endif
