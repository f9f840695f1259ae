/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rows of a self-test's report. People paste it in public, so no text here may come from
 * a task, a user, a cgroup, a path or another program's error message.
 */
#ifndef GERYONCTL_SELFTEST_FINDINGS_H
#define GERYONCTL_SELFTEST_FINDINGS_H

#include <libgeryon.h>

#include "report.h"

enum verdict {
	VERDICT_NOT_CHECKED,
	VERDICT_PASS,
	VERDICT_FAIL,
	NR_VERDICTS,
};

struct finding {
	const char *check;
	char *subject; /* NULL if it is the whole check */
	enum verdict verdict;
	GString *detail;
	json_t *figures;
};

struct findings {
	GPtrArray *rows;
	const char *check; /* the one that is running */
};

extern const struct column finding_columns[];

void findings_init(struct findings *findings);
void findings_clear(struct findings *findings);
unsigned int findings_count(const struct findings *findings, enum verdict verdict);
void findings_print(const struct findings *findings, struct report *report);

/* A finding is not checked until it is concluded otherwise. */
struct finding *finding_add(struct findings *findings, const char *subject);
struct finding *finding_add_for(struct findings *findings, enum geryon_domain domain,
				uint64_t package, uint64_t die);

/* Each of these adds a clause to the detail. */
void finding_note(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_conclude(struct finding *finding, enum verdict verdict, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* For JSON, rounded. @key ends in the unit. */
void finding_set_figure(struct finding *finding, const char *key, double value);

#endif /* GERYONCTL_SELFTEST_FINDINGS_H */
