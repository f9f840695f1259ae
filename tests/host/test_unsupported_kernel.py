# SPDX-License-Identifier: GPL-2.0-or-later
"""A kernel that Geryon cannot be built for gets one line that says why, from make and from DKMS."""
import os
import subprocess

import pytest

SUPPORTED = {"X86_64", "MODULES", "SMP", "TRACEPOINTS", "PERF_EVENTS", "CGROUPS", "NET"}


def fake_headers(directory, version, options):
    (directory / "include/config").mkdir(parents=True)
    (directory / "include/generated/uapi/linux").mkdir(parents=True)
    (directory / "include/config/auto.conf").write_text(
        "".join(f"CONFIG_{option}=y\n" for option in options))
    (directory / "include/generated/uapi/linux/version.h").write_text(
        f"#define LINUX_VERSION_CODE {version[0] << 16 | version[1] << 8}\n")
    (directory / "Makefile").write_text("modules:\n\t@echo the compiler was reached; false\n")
    return directory


def refusals(*command, cwd):
    # With no program to sign with, DKMS makes no key in the host's /var/lib/dkms.
    environment = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "sign_file": "/nonexistent"}
    result = subprocess.run(command, cwd=cwd, env=environment, text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT)
    assert result.returncode and "the compiler was reached" not in result.stdout
    return [line for line in result.stdout.splitlines() if line.startswith("Geryon cannot")]


@pytest.mark.parametrize("version, options, reason", [
    ((5, 4), SUPPORTED, "older than Linux 5.10"),
    ((6, 1), SUPPORTED - {"X86_64"}, "neither x86-64 nor arm64"),
    ((6, 1), SUPPORTED - {"TRACEPOINTS"}, "lacks CONFIG_TRACEPOINTS")])
def test_make_names_the_cause(checkout, tmp_path, version, options, reason):
    headers = fake_headers(tmp_path, version, options)
    (line,) = refusals("make", "-s", "module", f"KDIR={headers}", cwd=checkout)
    assert reason in line


def test_dkms_names_the_cause(make, checkout, tmp_path):
    make("install", f"DESTDIR={tmp_path}/root")
    (tmp_path / "dkms").mkdir()
    (line,) = refusals(
        "dkms", "build", "-m", "geryon", "-v", (checkout / "VERSION").read_text().strip(),
        "-k", "5.4.0", "--kernelsourcedir", fake_headers(tmp_path / "headers", (5, 4), SUPPORTED),
        "--sourcetree", tmp_path / "root/usr/src", "--dkmstree", tmp_path / "dkms",
        "--installtree", tmp_path / "root", cwd=checkout)
    assert "older than Linux 5.10" in line
