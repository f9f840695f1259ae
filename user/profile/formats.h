/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile for people and for other programs. It must have been added up. */
#ifndef GERYON_PROFILE_FORMATS_H
#define GERYON_PROFILE_FORMATS_H

#include <stdio.h>

#include <jansson.h>

#include "tree.h"

/* A failure to write is left in @file, for ferror(). */
void write_folded(FILE *file, const struct profile *profile);
void write_json(FILE *file, const struct profile *profile);
void write_pprof(FILE *file, const struct profile *profile);
void write_svg(FILE *file, const struct profile *profile);
void write_html(FILE *file, const struct profile *profile);

/* From JSON or folded stacks. Exits, saying why, if it is neither. */
struct profile *profile_read(const char *path);
/* Each returns NULL, or a problem for the caller to free. */
char *parse_folded(struct profile *profile, const GString *text);
char *parse_json(struct profile *profile, const GString *text);
/* Whatever is read must stay below this in sum, so that differences have a sign. */
#define MAX_SUM (1ULL << 62)

/* Such as "12.3 J in 1.00 s of CPU time". The caller frees it. */
char *describe_profile(const struct profile *profile);
/* Such as "+1.23 J". The caller frees it. */
char *describe_change(const struct usage *usage);
/* On standard output, with the first @limit functions. */
void print_summary(const struct profile *profile, unsigned int limit);
json_t *functions_to_json(const struct profile *profile);
/* What makes it less than whole, a sentence each. */
GPtrArray *list_losses(const struct profile *profile);

#endif /* GERYON_PROFILE_FORMATS_H */
