"""Includes point one way: a folder includes only those above it in the architecture's table."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def engine_includes(folder):
    """(file, header) for each include of one of the engine's headers below `folder`."""
    return [
        (str(file.relative_to(ROOT)), header)
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".c", ".h", ".y", ".re")
        for header in re.findall(r'#include "(\w+/.*)"', file.read_text())
    ]


def test_includes_point_one_way():
    order = re.findall(r"^\| `src/(\w+)`", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert sorted(order) == sorted(folder.name for folder in (ROOT / "src").iterdir())
    upward = [
        (file, header)
        for rank, folder in enumerate(order)
        for file, header in engine_includes(f"src/{folder}")
        if order.index(header.partition("/")[0]) > rank
    ]
    assert upward == []


def test_layouts_do_no_io():
    headers = {header for _, header in engine_includes("src/layout")}
    assert headers and not any(header.startswith(("io/", "format/")) for header in headers)


def test_the_command_reaches_the_engine_only_through_the_public_header():
    # The shell loads libedit as the engine loads its own libraries.
    assert engine_includes("cli") == [("cli/shell.c", "base/library.h")]
    assert engine_includes("examples") == []
