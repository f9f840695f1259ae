// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libgeryon over the real libnl, fed with replies that a healthy module never sends.
 * This file's sendmsg() and recvmsg() stand in for the C library's.
 */
#include <errno.h>
#include <string.h>

#include <libgeryon.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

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

ssize_t sendmsg(int fd G_GNUC_UNUSED, const struct msghdr *message, int flags G_GNUC_UNUSED)
{
	const struct nlmsghdr *header = message->msg_iov->iov_base;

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
		WITH_HANDLE(status_keeps_repeated_attributes),
		WITH_HANDLE(models_own_their_coefficients_even_when_a_dump_fails),
	};

	return cmocka_run_group_tests_name("library", tests, NULL, NULL);
}
