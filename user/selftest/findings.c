// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>

#include "selftest.h"

static const char *const verdict_names[NR_VERDICTS] = {
	[VERDICT_NOT_CHECKED] = "not-checked",
	[VERDICT_PASS] = "pass",
	[VERDICT_FAIL] = "fail",
};

static union cell get_result(void *finding, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .text = verdict_names[((struct finding *)finding)->verdict] };
}

static union cell get_detail(void *finding, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .text = ((struct finding *)finding)->detail->str };
}

const struct column finding_columns[] = {
	{ "check", "CHECK", COLUMN_TEXT, column_text_at, offsetof(struct finding, check),
	  .help = "the check's name" },
	{ "subject", "SUBJECT", COLUMN_TEXT, column_text_at, offsetof(struct finding, subject),
	  .help = "the domain, counter or rule that the row is about" },
	{ "result", "RESULT", COLUMN_TEXT, get_result, .help = "pass, fail or not-checked" },
	{ "detail", "DETAIL", COLUMN_TEXT, get_detail,
	  .help = "what was seen, or why nothing was" },
	{ 0 },
};

static void finding_free(void *row)
{
	struct finding *finding = row;

	g_free(finding->subject);
	g_string_free(finding->detail, TRUE);
	json_decref(finding->figures);
	g_free(finding);
}

void findings_init(struct findings *findings)
{
	*findings = (struct findings){ .rows = g_ptr_array_new_with_free_func(finding_free) };
}

void findings_clear(struct findings *findings)
{
	g_ptr_array_unref(findings->rows);
}

unsigned int findings_count(const struct findings *findings, enum verdict verdict)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < findings->rows->len; i++)
		count += ((struct finding *)findings->rows->pdata[i])->verdict == verdict;
	return count;
}

static void add_figures(json_t *object, void *finding)
{
	json_object_update(object, ((struct finding *)finding)->figures);
}

void findings_print(const struct findings *findings, struct report *report)
{
	unsigned int passed = findings_count(findings, VERDICT_PASS);
	unsigned int failed = findings_count(findings, VERDICT_FAIL);
	unsigned int not_checked = findings_count(findings, VERDICT_NOT_CHECKED);

	json_object_set_new(report->members, "passed", json_integer(passed));
	json_object_set_new(report->members, "failed", json_integer(failed));
	json_object_set_new(report->members, "not_checked", json_integer(not_checked));
	if (report->has_defaults)
		report->extend_json_row = add_figures;
	report_print(report, "checks", findings->rows->pdata, findings->rows->len);
	if (report->format == REPORT_TABLE && report->headings)
		printf("\n%u passed, %u failed, %u not checked\n", passed, failed, not_checked);
}

struct finding *finding_add(struct findings *findings, const char *subject)
{
	struct finding *finding = g_new(struct finding, 1);

	*finding = (struct finding){
		.check = findings->check,
		.subject = g_strdup(subject),
		.verdict = VERDICT_NOT_CHECKED,
		.detail = g_string_new(NULL),
		.figures = json_object(),
	};
	g_ptr_array_add(findings->rows, finding);
	return finding;
}

struct finding *finding_add_for(struct findings *findings, enum geryon_domain domain,
				uint64_t package, uint64_t die)
{
	const char *name = geryon_domain_name(domain);
	g_autoptr(GString) subject = g_string_new(name ? name : "unknown");

	g_string_append_printf(subject, " %" PRIu64, package);
	if (die != GERYON_UNKNOWN)
		g_string_append_printf(subject, " die %" PRIu64, die);
	return finding_add(findings, subject->str);
}

void finding_conclude(struct finding *finding, enum verdict verdict, const char *format, ...)
{
	va_list arguments;

	if (verdict != NR_VERDICTS)
		finding->verdict = verdict;
	if (finding->detail->len)
		g_string_append(finding->detail, "; ");
	va_start(arguments, format);
	g_string_append_vprintf(finding->detail, format, arguments);
	va_end(arguments);
}

void finding_set_figure(struct finding *finding, const char *key, double value)
{
	json_object_set_new(finding->figures, key, json_integer(llround(value)));
}
