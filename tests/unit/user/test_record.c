// SPDX-License-Identifier: GPL-2.0-or-later
/* What a guest cannot be made to do on cue: races between lists and exit records, and meters. */
#include <glib/gstdio.h>

#include "ctl/record/record.h"
#include "files.h"
#include "internal.h"
#include "quantity.h"
#include "test.h"

#define BEGAN_NS (100 * NS_PER_S)

static struct task process(uint64_t id, uint64_t start_ns, uint64_t cpu_ns, bool exited)
{
	return (struct task){ .visible = { .id = id,
					   .name = "job",
					   .start_ns = start_ns,
					   .end_ns = exited ? BEGAN_NS : GERYON_UNKNOWN,
					   .cpu_ns = cpu_ns,
					   .exited = exited } };
}

static void note(struct process_log *log, struct task task)
{
	process_log_note(log, (struct geryon_task *[]){ &task.visible, NULL });
}

/* The CPU time in the interval's only row, or GERYON_UNKNOWN if it has none. */
static uint64_t end_interval(struct process_log *log, uint64_t after_s)
{
	struct record_batch *batch = record_batch_new();
	uint64_t cpu_ns = GERYON_UNKNOWN;

	batch->host.span.end_ns = BEGAN_NS + after_s * NS_PER_S;
	process_log_rows(log, batch);
	assert_in_range(batch->processes->len, 0, 1);
	if (batch->processes->len)
		cpu_ns = g_array_index(batch->processes, struct process_row, 0)
				 .amounts[AMOUNT_CPU_NS];
	record_batch_free(batch);
	return cpu_ns;
}

TEST(a_process_is_counted_once_however_its_exit_falls)
{
	struct task old = process(1, 0, 1000, false);
	struct process_log log;

	process_log_init(&log, NULL, BEGAN_NS, (struct geryon_task *[]){ &old.visible, NULL });
	note(&log, old);
	assert_int_equal(end_interval(&log, 1), GERYON_UNKNOWN);
	/* It has left the list an interval before its record is written. */
	assert_int_equal(end_interval(&log, 3600), GERYON_UNKNOWN);
	note(&log, process(1, 0, 1007, true));
	assert_int_equal(end_interval(&log, 7200), 7);

	note(&log, process(2, BEGAN_NS + 1, 20, false));
	note(&log, process(2, BEGAN_NS + 1, 25, true));
	assert_int_equal(end_interval(&log, 7201), 25);

	/* This one ended before the first list, and was settled after. */
	note(&log, process(3, BEGAN_NS - 1, 5000, true));
	assert_int_equal(end_interval(&log, 7202), GERYON_UNKNOWN);
	assert_int_equal(g_hash_table_size(log.known), 0);
	process_log_clear(&log);
}

TEST(a_process_whose_record_was_missed_is_forgotten)
{
	struct process_log log;

	process_log_init(&log, NULL, BEGAN_NS, (struct geryon_task *[]){ NULL });
	note(&log, process(1, BEGAN_NS, 5, false));
	assert_int_equal(end_interval(&log, 1), 5);
	end_interval(&log, 2);
	end_interval(&log, 60);
	assert_int_equal(g_hash_table_size(log.known), 0);
	process_log_clear(&log);
}

TEST(a_steady_meter_reads_steady_however_late_it_is_asked)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct record_span row = { 0 }, taken = { 0 };
	uint64_t carried_uj = 0;

	for (int i = 0; i < 1000; i++) {
		bool has_gap = i % 100 == 50;
		uint64_t share_uj;

		row = (struct record_span){ row.end_ns, row.end_ns + 20000 };
		taken = (struct record_span){ taken.end_ns,
					      row.end_ns + g_rand_int_range(random, 0, 15000) };
		share_uj = meter_share_uj(&row, &taken,
					  has_gap ? GERYON_UNKNOWN :
						    3 * (taken.end_ns - taken.begin_ns),
					  &carried_uj);
		assert_int_equal(share_uj, has_gap ? GERYON_UNKNOWN : 60000);
	}
}

static void add_zone(GPtrArray *paths, const char *zone, const char *name, const char *enabled,
		     const char *limit_uw)
{
	const char *files[][2] = { { "name", name },
				   { "enabled", enabled },
				   { "constraint_0_name", "long_term\n" },
				   { "constraint_0_power_limit_uw", limit_uw } };
	char *directory = g_build_filename(paths->pdata[0], zone, NULL);

	g_ptr_array_add(paths, directory);
	assert_int_equal(g_mkdir(directory, 0700), 0);
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		char *path = g_build_filename(directory, files[i][0], NULL);

		g_ptr_array_add(paths, path);
		assert_true(g_file_set_contents(path, files[i][1], -1, NULL));
	}
}

TEST(the_power_cap_is_the_least_that_is_enabled_on_a_package)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(paths, g_dir_make_tmp(NULL, NULL));
	add_zone(paths, "intel-rapl:0:0", "dram\n", "1\n", "1000000\n");
	add_zone(paths, "intel-rapl:2", "package-2\n", "0\n", "2000000\n");
	assert_int_equal(read_power_cap_uw(paths->pdata[0]), GERYON_UNKNOWN);
	add_zone(paths, "intel-rapl:0", "package-0\n", "1\n", "150000000\n");
	add_zone(paths, "intel-rapl:1", "package-1\n", "1\n", "90000000\n");
	assert_int_equal(read_power_cap_uw(paths->pdata[0]), 90000000);
	for (unsigned int i = paths->len; i--;)
		g_remove(paths->pdata[i]);
}

TEST(a_count_that_wraps_has_grown_and_one_that_falls_is_unknown)
{
	assert_int_equal(amount_growth(UINT64_MAX - 4, 5), 10);
	assert_int_equal(amount_growth(6, 5), GERYON_UNKNOWN);
}

static bool is_held_up;

/* Takes the place of GLib's, for a reader that is preempted between the two clocks. */
gint64 g_get_real_time(void)
{
	if (is_held_up)
		g_usleep(5000);
	is_held_up = false;
	return g_get_monotonic_time() + INT64_C(1800000000) * G_USEC_PER_SEC;
}

TEST(a_delay_in_reading_the_clocks_is_not_later_taken_for_a_step)
{
	uint64_t first_us;

	is_held_up = true;
	record_clock_check();
	first_us = record_unix_us(0);
	record_clock_check();
	assert_int_equal(record_unix_us(0), first_us);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_delay_in_reading_the_clocks_is_not_later_taken_for_a_step),
		cmocka_unit_test(a_process_is_counted_once_however_its_exit_falls),
		cmocka_unit_test(a_process_whose_record_was_missed_is_forgotten),
		cmocka_unit_test(a_count_that_wraps_has_grown_and_one_that_falls_is_unknown),
		cmocka_unit_test(a_steady_meter_reads_steady_however_late_it_is_asked),
		cmocka_unit_test(the_power_cap_is_the_least_that_is_enabled_on_a_package),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
