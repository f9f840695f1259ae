// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctl/stat/stat.h"
#include "test.h"

#define JOULE 1e6

static struct stat_result result;
static struct baseline baseline;

static char *command[] = { "true", "bad\xff", NULL };

static struct conditions usual_conditions(void)
{
	return (struct conditions){
		.source = g_strdup("rapl-msr"),
		.cpu = g_strdup("Xeon"),
		.estimator = g_strdup("energy"),
		.domains = g_strdup("package+dram"),
		.command = quote_command(command),
		.setup = json_pack("{ss}", "cpus", "8"),
	};
}

static int set_up(void **state G_GNUC_UNUSED)
{
	result = (struct stat_result){
		.command = command,
		.conditions = usual_conditions(),
		.domains = GERYON_DEFAULT_DOMAINS,
		.counters = g_new0(char *, 1),
		.measured = true,
		.complete = true,
		.runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
	};
	baseline = (struct baseline){ .conditions = usual_conditions() };
	sample_add(&baseline.sample, 100 * JOULE, 0);
	sample_add(&baseline.sample, 100 * JOULE, 0);
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	result_clear(&result);
	conditions_clear(&baseline.conditions);
	return 0;
}

static void add_run(double energy_j, int wait_status)
{
	struct run run = { .wait_status = wait_status };

	run.figures[FIGURE_ESTIMATES_UJ] = energy_j * JOULE;
	run.figures[FIGURE_MACHINE_UJ] = 1000 * JOULE;
	g_array_append_val(result.runs, run);
}

/* @words are sought in the message and the warnings. */
static void assert_verdict(double max_j, const struct baseline *against, enum gate_outcome outcome,
			   unsigned int warnings, const char *words)
{
	struct gate gate = { max_j * JOULE, against, .tolerance_percent = 5 };
	struct verdict verdict = gate_judge(&gate, &result);
	bool found = strstr(verdict.message, words);

	for (unsigned int i = 0; i < verdict.warnings->len; i++)
		found |= strstr(verdict.warnings->pdata[i], words) != NULL;
	assert_int_equal(verdict.outcome, outcome);
	assert_int_equal(verdict.warnings->len, warnings);
	if (!found)
		fail_msg("'%s' lacks '%s'", verdict.message, words);
	verdict_clear(&verdict);
}

TEST(the_spread_is_that_of_a_sample)
{
	struct spread spread = spread_of((double[]){ 2, 4, 4, 4, 5, 5, 7, 9 }, 8);

	assert_true(spread.mean == 5 && spread.min == 2 && spread.max == 9);
	assert_true(fabs(spread.stddev - sqrt(32.0 / 7)) < 1e-12);
	assert_true(fabs(spread_percent(spread) - 42.7618) < 1e-4);
	assert_true(spread_of((double[]){ 1e15 + 1, 1e15 + 2, 1e15 + 3 }, 3).stddev == 1);
}

TEST(what_cannot_be_known_is_not_zero)
{
	assert_true(isnan(spread_of(NULL, 0).mean));
	assert_true(isnan(spread_of((double[]){ 3 }, 1).stddev));
	assert_true(isnan(spread_of((double[]){ 3, NAN }, 2).mean));
	assert_true(isnan(spread_of((double[]){ 3, NAN }, 2).min));
	assert_true(isnan(spread_percent(spread_of((double[]){ 0, 0 }, 2))));
}

TEST(the_mean_may_reach_the_lower_limit_and_no_more)
{
	for (int i = 0; i < 30; i++)
		add_run(i % 2 ? 104 : 106, 0);
	assert_verdict(105, NULL, GATE_PASSED, 0, "within");
	assert_verdict(104.999, NULL, GATE_EXCEEDED, 0, "over");
	assert_verdict(NAN, &baseline, GATE_PASSED, 0, "+5.0%");
	assert_verdict(104, &baseline, GATE_EXCEEDED, 0, "limit of 104.0 J");
	add_run(106, 0);
	assert_verdict(200, &baseline, GATE_EXCEEDED, 0, "limit of 105.0 J");
}

TEST(a_limit_beyond_64_bits_is_held_within_them)
{
	struct gate gate = { NAN, &baseline, .tolerance_percent = 500 };
	struct verdict verdict;

	baseline.sample.mean_uj = 9e18;
	add_run(1, 0);
	verdict = gate_judge(&gate, &result);
	assert_int_equal(verdict.outcome, GATE_PASSED);
	assert_true(verdict.limit_uj >= 9e18 && verdict.limit_uj < 0x1p63);
	verdict_clear(&verdict);
}

TEST(a_crash_is_no_saving)
{
	add_run(100, 0);
	result.complete = false;
	assert_verdict(200, NULL, GATE_REFUSED, 0, "cut short");
	add_run(1, W_EXITCODE(0, SIGSEGV));
	assert_verdict(200, &baseline, GATE_REFUSED, 0, "failed");
	assert_int_equal(result_count_successes(&result), 1);
	assert_int_equal(shell_status(result_run(&result, 1)->wait_status), 139);
}

TEST(absent_energy_is_refused)
{
	add_run(0, 0);
	result_run(&result, 0)->figures[FIGURE_MACHINE_UJ] = 0;
	assert_verdict(200, NULL, GATE_REFUSED, 0, "stood still");
	add_run(NAN, 0);
	assert_verdict(200, NULL, GATE_REFUSED, 0, "gave no figure");
	result.sensor_failed = true;
	assert_verdict(200, NULL, GATE_REFUSED, 0, "stuck");
	result.domains = 0;
	assert_verdict(200, NULL, GATE_REFUSED, 0, "no energy");
}

TEST(a_baseline_from_other_conditions_is_refused)
{
	add_run(1, 0);
	baseline.conditions.domains[7] = '\0';
	assert_verdict(NAN, &baseline, GATE_REFUSED, 0, "another set of domains: 'package'");
	baseline.conditions.estimator[0] = 'x';
	assert_verdict(NAN, &baseline, GATE_REFUSED, 0, "another estimator");
	baseline.conditions.cpu[0] = 'x';
	assert_verdict(NAN, &baseline, GATE_REFUSED, 0, "another CPU");
	baseline.conditions.source[0] = 'x';
	assert_verdict(NAN, &baseline, GATE_REFUSED, 0, "another source");
}

TEST(students_tail_agrees_with_the_tables)
{
	/* Degrees of freedom, t, and the chance of more. */
	static const double cases[][3] = { { 1, 6.314, 0.05 },	 { 2, 9.925, 0.005 },
					   { 5, 2.571, 0.025 },	 { 10, 3.581, 0.0025 },
					   { 29, 2.462, 0.01 },	 { 7, 0, 0.5 },
					   { 200, 2.601, 0.005 } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_true(fabs(student_tail(cases[i][1], cases[i][0]) / cases[i][2] - 1) < 0.002);
	assert_true(student_tail(INFINITY, 3) < 1e-12);
}

/* They are so much over and under @energy_j in turn. */
static struct sample sample_of(unsigned int count, double energy_j, double noise, double share)
{
	struct sample sample = { 0 };

	for (unsigned int i = 0; i < count; i++)
		sample_add(&sample, energy_j * JOULE * (i % 2 ? 1 + noise : 1 - noise), share);
	return sample;
}

static enum gate_outcome judge(struct sample before, struct sample now)
{
	return change_judge(change_between(&before, &now), 1.05, 0.05);
}

TEST(with_one_load_and_no_drift_it_is_welchs_test)
{
	struct sample before = sample_of(40, 10, 0.03, 0.2), now = sample_of(60, 12, 0.06, 0.2);
	struct change change = change_between(&before, &now);
	double of_before = 0.03 * 0.03 / 39, of_now = 0.06 * 0.06 / 59;

	assert_true(fabs(change.estimate - log(1.2)) < 1e-9);
	assert_true(fabs(change.error - sqrt(of_before + of_now)) < 1e-9);
	assert_true(fabs(change.freedom - 92.13) < 0.01);
}

TEST(noise_needs_more_runs_either_way)
{
	for (int worse = 0; worse < 2; worse++) {
		double now_j = worse ? 11 : 10;

		assert_int_equal(judge(sample_of(6, 10, 0.1, 0), sample_of(6, now_j, 0.1, 0)),
				 GATE_UNDECIDED);
		assert_int_equal(judge(sample_of(50, 10, 0.1, 0), sample_of(50, now_j, 0.1, 0)),
				 worse ? GATE_EXCEEDED : GATE_PASSED);
	}
}

TEST(runs_in_turns_are_judged_in_pairs)
{
	struct stat_result against = result;
	struct gate gate = { NAN, .tolerance_percent = 5, .against = &against };
	struct verdict verdict;

	/* The machine's level triples, and each pair is 9 or 11% apart. */
	for (int i = 0; i < 5; i++)
		add_run(10 + 5 * i, 0);
	result.runs = g_array_new(FALSE, FALSE, sizeof(struct run));
	for (int i = 0; i < 5; i++)
		add_run((10 + 5 * i) * (i % 2 ? 1.09 : 1.11), 0);
	verdict = gate_judge(&gate, &result);
	assert_int_equal(verdict.outcome, GATE_EXCEEDED);
	assert_true(verdict.error_percent > 0.3 && verdict.error_percent < 0.6);
	verdict_clear(&verdict);
	g_array_unref(against.runs);
}

TEST(a_new_neighbour_is_neither_a_regression_nor_a_saving)
{
	struct sample alone = sample_of(20, 10, 0.01, 0);

	assert_int_equal(judge(alone, sample_of(20, 11, 0.01, 0)), GATE_EXCEEDED);
	assert_int_equal(judge(alone, sample_of(20, 11, 0.01, 0.5)), GATE_UNDECIDED);
	assert_int_equal(judge(alone, sample_of(20, 9, 0.01, 0.5)), GATE_UNDECIDED);
	assert_int_equal(judge(alone, sample_of(20, 30, 0.01, 0.5)), GATE_EXCEEDED);
}

TEST(a_neighbour_that_comes_and_goes_is_taken_out)
{
	struct sample now = sample_of(10, 10, 0.01, 0);

	for (int i = 0; i < 30; i++)
		sample_add(&now, 12 * JOULE, 0.5);
	assert_int_equal(judge(sample_of(20, 10, 0.01, 0), now), GATE_PASSED);
}

TEST(drift_does_not_average_out_against_a_stored_baseline)
{
	struct sample drifting = { 0 }, now = sample_of(50, 11, 0.03, 0);

	for (int i = 0; i < 50; i++)
		sample_add(&drifting, (i < 25 ? 9.5 : 10.5) * JOULE, 0);
	assert_int_equal(judge(sample_of(50, 10, 0.05, 0), now), GATE_EXCEEDED);
	assert_int_equal(judge(drifting, now), GATE_UNDECIDED);
}

TEST(a_gate_that_cannot_tell_says_what_would_help)
{
	add_run(90, 0);
	add_run(110, 0);
	assert_false(
		gate_has_enough(&(struct gate){ 100 * JOULE, .tolerance_percent = 5 }, &result));
	assert_verdict(100, NULL, GATE_UNDECIDED, 0, "--max-runs");
	assert_verdict(NAN, &baseline, GATE_UNDECIDED, 0, "too much for this baseline");
	baseline.sample = sample_of(2, 100, 0, 0.9);
	assert_verdict(NAN, &baseline, GATE_UNDECIDED, 0, "0% of the CPU time, and 90% in the");
}

TEST(one_run_is_simply_over_a_budget_or_not)
{
	add_run(100, 0);
	assert_verdict(100, NULL, GATE_PASSED, 0, "within");
	assert_verdict(99.99, NULL, GATE_EXCEEDED, 0, "over");
}

TEST(doubts_are_warnings)
{
	add_run(100, 0);
	baseline.sample = sample_of(1, 100, 0, 0);
	assert_verdict(NAN, &baseline, GATE_PASSED, 1, "one run against one");
	result.measured = false;
	assert_verdict(NAN, &baseline, GATE_PASSED, 2, "only CPU time");
	result_run(&result, 0)->figures[FIGURE_OTHERS_SHARE] = 0.9;
	result_run(&result, 0)->figures[FIGURE_OTHERS_CPU_NS] = 1e9;
	result.busiest_unit = g_strdup("a\033.service");
	assert_verdict(200, NULL, GATE_PASSED, 2, "most of it in a\\x1b.service");
}

TEST(a_unit_holds_only_its_own_cgroups)
{
	assert_true(unit_holds("a.service", "/system.slice/a.service/worker"));
	assert_true(unit_holds("system.slice", "/system.slice/a.service"));
	assert_true(unit_holds("job@*.service", "/system.slice/system-job.slice/job@1.service"));
	assert_true(unit_holds("/a", "/a/b"));
	assert_false(unit_holds("/a", "/ab"));
	assert_false(unit_holds("a.service", "/system.slice/ba.service"));
	assert_false(unit_holds("a.service", "/system.slice/b.service/a.service"));
	assert_false(unit_holds("a.service",
				"/user.slice/user-7.slice/user@7.service/app.slice/a.service"));
}

/* Writes the result with @from replaced by @to, and reads it as the baseline. */
static char *read_back(const char *from, const char *to)
{
	g_autofree char *written = NULL, *path = NULL;
	g_autoptr(GString) text = NULL;
	size_t length;
	FILE *stream = open_memstream(&written, &length);
	char *problem;

	stat_write_json(stream, &result, NULL);
	fclose(stream);
	text = g_string_new(written);
	assert_true(g_string_replace(text, from, to, 0));
	close(g_file_open_tmp(NULL, &path, NULL));
	assert_true(g_file_set_contents(path, text->str, -1, NULL));
	conditions_clear(&baseline.conditions);
	problem = baseline_read(&baseline, path);
	unlink(path);
	return problem;
}

TEST(a_report_is_a_baseline)
{
	add_run(30, 0);
	add_run(50, 0);
	assert_null(read_back("\n", "\r\n"));
	assert_true(baseline.sample.mean_uj == 40 * JOULE);
	assert_verdict(NAN, &baseline, GATE_UNDECIDED, 0, "+0.0%");
}

TEST(a_baseline_of_another_command_or_setup_is_refused)
{
	add_run(30, 0);
	assert_null(read_back("\"true\"", "\"false\""));
	assert_verdict(NAN, &baseline, GATE_REFUSED, 0, "another command: 'false ");
	assert_null(read_back("\"true\",\n    \"", "\"true "));
	assert_verdict(NAN, &baseline, GATE_REFUSED, 0, "--any-command");
	assert_null(read_back("\"8\"", "\"64\""));
	assert_verdict(NAN, &baseline, GATE_REFUSED, 0, "another setup.cpus: '64', not '8'");
}

TEST(a_baseline_with_no_setup_still_serves)
{
	add_run(30, 0);
	assert_null(read_back("  \"setup\": {\n    \"cpus\": \"8\"\n  },\n", ""));
	assert_verdict(NAN, &baseline, GATE_PASSED, 1, "+0.0%");
	assert_null(read_back("\"others_share\"", "\"unknown\""));
	assert_verdict(NAN, &baseline, GATE_PASSED, 1, "+0.0%");
}

TEST(a_bad_baseline_says_what_is_wrong)
{
	static const char *const cases[][3] = {
		{ "\"cpu\":", "cpu:", "line 12 is not JSON" },
		{ STAT_FORMAT, "other", "not a report" },
		{ "_version\": 1", "_version\": 2", "version 2" },
		{ "\"cpu\"", "\"gpu\"", "\"cpu\" is missing" },
		{ "\"dram\"", "7", "not a name" },
		{ "\"energy\"", "\"joules\"", "\"estimator\" is not one of" },
		{ "\"true\"", "7", "not a list of words" },
		{ "\"8\"", "8", "not text" },
		{ "\"runs\"", "\"walks\"", "no runs" },
		{ "\"exit_status\": 0", "\"exit_status\": 3", "run 1 failed, with status 3" },
		{ "30000000", "null", "run 1 has no energy" },
		{ "30000000", "\"30 J\"", "not microjoules" },
		{ "30000000", "-1", "not microjoules" },
		{ "30000000", "0", "no energy at all" },
		{ "\"complete\": true", "\"complete\": false", "cut short" },
		{ "failed\": false", "failed\": true", "stuck" },
		{ "\"doubt\": null", "\"doubt\": \"why\"", "in doubt" },
		{ "\"others_share\": 0.0", "\"others_share\": 2", "from 0 to 1" },
	};

	add_run(30, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *problem = read_back(cases[i][0], cases[i][1]);

		if (!problem || !strstr(problem, cases[i][2]))
			fail_msg("'%s' lacks '%s'", problem ? problem : "", cases[i][2]);
	}
}

#define WITH_RESULT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_spread_is_that_of_a_sample),
		cmocka_unit_test(what_cannot_be_known_is_not_zero),
		WITH_RESULT(the_mean_may_reach_the_lower_limit_and_no_more),
		WITH_RESULT(a_limit_beyond_64_bits_is_held_within_them),
		WITH_RESULT(a_crash_is_no_saving),
		WITH_RESULT(absent_energy_is_refused),
		WITH_RESULT(a_baseline_from_other_conditions_is_refused),
		cmocka_unit_test(students_tail_agrees_with_the_tables),
		cmocka_unit_test(with_one_load_and_no_drift_it_is_welchs_test),
		cmocka_unit_test(noise_needs_more_runs_either_way),
		cmocka_unit_test(a_new_neighbour_is_neither_a_regression_nor_a_saving),
		cmocka_unit_test(a_neighbour_that_comes_and_goes_is_taken_out),
		cmocka_unit_test(drift_does_not_average_out_against_a_stored_baseline),
		cmocka_unit_test(a_unit_holds_only_its_own_cgroups),
		WITH_RESULT(a_gate_that_cannot_tell_says_what_would_help),
		WITH_RESULT(runs_in_turns_are_judged_in_pairs),
		WITH_RESULT(one_run_is_simply_over_a_budget_or_not),
		WITH_RESULT(doubts_are_warnings),
		WITH_RESULT(a_report_is_a_baseline),
		WITH_RESULT(a_baseline_of_another_command_or_setup_is_refused),
		WITH_RESULT(a_baseline_with_no_setup_still_serves),
		WITH_RESULT(a_bad_baseline_says_what_is_wrong),
	};

	return cmocka_run_group_tests_name("stat", tests, NULL, NULL);
}
