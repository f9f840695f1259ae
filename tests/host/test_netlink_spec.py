# SPDX-License-Identifier: GPL-2.0-or-later
"""Holds the netlink spec against uapi/geryon.h, and both sides' policies against the spec."""
import re
import subprocess
from pathlib import Path
from typing import Any, Iterator

import pytest
import yaml  # type: ignore[import]

COUNTS = {"GERYON_NR_DOMAINS", "GERYON_A_MAX"}


@pytest.fixture(scope="module")
def spec(checkout: Path) -> Any:
    return yaml.safe_load((checkout / "Documentation/netlink/geryon.yaml").read_text())


@pytest.fixture(scope="module")
def header(checkout: Path) -> str:
    return (checkout / "uapi/geryon.h").read_text()


@pytest.fixture(scope="module")
def attributes(spec: Any) -> dict[str, Any]:
    return {entry["name"]: entry for entry in spec["attribute-sets"][0]["attributes"]}


def c_name(*parts: str) -> str:
    return "_".join(("geryon", *parts)).replace("-", "_").upper()


def constants(spec: Any) -> Iterator[tuple[str, int]]:
    for definition in spec["definitions"]:
        if definition["type"] == "const":
            yield c_name(definition["name"]), definition["value"]
        for value, entry in enumerate(definition.get("entries", [])):
            yield c_name(definition["name"], entry["name"]), value
    for value, attribute in enumerate(spec["attribute-sets"][0]["attributes"], 1):
        yield c_name("a", attribute["name"]), value
    for value, operation in enumerate(spec["operations"]["list"], 1):
        yield c_name("cmd", operation["name"]), value


def test_both_have_the_same_names(spec: Any, header: str) -> None:
    family = dict(re.findall(r"#define (GERYON_FAMILY_\w+) (.*)", header))
    assert family == {"GERYON_FAMILY_NAME": f'"{spec["name"]}"', "GERYON_FAMILY_VERSION": "1"}
    declared = set(re.findall(r"^(?:\t|#define )(GERYON_\w+)", header, re.M))
    assert declared - COUNTS - set(family) == set(dict(constants(spec)))


def test_the_compiler_gives_the_same_values(spec: Any, header: str) -> None:
    checks = "".join(f'_Static_assert({name} == {value}, "{name}");\n'
                     for name, value in constants(spec))
    result = subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=header + checks, text=True,
                            capture_output=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_headers_comments_give_the_same_types(attributes: dict[str, Any], header: str) -> None:
    for name, attribute in attributes.items():
        if name == "pad":
            continue
        comment, = re.findall(rf"\t{c_name('a', name)}, /\* (.*)", header)
        assert comment.startswith(attribute["type"]), name
        assert ("repeated" in comment) == attribute.get("multi-attr", False), name
        enum = re.search(r"enum geryon_(\w+)", comment)
        assert (enum and enum[1].replace("_", "-")) == attribute.get("enum"), name


def test_the_library_checks_the_same_types(attributes: dict[str, Any], checkout: Path) -> None:
    policy = re.findall(r"\[(GERYON_A_\w+)\] = { \.type = NLA_(\w+)",
                        (checkout / "user/lib/attributes.c").read_text())
    assert dict(policy) == {c_name("a", name): attribute["type"].replace("nest", "nested").upper()
                            for name, attribute in attributes.items() if name != "pad"}


def test_each_attribute_belongs_to_a_message(spec: Any, attributes: dict[str, Any]) -> None:
    used = {entry["name"] for nest in spec["attribute-sets"][1:] for entry in nest["attributes"]}
    for operation in spec["operations"]["list"]:
        for mode in ("do", "dump"):
            for message in operation.get(mode, {}).values():
                used.update(message["attributes"])
    assert used == set(attributes) - {"pad"}


def test_the_module_takes_what_each_request_may_hold(spec, attributes, checkout):
    source = (checkout / "kmod/api/netlink.c").read_text()
    policies = {"empty_policy": {}}
    for name, body in re.findall(r"nla_policy (\w+)\[\] = {(.*?)\n};", source, re.S):
        entries = re.findall(r"\[(GERYON_A_\w+)\] = .*?NLA_(?:POLICY_)?(U\d+|FLAG|BINARY|NESTED|"
                             r"NUL_STRING)", body)
        policies[name] = dict(entries)
    taken = {command: policies[policy] for command, policy in
             re.findall(r"\.cmd = (\w+),.*?POLICY\((\w+)\)", source, re.S)}

    def policy_for(names):
        kernel_names = {"nest": "NESTED", "string": "NUL_STRING"}
        types = {name: attributes[name]["type"] for name in names}
        return {c_name("a", name): kernel_names.get(kind, kind.upper())
                for name, kind in types.items()}

    assert taken == {
        c_name("cmd", operation["name"]): policy_for(
            name for mode in ("do", "dump")
            for name in operation.get(mode, {}).get("request", {}).get("attributes", []))
        for operation in spec["operations"]["list"]}
    nests = {nest["name"]: nest["attributes"] for nest in spec["attribute-sets"]}
    for name in ("input", "layer"):
        # A reply's nest may hold more.
        assert {}.items() < policies[f"{name}_policy"].items() <= policy_for(
            entry["name"] for entry in nests[attributes[name]["nested-attributes"]]).items()
