/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holds the mean energy of stat's runs to a budget, and to a baseline. */
#ifndef GERYONCTL_STAT_GATE_H
#define GERYONCTL_STAT_GATE_H

#include "stat_baseline.h"

struct gate {
	double max_uj; /* NAN if there is none */
	const struct baseline *baseline; /* or NULL */
	double tolerance_percent;
	bool any_command; /* the baseline's may differ */
};

enum gate_outcome {
	GATE_PASSED,
	GATE_EXCEEDED,
	GATE_REFUSED,
};

struct verdict {
	enum gate_outcome outcome;
	double limit_uj; /* the lower of the two */
	double change_percent; /* from the baseline; NAN if there is none, or on refusal */
	char *message;
	GPtrArray *warnings;
};

bool gate_is_set(const struct gate *gate);
/* Why no run under @result's conditions could be judged, or NULL. The caller frees the text. */
char *gate_objection(const struct gate *gate, const struct stat_result *result);

struct verdict gate_judge(const struct gate *gate, const struct stat_result *result);
void verdict_clear(struct verdict *verdict);

#endif /* GERYONCTL_STAT_GATE_H */
