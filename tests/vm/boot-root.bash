# SPDX-License-Identifier: GPL-2.0-or-later
# Given to a guest as BASH_ENV, so that process 1 runs it in place of the agent. The agent
# becomes a child, and process 1 becomes /run/root's systemd at a line in /run/boot.
unset BASH_ENV
mkfifo /run/boot
/bin/bash /boot/agent "$(tail -n 1 /boot/paths)/.jobs" &
read -r </run/boot
echo $$ >/sys/fs/cgroup/cgroup.procs
# As switch_root does. In a mere chroot, no service could have a user namespace.
cd /run/root || exit
/boot/busybox mount --move . /
exec env -i /usr/sbin/chroot . /lib/systemd/systemd
