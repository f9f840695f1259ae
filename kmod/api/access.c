// SPDX-License-Identifier: GPL-2.0
/* Who may ask. Energy readings are a side channel (PLATYPUS, CVE-2020-8694). */
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/pid_namespace.h>
#include <net/sock.h>

#include "api/access.h"
#include "base/params.h"

/*
 * Only user space knows the geryon group's number, and an initramfs does not know it yet. So it
 * can be told later. gy_params.gid follows it, unless gid= has set the two apart. The kernel's
 * parameter lock orders the writers.
 */
static long default_gid = -1;

static int set_default_gid(const char *text, const struct kernel_param *param)
{
	long gid;

	/* The file's mode would let in a root that has no capabilities. */
	if (!capable(CAP_SYS_MODULE) && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (kstrtol(text, 0, &gid) || gid < -1 || gid >= U32_MAX)
		return -EINVAL;
	if (gy_params.gid == (u32)default_gid)
		WRITE_ONCE(gy_params.gid, gid);
	default_gid = gid;
	return 0;
}

static const struct kernel_param_ops default_gid_ops = {
	.set = set_default_gid,
	.get = param_get_long,
};

module_param_cb(default_gid, &default_gid_ops, &default_gid, 0644);
__MODULE_PARM_TYPE(default_gid, "long");
MODULE_PARM_DESC(default_gid, "The geryon group, as modprobe and udev write it; gid overrides it");

static bool is_member(const struct cred *cred, kgid_t group)
{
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
	u32 gid = READ_ONCE(gy_params.gid);

	return gid != PARAM_UNSET && is_member(current_cred(), KGIDT_INIT(gid)) && socket &&
	       socket->file && is_member(socket->file->f_cred, KGIDT_INIT(gid));
}

int gy_access_check_read(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (is_from_member(request) || netlink_capable(request, CAP_PERFMON) ||
	    netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	NL_SET_ERR_MSG(extack, "reading needs CAP_PERFMON, CAP_SYS_ADMIN or the geryon group");
	return -EPERM;
}

int gy_access_check_read_machine(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	int error = gy_access_check_read(request, extack);

	if (error || task_active_pid_ns(current) == &init_pid_ns)
		return error;
	NL_SET_ERR_MSG(extack, "this covers the whole machine: ask from outside the PID namespace");
	return -EPERM;
}

int gy_access_check_change(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	NL_SET_ERR_MSG(extack, "changing a setting needs CAP_SYS_ADMIN");
	return -EPERM;
}
