/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_ATTRIBUTION_H
#define GERYON_MODEL_ATTRIBUTION_H

#include "books.h"
#include "estimates.h"
#include "estimator.h"
#include "regression.h"

/* All that one package has learned. Zero it, and call attribution_init(); it must not move then. */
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

/* What one domain has to share out for one window. */
struct pot {
	enum geryon_domain domain;
	unsigned int lane;
	u64 dynamic_uj;
	u64 usage_uj;
	u64 ratio_uj;
	u64 static_share_uj; /* static x CPU time / capacity */
	/* To learn from: the debt and the floor at zero would bias dynamic_uj. */
	u64 measured_uj;
	struct static_power *static_power; /* if this package keeps the domain's books */
	u64 static_uw;
	u64 static_deviation_uj; /* how far the static part may be out */
	bool partial;
};

void pot_divide(struct pot *pot, u64 static_uj, u64 dynamic_uj, const struct workload *workload);
/* Books the static part of a busy stretch, and fills the pot with the rest. */
void pot_fill(struct pot *pot, struct books *books, struct power_sample *busy,
	      const struct workload *workload);

static inline enum cost_kind cost_kind_of(enum geryon_domain domain)
{
	return domain == GERYON_DOMAIN_DRAM ? COST_DRAM : COST_PACKAGE;
}

/* A bit for each term that the domain's regression may use. */
u32 attribution_terms(const struct attribution *attribution, enum geryon_domain domain);

void attribution_init(struct attribution *attribution);
/* Once a window, and then attribution_pay() for each domain, the package's first. */
void attribution_begin(struct attribution *attribution, const struct regression_settings *settings,
		       struct workload *workload);
/* Adds to each runner's estimates, and says what kinds of runner the energy went to. */
struct payout attribution_pay(struct attribution *attribution,
			      const struct regression_settings *settings, struct workload *workload,
			      const struct pot *pot);
/* Instead of that, where the caller has set the package's weights and nothing is to be learned. */
struct payout attribution_pay_by_weight(const struct attribution *attribution,
					const struct workload *workload, const struct pot *pot,
					u64 weight_sum);

#endif
