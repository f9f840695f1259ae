/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module would make of a model file, without the module. */
#ifndef GERYONCTL_MODEL_CHECK_H
#define GERYONCTL_MODEL_CHECK_H

#include <stdbool.h>

/* Each of @points is the inputs' values, with commas between. Exits if the file is refused. */
void model_check(const char *path, char **points, bool as_json);

#endif /* GERYONCTL_MODEL_CHECK_H */
