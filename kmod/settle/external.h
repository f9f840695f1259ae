/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_EXTERNAL_H
#define GERYON_SETTLE_EXTERNAL_H

#include "model/prediction.h"

struct gathered;
struct window;

/* One allocation, for kvfree(). */
struct external_model {
	char name[GERYON_MAX_EXTERNAL_NAME + 1];
	u32 interval_ms;
	struct predictor predictor;
	s64 biases[GERYON_MAX_LAYERS][GERYON_MAX_LAYER_WIDTH];
	s32 weights[GERYON_MAX_WEIGHTS];

	u64 samples;
	u64 power_uw;
	u64 values[GERYON_MAX_INPUTS];
	u64 out_of_range;
	u64 inputs_out_of_range[GERYON_MAX_INPUTS];
};

/* Of all the models since the module was loaded. Every figure only grows. */
struct external_books {
	u64 settled_ns; /* zero until a model is loaded */
	u64 predicted_uj;
	u64 total_uj;
	u64 static_uj;
	u64 tasks_uj;
	u64 unattributed_uj;
};

/* Reading these needs gy_ledger_lock. The functions take it themselves. */
extern struct external_model *gy_external_model;
extern struct external_books gy_external_books;

/* Pays what the old model owes, and frees it. @model may be NULL. */
void gy_external_replace(struct external_model *model);
void gy_external_settle(const struct window *window, const struct gathered *gathered);

void gy_external_exit(void);

#endif
