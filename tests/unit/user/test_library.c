// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libgeryon over the real libnl, fed with replies that a healthy module never sends.
 * This file's sendmsg() and recvmsg() stand in for the C library's.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include <libgeryon.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "grouping.h"
#include "test.h"

#define FAMILY 42
#define BIT GERYON_DOMAIN_BIT

static GQueue replies = G_QUEUE_INIT;
static uint32_t sequence;
static struct geryon *geryon;

int genl_ctrl_resolve(struct nl_sock *sk G_GNUC_UNUSED, const char *name)
{
	assert_string_equal(name, GERYON_FAMILY_NAME);
	return FAMILY;
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags G_GNUC_UNUSED)
{
	const struct nlmsghdr *header = message->msg_iov->iov_base;

	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	sequence = header->nlmsg_seq;
	return header->nlmsg_len;
}

ssize_t recvmsg(int fd G_GNUC_UNUSED, struct msghdr *message, int flags)
{
	struct nl_msg *reply = g_queue_pop_head(&replies);
	struct nlmsghdr *header;
	ssize_t length;

	assert_non_null(reply);
	assert_false(flags & MSG_PEEK);
	header = nlmsg_hdr(reply);
	header->nlmsg_seq = sequence;
	length = header->nlmsg_len;
	memcpy(message->msg_iov->iov_base, header, length);
	message->msg_flags = 0;
	nlmsg_free(reply);
	return length;
}

static struct nl_msg *reply(int flags)
{
	struct nl_msg *message = nlmsg_alloc();

	genlmsg_put(message, 0, 0, FAMILY, 0, flags, 0, GERYON_FAMILY_VERSION);
	g_queue_push_tail(&replies, message);
	return message;
}

/* @type is NLMSG_ERROR for an ack, or NLMSG_DONE for the end of a dump. */
static void end_with(int type, int error, const char *text)
{
	struct nl_msg *message = nlmsg_alloc_simple(type, text ? NLM_F_ACK_TLVS : 0);
	struct nlmsgerr payload = { .error = error };

	nlmsg_append(message, &payload, type == NLMSG_DONE ? sizeof(int) : sizeof(payload),
		     NLMSG_ALIGNTO);
	if (text)
		nla_put_string(message, NLMSGERR_ATTR_MSG, text);
	g_queue_push_tail(&replies, message);
}

static struct nl_msg *reply_task(int flags, uint64_t id)
{
	struct nl_msg *message = reply(flags);

	nla_put_u64(message, GERYON_A_ID, id);
	nla_put_string(message, GERYON_A_NAME, "a\xff");
	return message;
}

static void put_energy(struct nl_msg *message, uint32_t domain, uint64_t energy_uj)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_ENERGY);

	nla_put_u32(message, GERYON_A_DOMAIN, domain);
	nla_put_u64(message, GERYON_A_ENERGY_UJ, energy_uj);
	nla_nest_end(message, nest);
}

static void put_counter(struct nl_msg *message, uint32_t index, uint64_t value)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_COUNTER);

	nla_put_u32(message, GERYON_A_COUNTER_INDEX, index);
	nla_put_u64(message, GERYON_A_VALUE, value);
	nla_nest_end(message, nest);
}

static struct geryon_task *get_task(void)
{
	struct geryon_task *task = NULL;

	end_with(NLMSG_ERROR, 0, NULL);
	assert_int_equal(geryon_get_task(geryon, 1, GERYON_SCOPE_PROCESS, &task), 0);
	return task;
}

static uint64_t energy_uj(const struct geryon_task *task, unsigned int domains)
{
	return geryon_task_energy_uj(task, domains, GERYON_ESTIMATOR_ENERGY);
}

TEST(sums_leave_out_missing_domains_and_refuse_overlaps)
{
	struct nl_msg *message = reply_task(0, 1);
	struct geryon_task *task;

	put_energy(message, GERYON_DOMAIN_PACKAGE, 100);
	put_energy(message, GERYON_DOMAIN_CORES, 60);
	put_energy(message, GERYON_DOMAIN_DRAM, 7);
	task = get_task();

	assert_int_equal(energy_uj(task, GERYON_DEFAULT_DOMAINS), 107);
	assert_int_equal(energy_uj(task, BIT(GERYON_DOMAIN_CORES) | BIT(GERYON_DOMAIN_GPU)), 60);
	assert_int_equal(energy_uj(task, BIT(GERYON_DOMAIN_GPU)), GERYON_UNKNOWN);
	assert_int_equal(energy_uj(task, GERYON_DEFAULT_DOMAINS | BIT(GERYON_DOMAIN_CORES)),
			 GERYON_UNKNOWN);
	assert_int_equal(energy_uj(task, GERYON_DEFAULT_DOMAINS | BIT(GERYON_DOMAIN_PSYS)),
			 GERYON_UNKNOWN);
	assert_int_equal(
		geryon_task_energy_uj(task, GERYON_DEFAULT_DOMAINS, GERYON_ESTIMATOR_USAGE),
		GERYON_UNKNOWN);
	geryon_task_free(task);
}

TEST(what_a_newer_module_adds_is_passed_over)
{
	struct nl_msg *message = reply_task(0, 1);
	struct geryon_task *task;

	nla_put_u8(message, GERYON_A_MAX + 1, 1);
	put_energy(message, GERYON_NR_DOMAINS, 5);
	put_counter(message, GERYON_MAX_COUNTERS, 5);
	put_counter(message, 1, 9);
	task = get_task();

	assert_string_equal(task->name, "a\xff");
	assert_int_equal(task->cpu_ns, GERYON_UNKNOWN);
	assert_int_equal(geryon_task_counter(task, 0), GERYON_UNKNOWN);
	assert_int_equal(geryon_task_counter(task, 1), 9);
	assert_int_equal(geryon_task_counter(task, GERYON_MAX_COUNTERS), GERYON_UNKNOWN);
	geryon_task_free(task);
}

TEST(a_dump_gives_every_row_in_order)
{
	struct geryon_task **tasks;

	for (uint64_t id = 0; id < 100; id++)
		reply_task(NLM_F_MULTI, id);
	end_with(NLMSG_DONE, 0, NULL);
	assert_int_equal(geryon_get_tasks(geryon, GERYON_SCOPE_THREAD, &tasks), 0);
	for (uint64_t id = 0; id < 100; id++)
		assert_int_equal(tasks[id]->id, id);
	assert_null(tasks[100]);
	geryon_tasks_free(tasks);
}

TEST(a_dump_that_fails_part_way_is_not_a_short_list)
{
	struct geryon_task **tasks = NULL;

	reply_task(NLM_F_MULTI, 1);
	end_with(NLMSG_DONE, -EPERM, "not for you");
	assert_int_equal(geryon_get_tasks(geryon, GERYON_SCOPE_THREAD, &tasks), -EPERM);
	assert_string_equal(geryon_error(geryon), "not for you");
	assert_null(tasks);
}

TEST(a_malformed_row_fails_its_request_only)
{
	struct geryon_task **tasks;

	nla_put_u32(reply_task(NLM_F_MULTI, 1), GERYON_A_CPU_NS, 1);
	reply_task(NLM_F_MULTI, 2);
	end_with(NLMSG_DONE, 0, NULL);
	assert_int_equal(geryon_get_tasks(geryon, GERYON_SCOPE_THREAD, &tasks), -EPROTO);

	end_with(NLMSG_ERROR, 0, NULL);
	assert_int_equal(geryon_sync(geryon), 0);
}

TEST(an_ack_alone_is_no_answer)
{
	struct geryon_task *task;

	end_with(NLMSG_ERROR, 0, NULL);
	assert_int_equal(geryon_get_task(geryon, 1, GERYON_SCOPE_THREAD, &task), -EPROTO);
}

TEST(a_refusal_is_told_from_a_module_that_has_gone)
{
	end_with(NLMSG_ERROR, -ENOENT, "no such domain");
	assert_int_equal(geryon_learn_static(geryon, 0, GERYON_DOMAIN_GPU), -ENOENT);
	assert_string_equal(geryon_error(geryon), "no such domain");

	end_with(NLMSG_ERROR, -ENOENT, NULL);
	assert_int_equal(geryon_sync(geryon), -ENODEV);

	end_with(NLMSG_ERROR, 0, NULL);
	assert_int_equal(geryon_sync(geryon), 0);
}

TEST(an_ending_is_not_read_past_its_own_end)
{
	struct geryon_task **tasks;
	struct nl_msg *refusal;

	g_queue_push_tail(&replies, nlmsg_alloc_simple(NLMSG_DONE, 0));
	assert_int_equal(geryon_get_tasks(geryon, GERYON_SCOPE_THREAD, &tasks), -EPROTO);

	end_with(NLMSG_DONE, INT_MIN, NULL);
	assert_int_equal(geryon_get_tasks(geryon, GERYON_SCOPE_THREAD, &tasks), -EPROTO);

	end_with(NLMSG_ERROR, -EINVAL, NULL);
	refusal = g_queue_peek_tail(&replies);
	nlmsg_hdr(refusal)->nlmsg_flags |= NLM_F_ACK_TLVS;
	nla_put(refusal, NLMSGERR_ATTR_MSG, 4, "text");
	assert_int_equal(geryon_sync(geryon), -EINVAL);
	assert_string_equal(geryon_error(geryon), strerror(EINVAL));
}

TEST(status_keeps_repeated_attributes)
{
	struct nl_msg *message = reply(0);
	struct geryon_status *status;
	struct nlattr *nest;

	nla_put_string(message, GERYON_A_VERSION, "1.0");
	nla_put_u32(message, GERYON_A_SOURCE, GERYON_SOURCE_RAPL_MSR);
	nla_put_string(message, GERYON_A_COUNTER_NAME, "cycles");
	nla_put_string(message, GERYON_A_COUNTER_NAME, "instructions");
	nest = nla_nest_start(message, GERYON_A_HEALTH);
	nla_put_string(message, GERYON_A_NAME, "overflows");
	nla_put_u64(message, GERYON_A_VALUE, 3);
	nla_put_flag(message, GERYON_A_LOSS);
	nla_nest_end(message, nest);
	end_with(NLMSG_ERROR, 0, NULL);

	assert_int_equal(geryon_get_status(geryon, &status), 0);
	assert_string_equal(status->counters[1], "instructions");
	assert_null(status->counters[2]);
	assert_string_equal(status->health[0]->name, "overflows");
	assert_true(status->health[0]->is_loss && status->health[0]->value == 3);
	assert_null(status->source_note);
	geryon_status_free(status);
}

TEST(models_own_their_coefficients_even_when_a_dump_fails)
{
	struct geryon_model **models;

	for (int error = -EPERM; error <= 0; error += EPERM) {
		struct nl_msg *message = reply(NLM_F_MULTI);
		struct nlattr *nest;

		nla_put_u32(message, GERYON_A_DOMAIN, GERYON_DOMAIN_DRAM);
		nest = nla_nest_start(message, GERYON_A_COEFFICIENT);
		nla_put_string(message, GERYON_A_NAME, "cache_misses");
		nla_put_u64(message, GERYON_A_VALUE, 7);
		nla_nest_end(message, nest);
		end_with(NLMSG_DONE, error, NULL);
		assert_int_equal(geryon_get_models(geryon, &models), error);
	}
	assert_int_equal(models[0]->gained_error_uw, GERYON_UNKNOWN);
	assert_string_equal(models[0]->coefficients[0]->name, "cache_misses");
	assert_int_equal(models[0]->coefficients[0]->power_uw, 7);
	assert_null(models[0]->coefficients[1]);
	geryon_models_free(models);
}

/* A @parent_id of zero is none. */
static struct nl_msg *reply_cgroup(uint64_t id, uint64_t parent_id, const char *path,
				   uint64_t own_uj)
{
	struct nl_msg *message = reply(NLM_F_MULTI);

	nla_put_u64(message, GERYON_A_ID, id);
	if (parent_id)
		nla_put_u64(message, GERYON_A_PARENT_ID, parent_id);
	nla_put_string(message, GERYON_A_CGROUP, path);
	put_energy(message, GERYON_DOMAIN_PACKAGE, own_uj);
	return message;
}

static struct geryon_total **get_cgroups(void)
{
	struct geryon_total **totals = NULL;

	end_with(NLMSG_DONE, 0, NULL);
	assert_int_equal(geryon_get_totals(geryon, GERYON_GROUPING_CGROUP, &totals), 0);
	return totals;
}

TEST(subtrees_are_summed_in_any_order_and_without_a_parent)
{
	static const uint64_t subtrees_uj[] = { 1111, 1100, 10, 1000, 10000 };
	struct geryon_total **totals;

	reply_cgroup(4, 2, "/a/b", 1000);
	reply_cgroup(1, 0, "/", 1);
	reply_cgroup(5, 9, "/lost/child", 10000);
	reply_cgroup(2, 1, "/a", 100);
	reply_cgroup(3, 1, "/c", 10);
	totals = get_cgroups();
	for (size_t i = 0; i < G_N_ELEMENTS(subtrees_uj); i++)
		assert_int_equal(energy_uj(totals[i]->subtree, GERYON_DEFAULT_DOMAINS),
				 subtrees_uj[i]);
	assert_int_equal(energy_uj(totals[1]->own, GERYON_DEFAULT_DOMAINS), 100);
	assert_int_equal(totals[0]->subtree->cpu_ns, GERYON_UNKNOWN);
	assert_null(totals[4]->parent);
	geryon_totals_free(totals);
}

TEST(a_subtrees_time_is_carried_past_64_bits)
{
	struct nl_msg *child = reply_cgroup(2, 1, "/a", 1);
	struct geryon_total **totals;

	nla_put_u64(child, GERYON_A_CPU_NS, UINT64_MAX - 1);
	nla_put_u32(child, GERYON_A_CPU_NS_HIGH, 3);
	nla_put_u64(reply_cgroup(1, 0, "/", 1), GERYON_A_CPU_NS, 7);
	totals = get_cgroups();
	assert_int_equal(totals[0]->subtree->cpu_ns, 5);
	assert_int_equal(totals[0]->subtree->cpu_ns_high, 4);
	geryon_totals_free(totals);
}

static void assert_totals_refused(enum geryon_grouping grouping, const char *cause)
{
	struct geryon_total **totals;

	end_with(NLMSG_DONE, 0, NULL);
	assert_int_equal(geryon_get_totals(geryon, grouping, &totals), -EPROTO);
	assert_non_null(strstr(geryon_error(geryon), cause));
}

TEST(a_total_that_is_nobodys_or_its_own_ancestor_is_refused)
{
	for (int grouping = GERYON_GROUPING_NAME; grouping <= GERYON_GROUPING_CGROUP; grouping++) {
		nla_put_u64(reply(NLM_F_MULTI), GERYON_A_ID, 1);
		assert_totals_refused(grouping, "whose");
	}
	reply_cgroup(1, 2, "/a", 1);
	reply_cgroup(2, 1, "/b", 1);
	assert_totals_refused(GERYON_GROUPING_CGROUP, "ancestor");
}

TEST(an_interrupted_dump_is_repeated)
{
	struct geryon_total **totals;

	reply_cgroup(2, 1, "/folded", 5);
	nlmsg_hdr(reply_cgroup(1, 0, "/", 6))->nlmsg_flags |= NLM_F_DUMP_INTR;
	end_with(NLMSG_DONE, 0, NULL);
	reply_cgroup(1, 0, "/", 6);
	totals = get_cgroups();
	assert_int_equal(energy_uj(totals[0]->subtree, GERYON_DEFAULT_DOMAINS), 6);
	assert_null(totals[1]);
	geryon_totals_free(totals);
}

TEST(groups_add_up_and_a_fold_is_no_new_energy)
{
	static const unsigned int rows[] = { [BY_CGROUP] = 3, [BY_UNIT] = 2, [BY_CONTAINER] = 1 };
	struct geryon_total **before, **now;

	reply_cgroup(1, 0, "/", 1);
	reply_cgroup(2, 1, "/gone.service", 10);
	reply_cgroup(3, 1, "/a.service", 100);
	reply_cgroup(4, 3, "/a.service/b", 1000);
	before = get_cgroups();
	reply_cgroup(1, 0, "/", 11);
	reply_cgroup(3, 1, "/a.service", 100);
	reply_cgroup(4, 3, "/a.service/b", 1000);
	now = get_cgroups();

	for (enum grouping grouping = BY_CGROUP; grouping <= BY_CONTAINER; grouping++) {
		g_autoptr(GPtrArray) groups = groups_of_totals(grouping, now, before);
		uint64_t sum_uj = 0;

		assert_int_equal(groups->len, rows[grouping]);
		for (unsigned int i = 0; i < groups->len; i++) {
			struct group *group = groups->pdata[i];

			sum_uj += energy_uj(group->own ? group->own : group->figures,
					    GERYON_DEFAULT_DOMAINS);
			assert_int_equal(energy_uj(group->figures, GERYON_DEFAULT_DOMAINS),
					 energy_uj(group->before, GERYON_DEFAULT_DOMAINS));
			group_free(group);
		}
		assert_int_equal(sum_uj, 1111);
	}
	geryon_totals_free(before);
	geryon_totals_free(now);
}

static struct geryon_total **get_names(uint64_t other_uj)
{
	struct nl_msg *other = reply(NLM_F_MULTI);
	struct geryon_total **totals = NULL;

	nla_put_u32(other, GERYON_A_ROW_KIND, GERYON_ROW_KIND_OTHER);
	put_energy(other, GERYON_DOMAIN_PACKAGE, other_uj);
	end_with(NLMSG_DONE, 0, NULL);
	assert_int_equal(geryon_get_totals(geryon, GERYON_GROUPING_NAME, &totals), 0);
	return totals;
}

TEST(a_name_that_is_folded_is_no_new_energy_in_other)
{
	struct nl_msg *name = reply(NLM_F_MULTI);
	g_autoptr(GPtrArray) groups = NULL;
	struct geryon_total **before, **now;
	struct group *other;

	nla_put_u64(name, GERYON_A_ID, 7);
	nla_put_string(name, GERYON_A_NAME, "gone");
	put_energy(name, GERYON_DOMAIN_PACKAGE, 10);
	before = get_names(1);
	now = get_names(11);
	groups = groups_of_totals(BY_NAME, now, before);
	other = groups->pdata[0];
	assert_int_equal(energy_uj(other->before, GERYON_DEFAULT_DOMAINS), 11);
	group_free(other);
	geryon_totals_free(before);
	geryon_totals_free(now);
}

TEST(an_exit_cursor_moves_only_on_success_and_counts_every_gap)
{
	uint64_t cursor = 3, missed = 0;
	struct geryon_task **exits;

	for (int error = -EPERM; error <= 0; error += EPERM) {
		assert_int_equal(cursor, 3);
		for (uint64_t number = 5; number <= 8; number += 3) {
			struct nl_msg *message = reply_task(NLM_F_MULTI, number);

			nla_put_u64(message, GERYON_A_SEQUENCE, number);
			nla_put_u64(message, GERYON_A_MISSED, 2);
			nla_put_string(message, GERYON_A_CGROUP, "/a");
		}
		end_with(NLMSG_DONE, error, NULL);
		assert_int_equal(geryon_get_exits(geryon, &cursor, &missed, &exits), error);
	}
	assert_true(cursor == 9 && missed == 4);
	assert_string_equal(exits[1]->cgroup, "/a");
	geryon_tasks_free(exits);
}

TEST(a_pid_that_has_just_gone_is_asked_for_again)
{
	struct geryon_task *task;

	end_with(NLMSG_ERROR, -ESRCH, "no such process");
	end_with(NLMSG_ERROR, 0, NULL);
	nla_put_flag(reply_task(0, 1), GERYON_A_EXITED);
	end_with(NLMSG_ERROR, 0, NULL);
	assert_int_equal(geryon_get_process_or_exit(geryon, 1, &task), 0);
	assert_true(task->exited);
	geryon_task_free(task);
}

/* Answers a sync, and then a measurement's reading. */
static void reply_reading(uint64_t package_uj)
{
	end_with(NLMSG_ERROR, 0, NULL);
	put_energy(reply(0), GERYON_DOMAIN_PACKAGE, package_uj);
	end_with(NLMSG_ERROR, 0, NULL);
}

TEST(a_measurement_subtracts_its_baseline_and_ends_with_its_socket)
{
	struct geryon_measurement *measurement;
	struct geryon_task *figures;

	nla_put_u64(reply(0), GERYON_A_ID, 1);
	end_with(NLMSG_ERROR, 0, NULL);
	reply_reading(30);
	assert_int_equal(geryon_measure_start(geryon, 0, &measurement), 0);
	reply_reading(100);
	assert_int_equal(geryon_measure_read(measurement, &figures), 0);
	assert_int_equal(energy_uj(figures, GERYON_DEFAULT_DOMAINS), 70);
	geryon_task_free(figures);

	end_with(NLMSG_ERROR, -ENOENT, NULL);
	assert_int_equal(geryon_measure_read(measurement, &figures), -ENODEV);
	assert_int_equal(geryon_measure_stop(measurement), -ENOENT);
}

static int open_handle(void **state G_GNUC_UNUSED)
{
	geryon = geryon_new();
	return !geryon;
}

/* Fails if the library left a reply unread. */
static int close_handle(void **state G_GNUC_UNUSED)
{
	geryon_free(geryon);
	return !g_queue_is_empty(&replies);
}

#define WITH_HANDLE(test) cmocka_unit_test_setup_teardown(test, open_handle, close_handle)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_HANDLE(sums_leave_out_missing_domains_and_refuse_overlaps),
		WITH_HANDLE(what_a_newer_module_adds_is_passed_over),
		WITH_HANDLE(a_dump_gives_every_row_in_order),
		WITH_HANDLE(a_dump_that_fails_part_way_is_not_a_short_list),
		WITH_HANDLE(a_malformed_row_fails_its_request_only),
		WITH_HANDLE(an_ack_alone_is_no_answer),
		WITH_HANDLE(a_refusal_is_told_from_a_module_that_has_gone),
		WITH_HANDLE(an_ending_is_not_read_past_its_own_end),
		WITH_HANDLE(status_keeps_repeated_attributes),
		WITH_HANDLE(models_own_their_coefficients_even_when_a_dump_fails),
		WITH_HANDLE(subtrees_are_summed_in_any_order_and_without_a_parent),
		WITH_HANDLE(a_subtrees_time_is_carried_past_64_bits),
		WITH_HANDLE(a_total_that_is_nobodys_or_its_own_ancestor_is_refused),
		WITH_HANDLE(an_interrupted_dump_is_repeated),
		WITH_HANDLE(groups_add_up_and_a_fold_is_no_new_energy),
		WITH_HANDLE(a_name_that_is_folded_is_no_new_energy_in_other),
		WITH_HANDLE(an_exit_cursor_moves_only_on_success_and_counts_every_gap),
		WITH_HANDLE(a_pid_that_has_just_gone_is_asked_for_again),
		WITH_HANDLE(a_measurement_subtracts_its_baseline_and_ends_with_its_socket),
	};

	return cmocka_run_group_tests_name("library", tests, NULL, NULL);
}
