// SPDX-License-Identifier: GPL-2.0
/* How answers are framed, and sent at once or when the figures are settled. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <net/sock.h>

#include "api/reply.h"
#include "base/domains.h"
#include "window/window.h"

/* Outlasts a quiet package's idle poll. */
#define TIMEOUT_NS (1500 * NSEC_PER_MSEC)
/* Outlasts a flushed window. */
#define TIMEOUT_IN_PLACE_NS (50 * NSEC_PER_MSEC)
#define MAX_WAITERS 1024

static struct genl_family family __ro_after_init = {
	.name = GERYON_FAMILY_NAME,
	.version = GERYON_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	/* A long dump must not hold up every other family. */
	.parallel_ops = true,
};

int gy_family_register(const struct genl_ops *operations, unsigned int count)
{
	family.ops = operations;
	family.n_ops = count;
	return genl_register_family(&family);
}

void gy_family_unregister(void)
{
	genl_unregister_family(&family);
}

int gy_reply_within(struct genl_info *info, size_t size, message_writer write, const void *subject)
{
	struct sk_buff *reply = genlmsg_new(size, GFP_KERNEL);
	void *header;

	if (!reply)
		return refuse(info->extack, -ENOMEM, "no memory for the reply");
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	if (!header || write(reply, subject)) {
		nlmsg_free(reply);
		GENL_SET_ERR_MSG(info, "the reply is too large");
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

bool gy_dump_add(struct sk_buff *page, struct netlink_callback *dump, message_writer write,
		 const void *subject)
{
	const struct genlmsghdr *request = nlmsg_data(dump->nlh);
	void *header = genlmsg_put(page, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq,
				   &family, NLM_F_MULTI, request->cmd);

	if (!header)
		return false;
	if (write(page, subject)) {
		genlmsg_cancel(page, header);
		return false;
	}
	genl_dump_check_consistent(dump, header);
	genlmsg_end(page, header);
	return true;
}

/*
 * A request that waits for settlement. Generic netlink holds a lock around every request, and
 * once a family wants to register, all its users queue behind whoever sleeps there. So such a
 * request returns at once, and a work item sends its acknowledgement when the time has come.
 */
struct waiter {
	struct list_head list;
	struct sk_buff *receipt; /* the request's headers; holds its socket */
	u64 asked_ns;
	settled_action action;
	void *subject;
};

static DEFINE_SPINLOCK(waiters_lock);
static LIST_HEAD(waiters); /* oldest first */
static atomic_t nr_waiters;
static struct workqueue_struct *answerers;

static int conclude(const struct waiter *waiter, u64 deadline_ns, struct netlink_ext_ack *extack)
{
	bool settled = gy_windows_wait(waiter->asked_ns, deadline_ns);

	if (waiter->action)
		waiter->action(waiter->subject);
	if (settled || waiter->action)
		return 0;
	extack->_msg = source_is_fed() ? "the feed's next reading has not come yet" :
					 "settlement is late: is its thread starved of CPU?";
	return -ETIMEDOUT;
}

static struct waiter *take_waiter(void)
{
	struct waiter *waiter;

	spin_lock(&waiters_lock);
	waiter = list_first_entry_or_null(&waiters, struct waiter, list);
	if (waiter)
		list_del(&waiter->list);
	spin_unlock(&waiters_lock);
	return waiter;
}

static void answer_waiters(struct work_struct *work)
{
	struct waiter *waiter;

	while ((waiter = take_waiter())) {
		struct sock *socket = NETLINK_CB(waiter->receipt).sk;
		struct netlink_ext_ack extack = {};
		int error = conclude(waiter, waiter->asked_ns + TIMEOUT_NS, &extack);

		/* A closed socket's port may be another's by now. */
		if (!sock_flag(socket, SOCK_DEAD))
			netlink_ack(waiter->receipt, nlmsg_hdr(waiter->receipt), error, &extack);
		consume_skb(waiter->receipt);
		sock_put(socket);
		kfree(waiter);
		atomic_dec(&nr_waiters);
		cond_resched();
	}
}

static DECLARE_WORK(answering, answer_waiters);

/* All that netlink_ack() needs. The kernel's socket lasts as long as the client's namespace. */
static struct sk_buff *make_receipt(const struct sk_buff *request, const struct nlmsghdr *header)
{
	struct sk_buff *receipt = nlmsg_new(GENL_HDRLEN, GFP_KERNEL);

	if (!receipt)
		return NULL;
	skb_put_data(receipt, header, nlmsg_msg_size(GENL_HDRLEN));
	nlmsg_hdr(receipt)->nlmsg_len = receipt->len;
	receipt->sk = request->sk;
	NETLINK_CB(receipt) = NETLINK_CB(request);
	sock_hold(NETLINK_CB(receipt).sk);
	return receipt;
}

static bool enqueue(const struct waiter *wanted, const struct sk_buff *request,
		    const struct nlmsghdr *header)
{
	struct waiter *waiter = NULL;

	if (atomic_inc_return(&nr_waiters) <= MAX_WAITERS)
		waiter = kmemdup(wanted, sizeof(*waiter), GFP_KERNEL);
	if (waiter)
		waiter->receipt = make_receipt(request, header);
	if (!waiter || !waiter->receipt) {
		kfree(waiter);
		atomic_dec(&nr_waiters);
		return false;
	}
	spin_lock(&waiters_lock);
	list_add_tail(&waiter->list, &waiters);
	spin_unlock(&waiters_lock);
	queue_work(answerers, &answering);
	return true;
}

/* Otherwise the client counts on the order of its requests, or on send() to wait. */
static bool awaits_ack(const struct sk_buff *request, const struct nlmsghdr *header)
{
	return (header->nlmsg_flags & NLM_F_ACK) && request->len <= NLMSG_ALIGN(header->nlmsg_len);
}

int gy_ack_when_settled(struct sk_buff *request, struct genl_info *info, settled_action action,
			void *subject)
{
	struct waiter waiter = { .asked_ns = ktime_get_ns(), .action = action, .subject = subject };

	gy_windows_flush();
	/* That error has netlink send no acknowledgement. */
	if (awaits_ack(request, info->nlhdr) && enqueue(&waiter, request, info->nlhdr))
		return -EINTR;
	/* The lock is held for a whole datagram, so its requests share one deadline. */
	if (!request->tstamp)
		request->tstamp = waiter.asked_ns;
	return conclude(&waiter, request->tstamp + TIMEOUT_IN_PLACE_NS, info->extack);
}

int gy_replies_init(void)
{
	/* Unbound, as the client's own CPU may be isolated or hogged. */
	answerers = alloc_workqueue("geryon_sync", WQ_UNBOUND, 1);
	return answerers ? 0 : -ENOMEM;
}

/* Those who still wait get their answer first. */
void gy_replies_exit(void)
{
	destroy_workqueue(answerers);
}
