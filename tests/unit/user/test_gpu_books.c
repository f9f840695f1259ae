// SPDX-License-Identifier: GPL-2.0-or-later
/* The GPUs' books, on readings that are made up here, and their way to the history and a scraper. */
#include <string.h>

#include "exporter/state.h"
#include "gpu_books.h"
#include "recorder.h"
#include "test.h"

#define J UINT64_C(1000000)
#define IDLE_W 60
#define HELD_W 100
#define assert_joules(energy_uj, joules) assert_in_range(energy_uj, (joules)*J - 9, (joules)*J + 9)
#define HOLDS(who)         \
	{                  \
		who, true, \
		{          \
			0  \
		}          \
	}
#define WORKS(who, part)     \
	{                    \
		who, true,   \
		{            \
			part \
		}            \
	}
#define USES(...) ((const struct gpu_use[]){ __VA_ARGS__, { 0 } })

static struct {
	struct gpu_books *books;
	uint64_t now_ns;
	uint64_t counter_uj;
	uint64_t start; /* of every process */
	uint32_t last_dead_pid;
} card;

static bool identify(struct gpu_process *process, void *context G_GNUC_UNUSED)
{
	process->start = card.start;
	process->uid = 1000;
	process->name = g_strdup("python3");
	process->cgroup = g_strdup_printf("/job%u.service", process->pid % 4);
	process->workload = process->pid;
	return process->pid > card.last_dead_pid;
}

static void assert_balanced(const struct gpu_books *books)
{
	const uint64_t *accounts_uj = gpu_books_device(books, 0)->accounts_uj;

	assert_int_equal(accounts_uj[GPU_TOTAL], accounts_uj[GPU_IDLE] +
							 accounts_uj[GPU_PROCESSES] +
							 accounts_uj[GPU_UNATTRIBUTED]);
	assert_true(gpu_books_other_uj(books, 0) <= accounts_uj[GPU_PROCESSES]);
}

/* @uses may be NULL. */
static void pass(unsigned int seconds, double power_w, const struct gpu_use *uses)
{
	for (; seconds; seconds--) {
		g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(gpu_reading_free);
		struct gpu_reading *reading = gpu_reading_new("GPU-a", "Card", "nvidia");

		reading->counter_uj = card.counter_uj += (uint64_t)(power_w * J);
		reading->is_at_rest = !uses;
		for (const struct gpu_use *use = uses; use && use->pid; use++)
			*gpu_reading_use(reading, use->pid) = *use;
		g_ptr_array_add(readings, reading);
		gpu_books_enter(card.books, readings, card.now_ns += NS_PER_S);
		assert_balanced(card.books);
	}
}

static int set_up(void **state G_GNUC_UNUSED)
{
	card = (typeof(card)){ gpu_books_new(), NS_PER_S, 1000000 * J, .start = 1 };
	card.books->identify = identify;
	pass(11, IDLE_W, NULL);
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	gpu_books_free(card.books);
	return 0;
}

static uint64_t account_uj(enum gpu_account account)
{
	return gpu_books_device(card.books, 0)->accounts_uj[account];
}

static const struct gpu_row *row_of(uint32_t pid)
{
	for (unsigned int i = card.books->rows->len; i--;)
		if (((struct gpu_row *)card.books->rows->pdata[i])->process.pid == pid)
			return card.books->rows->pdata[i];
	g_assert_not_reached();
}

TEST(a_context_pays_for_holding_the_device_whether_or_not_another_works)
{
	pass(10, HELD_W, USES(HOLDS(1)));
	assert_joules(row_of(1)->energy_uj, 400);
	pass(10, 400, USES(HOLDS(1), WORKS(2, 1)));
	assert_joules(row_of(1)->energy_uj, 600);
	assert_joules(row_of(2)->energy_uj, 3200);
	assert_joules(row_of(2)->power_uw, 320);
	assert_joules(account_uj(GPU_IDLE), 30 * IDLE_W);
	assert_int_equal(account_uj(GPU_UNATTRIBUTED), 0);
}

TEST(work_whose_sample_is_late_is_not_taken_for_the_cost_of_a_context)
{
	pass(1, HELD_W, USES(HOLDS(1)));
	pass(1, 400, USES(HOLDS(1)));
	pass(10, 400, USES(WORKS(1, 1), HOLDS(2)));
	assert_true(row_of(2)->energy_uj <= 200 * J);
}

TEST(workloads_of_equal_utilisation_come_apart_once_one_has_run_alone)
{
	uint64_t first_uj, ratio_uj;

	pass(5, HELD_W, USES(HOLDS(1)));
	pass(20, HELD_W + 300, USES(WORKS(1, 1)));
	first_uj = row_of(1)->energy_uj;
	ratio_uj = row_of(1)->ratio_uj;
	pass(100, HELD_W + 150 + 50, USES(WORKS(1, 0.5), WORKS(2, 0.5)));
	assert_in_range(row_of(1)->energy_uj - first_uj, 16500 * J, 17500 * J);
	assert_joules((row_of(1)->ratio_uj - ratio_uj) / 100, 120);
}

TEST(energy_that_nobody_is_seen_to_use_is_unattributed)
{
	pass(1, IDLE_W + 500, NULL);
	pass(5, IDLE_W, NULL);
	assert_in_range(account_uj(GPU_UNATTRIBUTED), 480 * J, 500 * J);
	assert_int_equal(account_uj(GPU_PROCESSES), 0);
}

TEST(a_counter_that_starts_again_or_leaps_adds_no_false_energy)
{
	card.counter_uj = 0;
	pass(2, IDLE_W, NULL);
	card.counter_uj += 1000000 * J;
	pass(2, IDLE_W, NULL);
	assert_joules(account_uj(GPU_TOTAL), 13 * IDLE_W);
	assert_int_equal(gpu_books_device(card.books, 0)->resets, 2);
	assert_int_equal(gpu_books_device(card.books, 0)->measured_ns, 13 * NS_PER_S);
}

TEST(a_pid_that_is_used_again_has_a_new_row)
{
	pass(2, IDLE_W + 100, USES(WORKS(7, 1)));
	pass(1, IDLE_W, NULL);
	card.start++;
	pass(3, IDLE_W + 100, USES(WORKS(7, 1)));
	assert_int_equal(card.books->rows->len, 2);
	assert_true(((struct gpu_row *)card.books->rows->pdata[0])->has_exited);
	assert_joules(row_of(7)->energy_uj, 300);
}

static struct gpu_books *copy_books(bool with_ended_rows)
{
	g_autoptr(GBytes) bytes = gpu_books_pack(card.books, with_ended_rows);
	struct gpu_books *copy = gpu_books_unpack(bytes);

	assert_non_null(copy);
	return copy;
}

/* So many processes come and go that most lose their rows before a slow reader has seen them. */
TEST(random_loads_add_up_to_the_counter_and_each_gain_is_passed_on_once)
{
	g_autoptr(GRand) luck = g_rand_new_with_seed(17);
	uint64_t passed_uj = 0, other_uj = 0;
	struct gpu_books *last = NULL;

	for (uint32_t second = 1; second <= 2000; second++) {
		struct gpu_use uses[4] = { 0 };
		struct gpu_gains gains;

		for (int i = g_rand_int_range(luck, 0, 4); i--;)
			uses[i] = (struct gpu_use){ 3 * second + i,
						    g_rand_boolean(luck),
						    { g_rand_int_range(luck, 0, 3) * 0.17 } };
		card.last_dead_pid = 3 * second;
		pass(1, g_rand_double_range(luck, 0, 700), uses[0].pid ? uses : NULL);
		if (second == 2000)
			gpu_books_flush(card.books);
		else if (second > 1000 || g_rand_int_range(luck, 0, 9))
			continue;
		gpu_gains_init(&gains, last, card.books);
		for (unsigned int i = 0; i < gains.rows->len; i++)
			passed_uj += g_array_index(gains.rows, struct gpu_gain, i).energy_uj;
		assert_true(second == 2000 || !gains.other_uj);
		other_uj += gains.other_uj;
		gpu_gains_clear(&gains);
		gpu_books_free(last);
		last = copy_books(false);
	}
	assert_int_equal(account_uj(GPU_TOTAL), card.counter_uj - (1000000 + IDLE_W) * J);
	assert_int_equal(passed_uj + other_uj, account_uj(GPU_PROCESSES));
	assert_true(other_uj && card.books->rows->len < MAX_ENDED_GPU_ROWS + 30);
	gpu_books_free(last);
}

TEST(books_that_are_cut_short_are_refused_or_still_balance)
{
	g_autoptr(GBytes) bytes = NULL;
	size_t refused = 0;

	pass(3, 400, USES(WORKS(1, 0.5), WORKS(2, 0.5)));
	bytes = gpu_books_pack(card.books, true);
	for (size_t size = 0; size < g_bytes_get_size(bytes); size++) {
		g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(bytes, NULL), size);
		struct gpu_books *books = gpu_books_unpack(part);

		refused += !books;
		if (books && books->devices->len)
			assert_balanced(books);
		gpu_books_free(books);
	}
	assert_true(refused > g_bytes_get_size(bytes) * 9 / 10);
}

static uint64_t counted_uj(const struct registry *registry, unsigned int set, const char *word)
{
	g_autoptr(GPtrArray) listed = series_set_listed(&registry->sets[set]);
	uint64_t sum_uj = 0;

	for (unsigned int i = 0; i < listed->len; i++)
		if (strstr(((struct series *)listed->pdata[i])->labels, word))
			sum_uj += ((struct series *)listed->pdata[i])->counted_uj[0];
	return sum_uj;
}

static void scrape(struct registry *registry)
{
	registry_take_gpus(registry, card.books);
	registry_commit(registry, card.now_ns, card.now_ns);
}

TEST(the_exporter_counts_each_joule_once_through_its_restart_and_the_modules)
{
	const struct exporter_config config = { .linger_ns = 3600 * NS_PER_S,
						.breakdowns = (1U << NR_BREAKDOWNS) - 1,
						.max_series = 1,
						.keep_units = (char *[]){ NULL } };
	const struct gpu_use *uses = USES(WORKS(1, 0.75), WORKS(2, 0.25));
	struct audience audience = { 0 };
	g_autoptr(GBytes) saved = NULL;
	struct registry registry;

	registry_init(&registry, &config);
	pass(5, IDLE_W + 100, uses);
	scrape(&registry);
	assert_int_equal(counted_uj(&registry, PER_GPU(PER_UNIT), ""), 0);
	pass(2, IDLE_W + 100, uses);
	scrape(&registry);
	saved = state_pack(&registry, &audience);
	state_forget(&registry, &audience);
	assert_null(state_unpack(&registry, &audience, saved, card.now_ns));
	pass(2, IDLE_W + 100, uses);
	scrape(&registry);
	for (enum breakdown per = 0; per < NR_BREAKDOWNS; per++)
		assert_joules(counted_uj(&registry, PER_GPU(per), ""), 400);
	assert_in_range(counted_uj(&registry, PER_GPU(PER_UNIT), "job1.service"), 290 * J, 310 * J);
	assert_joules(counted_uj(&registry, PER_MACHINE, "idle"), 4 * IDLE_W);
	assert_int_equal(counted_uj(&registry, PER_UNIT, ""), 0);

	pass(3, IDLE_W + 100, uses);
	registry_reset(&registry, 1);
	scrape(&registry);
	assert_joules(counted_uj(&registry, PER_GPU(PER_USER), "1000"), 300);
	registry_clear(&registry);
}

static void add_day(struct history *history, enum history_book book, int day, const char *name)
{
	const struct history_group group = { FROM_PROGRAMS, name, "", "", "", 0, NO_USER };
	struct usage usage = { FROM_PROGRAMS, history_group_id(history, &group, J), { J } };
	g_autoptr(GArray) usages = g_array_new(FALSE, FALSE, sizeof(usage));
	int64_t from_ms = local_period(LEVEL_DAY, (20000 + day) * DAY_MS).from_ms;

	g_array_append_val(usages, usage);
	history->book = book;
	history_add(history, (struct span){ from_ms, from_ms + 1000 },
		    (const uint64_t[NR_MACHINE_FIGURES]){ J }, usages);
}

TEST(the_gpus_history_expires_and_keeps_the_groups_that_only_it_has)
{
	const uint64_t day_ns = DAY_MS * NS_PER_MS;
	struct history history;

	history_open_in_memory(&history);
	history_add_gpu_tables(&history);
	for (int day = 0; day < 10; day++) {
		add_day(&history, BOOK_OF_GPUS, day, day ? "trainer" : "gone");
		add_day(&history, BOOK_OF_CPUS, day, "server");
	}
	history_expire(&history, &(struct history_config){ 0, day_ns, day_ns, 3 * day_ns },
		       20010 * DAY_MS);
	assert_int_equal(
		history_run(&history, "SELECT count(*) FROM gpu_periods WHERE level = 0", ""), 4);
	assert_int_equal(
		history_run(
			&history,
			"SELECT count(*) FROM gpu_usage WHERE period NOT IN (SELECT id FROM gpu_periods)",
			""),
		0);
	assert_int_equal(
		history_run(
			&history,
			"SELECT group_concat(name) = 'server,trainer' FROM (SELECT name FROM groups ORDER BY name)",
			""),
		1);
	assert_int_equal(history.fault, HISTORY_SOUND);
	history_close(&history);
}

#define ON_A_CARD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_CARD(a_context_pays_for_holding_the_device_whether_or_not_another_works),
		ON_A_CARD(work_whose_sample_is_late_is_not_taken_for_the_cost_of_a_context),
		ON_A_CARD(workloads_of_equal_utilisation_come_apart_once_one_has_run_alone),
		ON_A_CARD(energy_that_nobody_is_seen_to_use_is_unattributed),
		ON_A_CARD(a_counter_that_starts_again_or_leaps_adds_no_false_energy),
		ON_A_CARD(a_pid_that_is_used_again_has_a_new_row),
		ON_A_CARD(random_loads_add_up_to_the_counter_and_each_gain_is_passed_on_once),
		ON_A_CARD(books_that_are_cut_short_are_refused_or_still_balance),
		ON_A_CARD(the_exporter_counts_each_joule_once_through_its_restart_and_the_modules),
		cmocka_unit_test(the_gpus_history_expires_and_keeps_the_groups_that_only_it_has),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
