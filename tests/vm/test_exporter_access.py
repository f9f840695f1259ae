# SPDX-License-Identifier: GPL-2.0-or-later
"""Whom geryon-exporter serves, by the kernel's word on who is asking."""
import pytest

from harness.scraping import PORT, UID, Exporter
from support import AS_NOBODY, STATIC_MW, load

GID = 900
USERS = {"root": 0, "prometheus": 901, "member": 902, "primary": 903, "nobody": 65534,
         "unknown": 904}
TOKEN = "0123456789abcdef"


@pytest.fixture
def guest(guest):
    guest.run(f"""
        cp /etc/passwd /etc/group /run
        printf '%s::/:/bin/sh\\n' prometheus:x:901:901 member:x:902:902 primary:x:903:{GID} \\
            >>/etc/passwd
        echo energy:x:{GID}:member >>/etc/group""")
    yield guest
    guest.run("mv /run/passwd /run/group /etc")


def as_user(name):
    return f"setpriv --reuid={USERS[name]} --regid=65534 --clear-groups"


def statuses(guest, prefix, *urls, options=""):
    requests = " ".join(f"-o /dev/null '{url}:{PORT}/metrics'" for url in urls)
    return [int(status) for status in guest.run(
        f"{prefix} curl -gsS -w '%{{http_code}} ' {options} {requests}",
        timeout_s=300).stdout.split()]


def test_local_users_get_no_more_than_the_module_gives_them(guest):
    def served():
        answers = dict(zip(USERS, guest.run("\n".join(
            f"{as_user(name)} bash -c 'exec 4<>/dev/tcp/127.0.0.1/{PORT}; "
            r"""printf "HEAD /metrics HTTP/1.0\r\n\r\n" >&4; read -u4 _ status _; echo $status'"""
            for name in USERS)).stdout.split(), strict=True))
        assert set(answers.values()) == {"200", "403"}
        return {name for name in USERS if answers[name] == "200"}

    load(guest, static_mw=STATIC_MW, gid=GID)
    Exporter(guest)
    assert served() == {"root", "prometheus", "member", "primary"}
    guest.unload()
    load(guest, static_mw=STATIC_MW, gid=GID + 50)
    assert served() == {"root", "prometheus"}


def test_a_closed_socket_is_not_taken_for_roots(guest):
    exporter = Exporter(guest)
    guest.run(f"""
        kill -STOP {exporter.pid}
        {AS_NOBODY} bash -c "printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >/dev/tcp/127.0.0.1/{PORT}"
        kill -CONT {exporter.pid}
        timeout 20 sh -c 'until grep refused exporter.log; do sleep 0.2; done'""")


@pytest.mark.long
def test_each_address_of_the_host_is_local_and_another_network_needs_the_token(guest):
    own = ["127.0.0.1", "127.0.0.2", "[::1]", "[::ffff:127.0.0.1]", "192.0.2.1", "[2001:db8::1]",
           "[fe80::1%25near]"]
    load(guest, static_mw=STATIC_MW)
    guest.run(f"""
        ip netns add far
        ip link add near type veth peer name far netns far
        for end in 'near 1' 'far 2 -n far'; do
            read -r device host place <<<"$end"
            ip $place address add 192.0.2.$host/24 dev $device
            ip $place address add 2001:db8::$host/64 dev $device nodad
            ip $place address add fe80::$host/64 dev $device nodad
            ip $place link set $device up
        done
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=host \\
            -addext subjectAltName=IP:192.0.2.1 -keyout /run/host.key -out /run/host.crt \
            -config /dev/null
        echo {TOKEN} >/run/token; chmod 600 /run/token; chown {UID} /run/token /run/host.key
        printf '%s\\n' [exporter] token_file=/run/token tls_certificate=/run/host.crt \\
            tls_key=/run/host.key >/run/geryon.conf""", timeout_s=300)
    try:
        far = "ip netns exec far"
        exporter = Exporter(guest, f"--listen [::]:{PORT}")
        assert statuses(guest, as_user("prometheus"), *own) == [200] * len(own)
        assert statuses(guest, as_user("nobody"), *own) == [403] * len(own)
        assert statuses(guest, far, "192.0.2.1", "[2001:db8::1]", "[fe80::1%25far]") == [403] * 3
        # With no connection from that port, the kernel offers root's listener on it.
        guest.start("geryon-exporter --listen :9999 --state-directory none")
        guest.run("until (: <>/dev/tcp/127.0.0.1/9999) 2>/dev/null; do sleep 0.1; done")
        assert statuses(guest, far, "192.0.2.1", options="--local-port 9999") == [403]
        exporter.kill()

        Exporter(guest, f"-c /run/geryon.conf --listen :{PORT}")
        url, trust = "https://192.0.2.1", "--cacert /run/host.crt"
        assert statuses(guest, far, url, options=trust) == [401]
        assert statuses(guest, as_user("prometheus"), url, options=trust) == [200]
        assert "geryon_domain_joules_total" in guest.run(
            f"{far} curl -sS {trust} --oauth2-bearer {TOKEN} {url}:{PORT}/metrics").stdout
    finally:
        guest.run("ip link delete near; ip netns delete far")
