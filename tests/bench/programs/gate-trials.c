// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Puts stat's own gate through thousands of stretches of two long series of runs, and counts its
 * verdicts. The first series is for the baseline. Each is a file of doubles: a run's microjoules,
 * and then the other tasks' share.
 */
#include "ctl/stat/stat.h"

enum method {
	FIVE_RUNS,
	FIFTY_RUNS,
	AGAINST
};

struct series {
	double (*runs)[2];
	int count;
	int next;
};

static struct series series_read(const char *path)
{
	char *bytes;
	gsize size;

	g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return (struct series){ (void *)bytes, .count = (int)(size / sizeof(double[2])) };
}

static void add_run(struct stat_result *result, struct series *series, double size)
{
	const double *figures = series->runs[series->next++ % series->count];
	struct run run = run_new(0, G_USEC_PER_SEC);

	run.figures[FIGURE_MACHINE_UJ] = run.figures[FIGURE_ESTIMATES_UJ] = size * figures[0];
	run.figures[FIGURE_OTHERS_SHARE] = figures[1];
	g_array_append_val(result->runs, run);
}

static struct stat_result result_new(void)
{
	return (struct stat_result){
		.domains = GERYON_DEFAULT_DOMAINS,
		.measured = true,
		.complete = true,
		.runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
	};
}

static bool goes_on(const struct gate *gate, const struct stat_result *result)
{
	return result->runs->len < DEFAULT_RUNS ||
	       (result->runs->len < DEFAULT_MAX_RUNS && !gate_has_enough(gate, result));
}

static enum gate_outcome try_gate(struct series *earlier, struct series *later, enum method method,
				  double size, unsigned int *runs)
{
	struct stat_result before = result_new(), now = result_new();
	struct gate gate = { NAN, .tolerance_percent = 5 };
	struct baseline baseline = { 0 };
	struct verdict verdict;

	while (method != AGAINST && before.runs->len < (method == FIVE_RUNS ? 5 : 50))
		add_run(&before, earlier, 1);
	baseline.sample = result_sample(&before);
	gate.baseline = method == AGAINST ? NULL : &baseline;
	gate.against = method == AGAINST ? &before : NULL;
	while (goes_on(&gate, &now)) {
		if (method == AGAINST && now.runs->len % 2 == 0)
			add_run(&before, later, 1);
		add_run(&now, later, size);
		if (method == AGAINST && before.runs->len < now.runs->len)
			add_run(&before, later, 1);
	}
	verdict = gate_judge(&gate, &now);
	*runs += now.runs->len;
	verdict_clear(&verdict);
	result_clear(&before);
	result_clear(&now);
	return verdict.outcome;
}

/* EARLIER LATER TRIALS METHOD SIZE, the last being what the change multiplies the energy by. */
int main(int argc, char **argv)
{
	unsigned int outcomes[GATE_REFUSED + 1] = { 0 }, runs = 0;
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	struct series earlier, later;

	g_assert_true(argc == 6);
	earlier = series_read(argv[1]);
	later = series_read(argv[2]);
	for (long trial = strtol(argv[3], NULL, 10); trial > 0; trial--) {
		earlier.next = g_rand_int_range(rand, 0, earlier.count);
		later.next = g_rand_int_range(rand, 0, later.count);
		outcomes[try_gate(&earlier, &later, (enum method)strtol(argv[4], NULL, 10),
				  strtod(argv[5], NULL), &runs)]++;
	}
	printf("{\"passed\": %u, \"undecided\": %u, \"exceeded\": %u, \"runs\": %u}\n",
	       outcomes[GATE_PASSED], outcomes[GATE_UNDECIDED], outcomes[GATE_EXCEEDED], runs);
	g_free(earlier.runs);
	g_free(later.runs);
	return outcomes[GATE_REFUSED] != 0;
}
