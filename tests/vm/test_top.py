# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl top, as tmux shows it."""
import re

import pytest

from support import STATIC_MW, eventually, work

TMUX = "tmux -u -f /dev/null -L top"


@pytest.fixture
def terminal(guest):
    """Gives a function that types keys, and waits until the screen matches a pattern."""
    guest.run(f"""mountpoint -q /dev/pts || {{ mkdir -p /dev/pts; mount -t devpts none /dev/pts; }}
                  {TMUX} new-session -d -x 80 -y 24 'PS1="$ " exec sh'""")

    def expect(keys, pattern):
        screens = []

        def matches():
            screens.append(guest.run(f"{TMUX} capture-pane -p").stdout)
            return re.search(pattern, screens[-1], re.M)

        if keys:
            guest.run(f"{TMUX} send-keys {keys}")
        try:
            eventually(matches)
        finally:
            print(screens[-1])
        return screens[-1]

    return expect


def test_keys_sort_filter_group_and_switch_estimator(guest, terminal):
    guest.load(static_mw=STATIC_MW)
    work(guest, r"-n $'\e[2J\n\xff\xc2\x9b' spin 1")
    guest.start("workload -n vector spin 0")

    screen = terminal("'geryonctl top' Enter", r"NAME\n.* W +[\d.]+ k?J +vector$")
    assert re.search(r"^Power( +[\d.]+ [mu]?W){5}$", screen, re.M) and "\u2588" in screen
    terminal("/ 2j Enter", r"J +\\x1b\[2J\\x0a\\xff\\xc2\\x9b\n\n")
    terminal("/ C-u Enter g g e", r"RUNS .* USAGE .*\n +1 .* W .* vector$")
    terminal("'<' r", "by CPU, reversed")
    guest.run(f"{TMUX} resize-window -x 40 -y 10")
    terminal("r", r"\AGeryon.*\n.*POWER.*NAME\n.* vector$")


def test_the_filter_takes_a_name_that_is_longer_than_the_kernels(guest, terminal):
    guest.load(static_mw=STATIC_MW)
    guest.run('ln -sf "$(command -v workload)" prometheus-node-exporter; '
              "./prometheus-node-exporter -H spin 1")
    terminal("'geryonctl top -f Prometheus-Node-Exporter' Enter", r"NAME\n.* prometheus-node\n\n")
    terminal("g g", r"RUNS.*\n.* prometheus-node\n\n")


def test_the_terminal_is_restored_however_top_ends(guest, terminal):
    guest.load()
    assert "needs a terminal" in guest.run("geryonctl top", check=False).stderr
    script = 'clear; a=$(stty -g); geryonctl top; s=$?; [ $a = $(stty -g) ] && echo status $s'

    for ending, status in [(f"{TMUX} send-keys q", 0), ("kill $(pidof geryonctl)", 143),
                           ("rmmod geryon", 3)]:
        terminal(f"'{script}' Enter", "POWER")
        guest.run(ending)
        screen = terminal("", f"^status {status}$")
        assert guest.run(f"{TMUX} display -p '#{{alternate_on}}#{{cursor_flag}}'").stdout == "01\n"
    assert "not loaded" in screen
