// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libgeryon.h>

#include "guests/guests.h"
#include "test.h"

#define ARGUMENTS(...) ((const char *const[]){ "qemu-system-x86_64", __VA_ARGS__, NULL })
#define UJ_PER_J 1000000ULL

static char *path;
static int directory;
static struct guest_ledger ledger;

static int set_up(void **state G_GNUC_UNUSED)
{
	path = g_dir_make_tmp("geryon-guests-XXXXXX", NULL);
	directory = guest_directory_open(path);
	guest_ledger_open(&ledger, path);
	guest_ledger_follow(&ledger, "first load", "energy");
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	char *remove[] = { "rm", "-r", path, NULL };
	bool removed = g_spawn_sync(NULL, remove, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
				    NULL, NULL);

	guest_ledger_clear(&ledger);
	close(directory);
	g_free(path);
	return !removed;
}

static char *read_file(const char *name)
{
	g_autofree char *whole = g_build_filename(path, name, NULL);
	char *text = NULL;

	assert_true(g_file_get_contents(whole, &text, NULL, NULL));
	return text;
}

static struct guest_account *web(void)
{
	return guest_ledger_account(&ledger, "web", 0);
}

static void restart(void)
{
	assert_true(guest_ledger_save(&ledger, NULL));
	guest_ledger_clear(&ledger);
	guest_ledger_open(&ledger, path);
}

TEST(the_name_is_read_as_qemu_reads_it)
{
	assert_text(guest_name(ARGUMENTS("-name", "web")), "web");
	assert_text(guest_name(ARGUMENTS("-m", "1G", "--name", "web,process=p")), "web");
	assert_text(guest_name(ARGUMENTS("-name", "guest=web,debug-threads=on")), "web");
	assert_text(guest_name(ARGUMENTS("-name", "debug-threads=on,guest=a=b")), "a=b");
	assert_text(guest_name(ARGUMENTS("-id", "100", "-name", "web,debug-threads")), "web");
	assert_text(guest_name(ARGUMENTS("-name", "guest=a,,guest=b,,,process=p")), "a,guest=b,");
	assert_text(guest_name(ARGUMENTS("-name", "a,,b=c")), "a,b=c");
	assert_text(guest_name(ARGUMENTS("-name", "a", "-name", "b", "-name", "process=p")), "b");
	assert_null(guest_name(ARGUMENTS("-append", "guest=web")));
	assert_null(guest_name(ARGUMENTS("-name", "process=web")));
	assert_null(guest_name(ARGUMENTS("-name", "guest=")));
	assert_null(guest_name(ARGUMENTS("-name")));
	assert_int_equal(guest_vmid(ARGUMENTS("-id", "100", "-name", "web")), 100);
	assert_int_equal(guest_vmid(ARGUMENTS("-id", "../100")), 0);
}

TEST(qemu_is_known_by_its_file)
{
	assert_true(is_qemu_program("/usr/bin/qemu-system-aarch64"));
	assert_true(is_qemu_program("/usr/libexec/qemu-kvm (deleted)"));
	assert_true(is_qemu_program("/usr/bin/kvm"));
	assert_false(is_qemu_program("/usr/bin/qemu-img"));
	assert_false(is_qemu_program("/opt/qemu-system-x86_64/sudo"));
}

TEST(no_name_escapes_or_collides)
{
	static const char *const pieces[] = { ".", "/", "%", "2E", "@", "+", "a", "\n", "\xff" };
	g_autoptr(GHashTable) names =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autofree char *long_start = g_strnfill(300, 'a');
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	assert_text(guest_folder_name("db-1.example_org"), "db-1.example_org");
	assert_text(guest_folder_name("../x y"), "%2E.%2Fx%20y");
	for (int i = 0; i < 5000; i++) {
		GString *name = g_string_new(i % 2 ? long_start : "");
		const char *earlier;
		char *folder_name;

		for (int left = g_rand_int_range(random, 1, 5); left; left--)
			g_string_append(name,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
		folder_name = guest_folder_name(name->str);
		assert_in_range(strlen(folder_name), 1, NAME_MAX - strlen("@2147483647"));
		assert_true(folder_name[0] != '.' && !strpbrk(folder_name, "/@\n\xff"));
		earlier = g_hash_table_lookup(names, folder_name);
		assert_true(!earlier || !strcmp(earlier, name->str));
		if (!earlier && i < 200)
			guest_ledger_account(&ledger, folder_name, 0);
		g_hash_table_insert(names, folder_name, g_string_free(name, FALSE));
	}
	restart();
}

TEST(ten_watts_read_600_joules_a_minute_at_any_interval)
{
	static const unsigned int intervals_ms[] = { 1000, 1500, 5000, 7500, 20000, 60000 };
	uint64_t now_ms = 0;

	guest_account_hold(web(), 7, 100);
	for (size_t i = 0; i < G_N_ELEMENTS(intervals_ms); i++) {
		for (unsigned int step = 0; step < 60000 / intervals_ms[i]; step++) {
			now_ms += intervals_ms[i];
			guest_account_bill(web(), now_ms * 10000);
			assert_true(guest_folder_write(directory, "web", web()->total_uj, "test"));
		}
		g_autofree char *shown = read_file("web/intel-rapl:0/energy_uj");

		assert_int_equal(strtoull(shown, NULL, 10), (i + 1) * 600 * UJ_PER_J);
	}
}

TEST(a_counter_goes_on_through_every_restart)
{
	guest_account_hold(web(), 7, 100);
	guest_account_bill(web(), 500);
	restart();
	guest_ledger_follow(&ledger, "first load", "energy");
	guest_account_bill(web(), 600);
	guest_account_bill(web(), GERYON_UNKNOWN);
	guest_account_bill(web(), 599);
	assert_int_equal(web()->total_uj, 600);

	guest_account_hold(web(), 8, 101);
	guest_account_bill(web(), 30);
	assert_int_equal(web()->total_uj, 630);

	guest_ledger_follow(&ledger, "first load", "ratio");
	restart();
	guest_account_bill(web(), 9000);
	guest_account_bill(web(), 9005);
	assert_int_equal(web()->total_uj, 635);

	guest_ledger_follow(&ledger, "second load", "ratio");
	assert_int_equal(web()->task_id, 0);
	guest_account_hold(web(), 8, 101);
	guest_account_bill(web(), 1);
	assert_int_equal(web()->total_uj, 636);
}

TEST(a_name_stays_with_its_vm_id)
{
	assert_string_equal(guest_ledger_account(&ledger, "web", 100)->folder_name, "web");
	restart();
	assert_string_equal(guest_ledger_account(&ledger, "web", 101)->folder_name, "web@101");
	assert_string_equal(guest_ledger_account(&ledger, "web", 100)->folder_name, "web");
	g_hash_table_remove(ledger.accounts, "web");
	assert_string_equal(guest_ledger_account(&ledger, "web", 101)->folder_name, "web@101");
}

TEST(a_link_in_a_folder_is_not_followed)
{
	assert_true(guest_folder_write(directory, "db", 5, "test"));
	assert_int_equal(mkdirat(directory, "web", 0755), 0);
	assert_int_equal(symlinkat("../db/intel-rapl:0", directory, "web/intel-rapl:0"), 0);
	assert_false(guest_folder_write(directory, "web", 9, "test"));

	assert_int_equal(unlinkat(directory, "web/intel-rapl:0", 0), 0);
	assert_int_equal(mkdirat(directory, "web/intel-rapl:0", 0755), 0);
	assert_int_equal(
		symlinkat("../../db/intel-rapl:0/energy_uj", directory, "web/intel-rapl:0/.draft"),
		0);
	assert_true(guest_folder_write(directory, "web", 9, "test"));
	assert_text(read_file("web/intel-rapl:0/energy_uj"), "9\n");
	assert_text(read_file("db/intel-rapl:0/energy_uj"), "5\n");
}

TEST(a_reader_keeps_the_whole_figure_that_it_opened)
{
	char text[32] = "";
	int reader;

	assert_true(guest_folder_write(directory, "web", 999, "test"));
	reader = openat(directory, "web/intel-rapl:0/energy_uj", O_RDONLY);
	assert_true(guest_folder_write(directory, "web", 1000, "test"));
	assert_int_equal(read(reader, text, sizeof(text) - 1), 4);
	assert_string_equal(text, "999\n");
	close(reader);
}

#define IN_A_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_name_is_read_as_qemu_reads_it),
		cmocka_unit_test(qemu_is_known_by_its_file),
		IN_A_DIRECTORY(no_name_escapes_or_collides),
		IN_A_DIRECTORY(ten_watts_read_600_joules_a_minute_at_any_interval),
		IN_A_DIRECTORY(a_counter_goes_on_through_every_restart),
		IN_A_DIRECTORY(a_name_stays_with_its_vm_id),
		IN_A_DIRECTORY(a_link_in_a_folder_is_not_followed),
		IN_A_DIRECTORY(a_reader_keeps_the_whole_figure_that_it_opened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
