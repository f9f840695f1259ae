/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_REGRESSION_H
#define GERYON_MODEL_REGRESSION_H

#include "activity.h"

struct regression_settings {
	u32 memory_ms;
	u32 error_threshold_ppm; /* a model with less error than this is left as it is */
	u32 ridge_ppm;
	u32 lasso_ppm;
};

#define REGRESSION_DEFAULTS                                                                      \
	{                                                                                        \
		.memory_ms = 20000, .error_threshold_ppm = 5000, .ridge_ppm = 25, .lasso_ppm = 3 \
	}

/* A package's features over time. All its domains learn from the same ones. */
struct history {
	u64 seen_ns;
	u64 sample_ns;
	fixed smoothing; /* the latest sample's weight in smooth[] */
	fixed weight; /* and in means[] and products[] */
	fixed smooth[NR_TERMS];
	fixed means[NR_TERMS];
	fixed products[NR_TERMS][NR_TERMS]; /* the lower triangle */

	/* Too large for a kernel stack. */
	fixed scaled[NR_TERMS][NR_TERMS];
	fixed elimination[NR_TERMS][NR_TERMS + 1];
};

/* One domain's model. */
struct regression {
	fixed coefficients[NR_TERMS]; /* watts per unit; never negative */
	u64 samples;
	u64 fits;
	fixed error_w; /* mean absolute, of recent predictions */
	fixed mean_w;

	fixed smooth_w;
	fixed static_w;
	fixed products[NR_TERMS]; /* with the whole power, static included */
	u32 terms_in_use;
	u64 since_fit_ns;
};

fixed gy_regression_predict(const fixed *coefficients, const fixed *totals);

/* Once a sample, and then gy_regression_learn() for each domain. */
void gy_history_add(struct history *history, const struct regression_settings *settings,
		    const fixed *totals, u64 duration_ns);
/* @allowed has a bit for each term that the model may use. */
void gy_regression_learn(struct regression *regression, struct history *history,
			 const struct regression_settings *settings, fixed dynamic_w,
			 fixed static_w, u32 allowed);

#endif
