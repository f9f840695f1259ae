// SPDX-License-Identifier: GPL-2.0
/* Who may ask. Energy readings are a side channel (PLATYPUS, CVE-2020-8694). */
#include <linux/cred.h>
#include <net/sock.h>

#include "access.h"
#include "params.h"

static bool is_member(const struct cred *cred)
{
	kgid_t group = KGIDT_INIT(params.gid);
	int i;

	for (i = 0; i < cred->group_info->ngroups; i++) {
		if (gid_eq(cred->group_info->gid[i], group))
			return true;
	}
	return gid_eq(cred->egid, group);
}

/* As netlink_capable() does, ask of the opener too: a member can be tricked into a write(). */
static bool is_from_member(const struct sk_buff *request)
{
	const struct socket *socket = NETLINK_CB(request).sk->sk_socket;

	return params.gid != PARAM_UNSET && is_member(current_cred()) && socket && socket->file &&
	       is_member(socket->file->f_cred);
}

int access_check_read(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (is_from_member(request) || netlink_capable(request, CAP_PERFMON) ||
	    netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	NL_SET_ERR_MSG(extack, "reading needs CAP_PERFMON, CAP_SYS_ADMIN or the geryon group");
	return -EPERM;
}

int access_check_change(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	NL_SET_ERR_MSG(extack, "changing a setting needs CAP_SYS_ADMIN");
	return -EPERM;
}
