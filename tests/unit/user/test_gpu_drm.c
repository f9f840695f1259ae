// SPDX-License-Identifier: GPL-2.0-or-later
/* AMD's and Intel's cards, on a /sys and a /proc laid out as Linux 6.12's drivers have them. */
#include <ftw.h>
#include <string.h>
#include <stdio.h>
#include <unistd.h>

#include "drivers.h"
#include "quantity.h"
#include "test.h"

#define ADDRESS "0000:03:00.0"
#define DEVICE(driver) "sys/bus/pci/drivers/" driver "/" ADDRESS "/"
#define HWMON(driver) DEVICE(driver) "hwmon/hwmon2/"

static char *root;
static struct drm drm;
static GPtrArray *readings;
static uint64_t now_ns;

static char *make_room_for(const char *name)
{
	char *path = g_build_filename(root, name, NULL);
	g_autofree char *directory = g_path_get_dirname(path);

	assert_int_equal(g_mkdir_with_parents(directory, 0700), 0);
	unlink(path);
	return path;
}

static void put(const char *name, const char *text)
{
	g_autofree char *path = make_room_for(name);

	assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void hold(unsigned int pid, int descriptor, unsigned int client, const char *engines)
{
	g_autofree char *link = g_strdup_printf("proc/%u/fd/%d", pid, descriptor);
	g_autofree char *info = g_strdup_printf("proc/%u/fdinfo/%d", pid, descriptor);
	g_autofree char *text = g_strdup_printf(
		"pos:\t0\nflags:\t02100002\ndrm-driver:\tany\ndrm-client-id:\t%u\ndrm-pdev:\t" ADDRESS
		"\ndrm-memory-gtt: \t4 KiB\n%s",
		client, engines);
	g_autofree char *path = make_room_for(link);

	assert_int_equal(symlink("/dev/dri/renderD128", path), 0);
	put(info, text);
}

static int set_up(void **state G_GNUC_UNUSED)
{
	root = g_dir_make_tmp(NULL, NULL);
	put("proc/1/fd/0", "");
	drm_init(&drm, root);
	readings = g_ptr_array_new_with_free_func(gpu_reading_free);
	return 0;
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED,
		      int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
	return remove(path);
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	int error = nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS);

	g_ptr_array_unref(readings);
	drm_clear(&drm);
	g_free(root);
	return error;
}

/* A second after the last. */
static struct gpu_reading *next_reading(void)
{
	g_ptr_array_set_size(readings, 0);
	drm_search(&drm);
	drm_read(&drm, readings, now_ns += NS_PER_S);
	assert_int_equal(readings->len, 1);
	return readings->pdata[0];
}

static int percent(struct gpu_reading *reading, uint32_t pid, enum gpu_engine engine)
{
	return (int)(gpu_reading_use(reading, pid)->busy[engine] * 100 + 0.5);
}

static void add_amd_card(void)
{
	put(HWMON("amdgpu") "name", "amdgpu\n");
	put(HWMON("amdgpu") "power1_average", "120000000\n");
}

TEST(a_client_counts_once_however_many_descriptors_and_processes_share_it)
{
	static const char *const times[] = { "drm-engine-gfx:\t7000000000 ns\n",
					     "drm-engine-gfx:\t7400000000 ns\n" };
	struct gpu_reading *reading = NULL;

	add_amd_card();
	for (size_t i = 0; i < 2; i++) {
		hold(20, 3, 5, times[i]);
		hold(20, 4, 5, times[i]);
		hold(21, 3, 5, times[i]);
		hold(30, 3, 6, i ? "drm-engine-dec:\t250000000 ns\n" : "");
		reading = next_reading();
	}
	assert_int_equal(reading->power_uw, 120000000);
	assert_int_equal(percent(reading, 20, GPU_COMPUTE) + percent(reading, 21, GPU_COMPUTE), 40);
	assert_int_equal(percent(reading, 30, GPU_VIDEO), 25);
	assert_false(reading->is_at_rest);
}

TEST(a_figure_that_dips_is_not_counted_again_as_it_recovers)
{
	static const struct {
		const char *engines;
		int percent;
	} steps[] = { { "drm-engine-render:\t500000000 ns\n", 0 },
		      { "drm-engine-render:\t100000000 ns\n", 0 },
		      { "drm-engine-render:\t600000000 ns\n", 10 } };

	put(HWMON("i915") "name", "i915\n");
	put(HWMON("i915") "energy1_input", "123456789012\n");
	put(DEVICE("i915") "hwmon/hwmon3/name", "i915_gt0\n");
	put(DEVICE("i915") "hwmon/hwmon3/energy1_input", "5\n");
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		hold(20, 3, 5, steps[i].engines);
		assert_int_equal(percent(next_reading(), 20, GPU_COMPUTE), steps[i].percent);
	}
	assert_int_equal(next_reading()->counter_uj, 123456789012);
}

TEST(xe_counts_cycles_of_a_group_of_engines)
{
	put(HWMON("xe") "name", "xe\n");
	put(HWMON("xe") "energy2_input", "1\n");
	hold(20, 3, 5,
	     "drm-cycles-ccs:\t50\ndrm-total-cycles-ccs:\t9000\ndrm-engine-capacity-ccs:\t4\n");
	next_reading();
	hold(20, 3, 5,
	     "drm-cycles-ccs:\t1250\ndrm-total-cycles-ccs:\t10000\ndrm-engine-capacity-ccs:\t4\n");
	assert_int_equal(percent(next_reading(), 20, GPU_COMPUTE), 30);
}

TEST(work_that_fdinfo_does_not_show_is_nobodys_and_is_reported)
{
	struct gpu_reading *reading;

	add_amd_card();
	put(DEVICE("amdgpu") "gpu_busy_percent", "99\n");
	hold(20, 3, 5, "");
	reading = next_reading();
	assert_int_equal(percent(reading, UNSEEN_PID, GPU_COMPUTE), 99);
	assert_non_null(strstr(reading->problem, "ROCm"));
}

TEST(a_card_whose_clients_are_hidden_is_not_taken_to_be_idle)
{
	g_autofree char *init = g_build_filename(root, "proc/1", NULL);
	struct gpu_reading *reading;

	add_amd_card();
	assert_true(next_reading()->is_at_rest);
	assert_int_equal(nftw(init, remove_one, 16, FTW_DEPTH | FTW_PHYS), 0);
	reading = next_reading();
	assert_false(reading->is_at_rest);
	assert_non_null(strstr(reading->problem, "CAP_SYS_PTRACE"));
}

TEST(a_card_that_sleeps_is_not_woken)
{
	add_amd_card();
	put(DEVICE("amdgpu") "power/control", "auto\n");
	put(DEVICE("amdgpu") "power/runtime_status", "suspended\n");
	assert_int_equal(next_reading()->power_uw, GERYON_UNKNOWN);
	put(DEVICE("amdgpu") "power/runtime_status", "active\n");
	assert_int_equal(next_reading()->power_uw, 120000000);
}

TEST(integrated_gpus_are_left_to_rapl)
{
	add_amd_card();
	put(HWMON("amdgpu") "in1_label", "vddnb\n");
	put("sys/bus/pci/devices/0000:00:02.0/class", "0x030000\n");
	put("sys/bus/pci/devices/0000:00:02.0/vendor", "0x8086\n");
	drm_search(&drm);
	assert_int_equal(drm.cards->len, 0);
	assert_false(gpus_may_come(root));
	put("sys/bus/pci/devices/" ADDRESS "/class", "0x030200\n");
	put("sys/bus/pci/devices/" ADDRESS "/vendor", "0x10de\n");
	assert_true(gpus_may_come(root));
}

#define IN_A_ROOT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_ROOT(a_client_counts_once_however_many_descriptors_and_processes_share_it),
		IN_A_ROOT(a_figure_that_dips_is_not_counted_again_as_it_recovers),
		IN_A_ROOT(xe_counts_cycles_of_a_group_of_engines),
		IN_A_ROOT(work_that_fdinfo_does_not_show_is_nobodys_and_is_reported),
		IN_A_ROOT(a_card_whose_clients_are_hidden_is_not_taken_to_be_idle),
		IN_A_ROOT(a_card_that_sleeps_is_not_woken),
		IN_A_ROOT(integrated_gpus_are_left_to_rapl),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
