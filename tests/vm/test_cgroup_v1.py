# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl where cgroup v1 is in use. A v1 hierarchy outlives its mount, so the guest is spent."""
from support import STATIC_MW, eventually

MOUNT_V1 = """
mkdir -p /tmp/v1/{cpu,systemd}
mount -t cgroup -o cpu none /tmp/v1/cpu
mount -t cgroup -o none,name=systemd none /tmp/v1/systemd
mkdir /tmp/v1/systemd/a.service
"""
# As systemd places a service on a v1 host where some tool has mounted v2; and with no mounts seen.
AS_V1_SERVICE = """unshare --mount sh -ec '
echo 0 >/tmp/v1/systemd/a.service/cgroup.procs; echo 0 >/sys/fs/cgroup/cgroup.procs
umount /tmp/v1/cpu /tmp/v1/systemd /sys/fs/cgroup; exec "$@"' -"""
TMUX = "tmux -u -f /dev/null -L v1"


def test_what_would_be_wrong_is_refused_and_what_is_not_seen_is_said(spare_guest):
    guest = spare_guest
    guest.load(static_mw=STATIC_MW)
    assert guest.json("geryonctl status --json")["cgroups"] == "v2"
    assert guest.run("geryonctl list --by unit").stderr == ""

    guest.run(MOUNT_V1)
    status, units = guest.run("geryonctl status"), guest.run("geryonctl list --by unit")
    assert "Cgroups:     hybrid" in status.stdout and "/programs" in units.stdout
    assert "is not seen" in status.stderr and "is not seen" in units.stderr

    status = guest.run(f"{AS_V1_SERVICE} geryonctl status")
    assert "Cgroups:     v1" in status.stdout and "needs cgroup v2" in status.stderr
    for arguments in ("list --by cgroup", "list --by unit --json", "list --by container --watch 1",
                      "list --exited -o +cgroup", "top --by unit"):
        refused = guest.run(f"{AS_V1_SERVICE} geryonctl {arguments}", check=False)
        assert (refused.status, refused.stdout) == (1, "") and "needs cgroup v2" in refused.stderr
    assert guest.run(f"{AS_V1_SERVICE} geryonctl list --by user").stderr == ""
    exits = guest.json(f"{AS_V1_SERVICE} geryonctl list --exited --json")["rows"]
    assert {row["cgroup"] for row in exits} == {None}

    def screen():
        return guest.run(f"{TMUX} capture-pane -p").stdout

    guest.run(f"""mountpoint -q /dev/pts || {{ mkdir -p /dev/pts; mount -t devpts none /dev/pts; }}
                  {TMUX} new-session -d -x 80 -y 24 {AS_V1_SERVICE} geryonctl top --by user""")
    eventually(lambda: "by user" in screen())
    guest.run(f"{TMUX} send-keys g")
    eventually(lambda: "by process" in screen() and "needs cgroup v2" in screen())
    guest.run(f"{TMUX} send-keys q")
    guest.unload()
    guest.check_log()
