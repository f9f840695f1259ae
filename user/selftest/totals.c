// SPDX-License-Identifier: GPL-2.0-or-later
/* What the comparison with powercap says of Geryon's totals, and of its units. */
#include <math.h>

#include "selftest.h"

/* Powercap rounds the fixed DRAM unit up by 0.27%. */
#define TOLERANCE 0.005
/* With a wider margin, agreement says too little to be a pass. */
#define MAX_TOTAL_MARGIN 0.025
/* A wrong unit is wrong by a factor of two at least. */
#define MAX_UNIT_MARGIN 0.2
#define UNIT_FACTOR M_SQRT2
/* A laptop's short turbo reaches four times its TDP. */
#define MAX_TDPS 6
#define TOO_ROUGH "too rough to tell; try a longer --duration"

static void judge_total(struct finding *finding, const struct pairing *pairing)
{
	double difference_uj = pairing->geryon_uj - pairing->powercap_uj;

	if (pairing->why_not) {
		finding_note(finding, "%s", pairing->why_not);
		return;
	}
	finding_set_figure(finding, "powercap_uj", pairing->powercap_uj);
	finding_set_figure(finding, "margin_uj", pairing->margin_uj);
	if (pairing->has_book)
		finding_set_figure(finding, "geryon_uj", pairing->geryon_uj);

	if (!pairing->geryon_uj && !pairing->powercap_uj) {
		/* Other domains may be dead by design, or at rest. */
		finding_conclude(finding,
				 pairing->domain == GERYON_DOMAIN_PACKAGE ? VERDICT_FAIL :
									    VERDICT_NOT_CHECKED,
				 "the counter did not move");
		return;
	}
	if (!pairing->has_book) {
		finding_conclude(finding, VERDICT_FAIL,
				 "powercap counted %.3f J in a domain that Geryon lacks",
				 pairing->powercap_uj / 1e6);
		return;
	}
	finding_note(finding, "Geryon %.3f J, powercap %.3f +/- %.3f J", pairing->geryon_uj / 1e6,
		     pairing->powercap_uj / 1e6, pairing->margin_uj / 1e6);
	if (fabs(difference_uj) > pairing->margin_uj + TOLERANCE * pairing->powercap_uj)
		finding_conclude(finding, VERDICT_FAIL, "over %g%% apart", 100 * TOLERANCE);
	else if (pairing->margin_uj > MAX_TOTAL_MARGIN * pairing->powercap_uj)
		finding_note(finding, TOO_ROUGH);
	else
		finding->verdict = VERDICT_PASS;
}

/* The module does not tell its unit, so that is its energy over the counts that powercap saw. */
static void compare_units(struct finding *finding, const struct pairing *pairing)
{
	double factor = pairing->geryon_uj / pairing->powercap_uj;

	finding_set_figure(finding, "geryon_count_nj", 1e3 * factor * pairing->count_uj);
	finding_set_figure(finding, "powercap_count_nj", 1e3 * pairing->count_uj);
	finding_note(finding, "a count is %.1f uJ to Geryon, %.1f uJ to powercap",
		     factor * pairing->count_uj, pairing->count_uj);
	if (pairing->margin_uj > MAX_UNIT_MARGIN * pairing->powercap_uj)
		finding_note(finding, TOO_ROUGH);
	else if (factor > UNIT_FACTOR || factor < 1 / UNIT_FACTOR)
		finding_conclude(finding, VERDICT_FAIL, "one of them is wrong");
	else
		finding->verdict = VERDICT_PASS;
}

static void judge_unit(struct finding *finding, const struct pairing *pairing)
{
	double power_mw =
		pairing->interval_ns ? 1e6 * pairing->geryon_uj / pairing->interval_ns : 0;

	if (power_mw > 0) {
		finding_set_figure(finding, "power_mw", power_mw);
		finding_note(finding, "%.2f W", power_mw / 1e3);
	}
	if (pairing->why_not)
		finding_note(finding, "%s", pairing->why_not);
	else if (pairing->geryon_uj <= 0 || pairing->powercap_uj <= 0)
		finding_note(finding, "there are not two moving counters to compare");
	else
		compare_units(finding, pairing);

	if (pairing->unit_uncertain)
		finding_note(finding, "the kernel's drivers may differ on this CPU's unit");
	/* The two may be wrong alike. */
	if (pairing->tdp_mw != GERYON_UNKNOWN && power_mw > MAX_TDPS * (double)pairing->tdp_mw)
		finding_conclude(finding, VERDICT_FAIL, "over %d times the TDP of %g W", MAX_TDPS,
				 (double)pairing->tdp_mw / 1e3);
}

static void judge_each(struct selftest *test,
		       void (*judge)(struct finding *, const struct pairing *))
{
	const struct comparison *comparison = comparison_get(test);

	if (comparison->why_not)
		finding_note(finding_add(&test->findings, NULL), "%s", comparison->why_not);
	for (unsigned int i = 0; i < comparison->pairings->len; i++) {
		const struct pairing *pairing =
			&g_array_index(comparison->pairings, struct pairing, i);

		judge(finding_add_for(&test->findings, pairing->domain, pairing->package,
				      pairing->die),
		      pairing);
	}
}

void check_totals(struct selftest *test)
{
	judge_each(test, judge_total);
}

void check_units(struct selftest *test)
{
	judge_each(test, judge_unit);
}
