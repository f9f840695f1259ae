/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GERYONCTL_MODEL_COLUMNS_H
#define GERYONCTL_MODEL_COLUMNS_H

#include <libgeryon.h>

#include "column.h"

struct coefficient_row {
	const struct geryon_model *model;
	const struct geryon_coefficient *coefficient;
};

/* A row is a struct geryon_model. */
extern const struct column model_columns[];
/* A row is a struct coefficient_row. */
extern const struct column coefficient_columns[];

#endif /* GERYONCTL_MODEL_COLUMNS_H */
