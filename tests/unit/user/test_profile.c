// SPDX-License-Identifier: GPL-2.0-or-later
/* What no guest can show: servers' worth of windows, reused ids, and files that are malformed. */
#include <math.h>
#include <unistd.h>

#include "lib/internal.h"
#include "profile/shares.h"
#include "quantity.h"
#include "test.h"

#define WINDOW_NS (20 * NS_PER_MS)
#define PERIOD_NS (10 * NS_PER_MS)
#define MAX_ROWS 66

/* A package, window by window. */
struct scene {
	struct profile *profile;
	struct target target;
	struct shares *shares;
	uint64_t now_ns;
	struct task tasks[MAX_ROWS];
	struct geryon_activity rows[MAX_ROWS];
	struct geryon_activity *list[MAX_ROWS + 1];
	size_t count;
};

static struct scene *scene_new(uint64_t limit_uw)
{
	struct scene *scene = g_new0(struct scene, 1);
	struct shares_plan plan = { &scene->target, PERIOD_NS, limit_uw, true };

	scene->profile = profile_new();
	scene->shares = shares_new(scene->profile, &plan);
	scene->now_ns = NS_PER_S;
	return scene;
}

static void add_sample(struct scene *scene, pid_t tid, const char *program, const char *function,
		       uint64_t weight)
{
	struct stack stack = { { profile_frame(scene->profile, function) }, 1 };

	shares_add_sample(scene->shares, tid, scene->now_ns + 1, weight,
			  profile_frame(scene->profile, program), &stack);
}

static struct geryon_task *add_row(struct scene *scene, pid_t tid, const char *name,
				   uint64_t cpu_ns, uint64_t energy_uj)
{
	struct task *task = &scene->tasks[scene->count];

	*task = (struct task){ { .id = tid, .tid = tid, .name = name, .cpu_ns = cpu_ns },
			       .domains = GERYON_DOMAIN_BIT(GERYON_DOMAIN_PACKAGE) };
	task->energy_uj[GERYON_ESTIMATOR_ENERGY][GERYON_DOMAIN_PACKAGE] = energy_uj;
	scene->rows[scene->count] = (struct geryon_activity){ .task = &task->visible };
	scene->list[scene->count] = &scene->rows[scene->count];
	scene->count++;
	return &task->visible;
}

static void end_window(struct scene *scene, double power_w)
{
	struct geryon_window_energy energy = {
		.domain = GERYON_DOMAIN_PACKAGE,
		.total_uj = (uint64_t)(power_w * WINDOW_NS / 1000),
	};
	struct geryon_window window = {
		.end_ns = scene->now_ns += WINDOW_NS,
		.duration_ns = WINDOW_NS,
		.tdp_mw = GERYON_UNKNOWN,
		.energies = (const struct geryon_window_energy *[]){ &energy, NULL },
		.activity = scene->list,
	};

	scene->list[scene->count] = NULL;
	shares_add_window(scene->shares, &window);
	scene->count = 0;
}

static struct profile *finish(struct scene *scene, uint64_t billed_uj)
{
	struct profile *profile = scene->profile;

	shares_finish(scene->shares, billed_uj);
	profile_add_up(profile);
	g_free(scene);
	return profile;
}

static uint64_t total_uj(struct profile *profile, const char *name)
{
	return profile_frame(profile, name)->total.energy_uj;
}

TEST(a_sample_takes_the_windows_since_the_last_and_the_rest_has_a_frame)
{
	struct scene *scene = scene_new(GERYON_UNKNOWN);
	struct profile *profile;

	shares_note_birth(scene->shares, 7);
	for (int i = 0; i < 12; i++) {
		if (i == 9) {
			add_sample(scene, 7, "app", "parse", 3);
			add_sample(scene, 7, "app", "hash", 1);
		}
		add_row(scene, 7, "app", NS_PER_MS, 1001);
		add_row(scene, 8, "stranger", NS_PER_MS, 5000);
		end_window(scene, 1);
	}
	profile = finish(scene, 13000);
	assert_int_equal(total_uj(profile, "parse"), 7507);
	assert_int_equal(total_uj(profile, "hash"), 2503);
	assert_int_equal(total_uj(profile, NO_SAMPLE), 2002);
	assert_int_equal(total_uj(profile, NOT_FOLLOWED), 988);
	assert_int_equal(profile->root->total.energy_uj, 13000);
	profile_free(profile);
}

TEST(an_exec_parts_a_window_and_a_reused_id_is_a_strangers)
{
	struct scene *scene = scene_new(GERYON_UNKNOWN);
	struct profile *profile;

	shares_note_birth(scene->shares, 7);
	add_sample(scene, 7, "cc", "compile", 1);
	add_row(scene, 7, "sh", NS_PER_MS, 100);
	add_row(scene, 7, "cc", NS_PER_MS, 900);
	end_window(scene, 1);
	shares_note_exit(scene->shares, 7);
	add_row(scene, 7, "cc", NS_PER_MS, 20);
	add_row(scene, 7, "stranger", NS_PER_MS, 5000)->id = 99;
	end_window(scene, 1);
	shares_sweep(scene->shares);
	assert_true(shares_may_follow(scene->shares, 7));
	shares_sweep(scene->shares);
	assert_false(shares_may_follow(scene->shares, 7));
	profile = finish(scene, 0);
	assert_int_equal(total_uj(profile, "compile"), 900);
	assert_int_equal(total_uj(profile, "cc"), 920);
	assert_int_equal(total_uj(profile, "sh"), 100);
	assert_int_equal(profile->root->total.energy_uj, 1020);
	profile_free(profile);
}

struct server {
	double costly_w, cheap_w;
	unsigned int neighbours; /* of 15 W, which each move by up to their swing now and then */
	double swing_w;
	unsigned int windows;
	double limit_w;
	bool bills_truly; /* or else by CPU time */
};

/* The costly function's part of the two, in per cent. */
static double share_on(const struct server *server, uint32_t seed)
{
	struct scene *scene =
		scene_new(server->limit_w ? (uint64_t)(server->limit_w * 1e6) : GERYON_UNKNOWN);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	double swings_w[MAX_ROWS] = { 0 }, share;
	struct profile *profile;
	uint64_t billed_uj = 0;

	shares_note_birth(scene->shares, 1);
	for (unsigned int i = 0; i < server->windows; i++) {
		bool is_costly = i / 15 % 2;
		double own_w = is_costly ? server->costly_w : server->cheap_w, power_w = own_w;
		uint64_t own_uj;

		for (unsigned int j = 0; j < server->neighbours; j++) {
			if (!g_rand_int_range(random, 0, 20))
				swings_w[j] = server->swing_w * g_rand_double_range(random, -1, 1);
			power_w += 15 + swings_w[j];
		}
		power_w = (server->limit_w ?: power_w) * g_rand_double_range(random, 0.99, 1.01);
		own_uj = (uint64_t)(20000 * (server->bills_truly ?
						     own_w :
						     power_w / (server->neighbours + 1)));
		billed_uj += own_uj;
		add_sample(scene, 1, "app", is_costly ? "costly" : "cheap", 1);
		add_row(scene, 1, "app", WINDOW_NS, own_uj);
		add_row(scene, 2, "others", server->neighbours * WINDOW_NS,
			(uint64_t)(20000 * power_w) - own_uj);
		end_window(scene, power_w);
	}
	profile = finish(scene, 0);
	assert_int_equal(total_uj(profile, "app"), billed_uj);
	share = 100 * (double)total_uj(profile, "costly") / (double)billed_uj;
	profile_free(profile);
	return share;
}

static void assert_share(struct server server, double margin)
{
	double truth = 100 * server.costly_w / (server.costly_w + server.cheap_w);

	for (uint32_t seed = 0; seed < 5; seed++) {
		double share = share_on(&server, seed);

		if (fabs(share - truth) > margin)
			fail_msg("seed %u gives %.1f%%, and the truth is %.1f%%", seed, share,
				 truth);
	}
}

/* By CPU time, these would be 58.3%, 52.1% and 50.3%. */
TEST(sharpening_finds_what_a_bill_by_time_hides)
{
	assert_share((struct server){ 20, 10, 1, 0, 300, 0, false }, 1);
	assert_share((struct server){ 20, 10, 7, 3, 1500, 0, false }, 5);
	assert_share((struct server){ 20, 10, 63, 3, 15000, 0, false }, 5);
}

TEST(sharpening_leaves_a_true_bill_alone)
{
	assert_share((struct server){ 20, 10, 0, 0, 300, 0, true }, 0.5);
	assert_share((struct server){ 15, 15, 63, 3, 300, 0, true }, 5);
	/* At a limit, flat power would say that the two are alike. */
	assert_share((struct server){ 20, 10, 7, 0, 1500, 120, true }, 0.1);
}

TEST(a_full_tree_keeps_the_energy_and_says_so)
{
	struct profile *profile = profile_new();
	struct frame *frames[MAX_DEPTH + 1];
	struct node *node;

	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
		frames[i] = profile_frame(profile, "recurse");
	node = profile_stack(profile, frames, G_N_ELEMENTS(frames));
	node->own.energy_uj = 5;
	profile_add_up(profile);
	assert_int_equal(node->depth, MAX_DEPTH);
	assert_int_equal(profile->shortened_stacks, 1);
	assert_int_equal(total_uj(profile, "recurse"), 5);
	profile_free(profile);
}

TEST(names_are_demangled_within_bounds)
{
	g_autoptr(GString) bomb = g_string_new("_Z1fI1AIiiE");
	g_autofree char *cut = NULL;

	assert_text(demangle("_ZNSt6vectorIiSaIiEE9push_backERKi"),
		    "std::vector<int, std::allocator<int> >::push_back");
	assert_text(demangle("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE"),
		    "core::ptr::drop_in_place<u8>");
	assert_text(demangle("_RNvNtCs1234_4shop4cart5total"), "shop::cart::total");
	assert_text(demangle("memcpy@@GLIBC_2.14"), "memcpy");
	assert_text(demangle("_Z9short"), "_Z9short");
	/* Each argument is a pair of the one before. */
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		g_string_append_printf(bomb, "S0_IS%c_S%c_E", *digit, *digit);
	cut = demangle(g_string_append(bomb, "Evv")->str);
	assert_true(g_str_has_prefix(cut, "f<A<int, int>, A<A<int, int>, A<int, int> >"));
	assert_in_range(strlen(cut), MAX_NAME_BYTES, 2 * MAX_NAME_BYTES);
}

static void append_to(const char *path, const char *text)
{
	FILE *file = fopen(path, "a");

	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

TEST(a_perf_map_is_followed_as_it_grows)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
	g_autofree char *endless = g_strnfill(200000, 'x');
	struct perf_map *map = perf_map_new(NULL, getpid(), geteuid());

	unlink(path);
	perf_map_update(map);
	append_to(path, "1000 100 first one\n0x2000 0x10 java\nnonsense\n\n3000 0 empty\n"
			"ffffffffffffff00 200 wraps\n4000 10 unfini");
	perf_map_update(map);
	assert_string_equal(perf_map_find(map, 0x10ff), "first one");
	assert_string_equal(perf_map_find(map, 0x2000), "java");
	assert_null(perf_map_find(map, 0x1100));
	assert_null(perf_map_find(map, 0x3000));
	assert_null(perf_map_find(map, 0x4000));
	assert_null(perf_map_find(map, UINT64_MAX));
	append_to(path, "shed\n");
	append_to(path, endless);
	append_to(path, "\n1080 1000 second\n");
	perf_map_update(map);
	unlink(path);
	assert_string_equal(perf_map_find(map, 0x4000), "unfinished");
	assert_string_equal(perf_map_find(map, 0x2000), "second");
	assert_null(perf_map_find(map, 0x1000));
	perf_map_free(map);
}

TEST(no_link_leads_to_a_device)
{
	struct root *root = root_of_process(getpid());
	struct stat status;

	assert_non_null(root);
	assert_int_equal(root_open(root, "/dev/null", &status), -1);
	assert_int_equal(root_open(root, "/proc/self/exe", &status), -1);
	assert_int_equal(close(root_open(root, "/../etc/passwd", &status)), 0);
	root_release(root);
}

/* Random registers and stack, in the real code of this process. */
TEST(unwinding_nonsense_ends)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct profile *profile = profile_new();
	struct processes *processes = processes_new(profile);
	struct process *process = processes_get(processes, getpid());
	uint64_t words[64], code = (uintptr_t)unwind, base = 0x7000;
	struct snapshot snapshot = { .has_registers = true,
				     .stack = (char *)words,
				     .stack_bytes = sizeof(words) };
	struct stack stack;

	for (int round = 0; round < 500; round++) {
		for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
			words[i] = g_rand_boolean(random) ?
					   code + g_rand_int_range(random, -4000, 4000) :
					   base + 8 * g_rand_int_range(random, 0, 70);
		memcpy(snapshot.registers, words, sizeof(snapshot.registers));
		snapshot.registers[REGISTER_SP] = base;
		snapshot.registers[REGISTER_PC] = code + round % 16;
		unwind(&stack, &snapshot, process, NULL, profile);
		assert_in_range(stack.count, 1, G_N_ELEMENTS(words) + 3);
		assert_string_equal(stack.frames[0]->name, "unwind");
	}
	processes_free(processes);
	profile_free(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_sample_takes_the_windows_since_the_last_and_the_rest_has_a_frame),
		cmocka_unit_test(an_exec_parts_a_window_and_a_reused_id_is_a_strangers),
		cmocka_unit_test(sharpening_finds_what_a_bill_by_time_hides),
		cmocka_unit_test(sharpening_leaves_a_true_bill_alone),
		cmocka_unit_test(a_full_tree_keeps_the_energy_and_says_so),
		cmocka_unit_test(names_are_demangled_within_bounds),
		cmocka_unit_test(a_perf_map_is_followed_as_it_grows),
		cmocka_unit_test(no_link_leads_to_a_device),
		cmocka_unit_test(unwinding_nonsense_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
