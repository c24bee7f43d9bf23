"""Writes tinytensor/operators/_index.py: which folder of rarer operators declares each name.

With `--check`, nothing is written, and a stale index is an error.
"""

from __future__ import annotations

import argparse
import inspect
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

from tinytensor.operators import _tables

PATH = Path(__file__).resolve().parents[1] / "tinytensor" / "operators" / "_index.py"
HEADER = '"""The names in each subfolder. `make stubs` writes this file."""\n'


def render(title: str, table: _tables.Table, early: set[str]) -> str:
    folders = defaultdict(list)
    for name in sorted(table.keys() - early):
        _, _, folder, *family = inspect.unwrap(table[name]).__module__.split(".")
        if not family:
            sys.exit(f"{name} is published by a subfolder, so its function must be written in one")
        folders[folder].append(name)
    entries = "".join(
        f'\n    "{folder}": """\n'
        + textwrap.indent(textwrap.fill(" ".join(names), 92), " " * 8)
        + '\n    """,'
        for folder, names in sorted(folders.items())
    )
    return f"\n{title}: dict[str, str] = {{{entries}{entries and chr(10)}}}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the index is out of date")
    check = parser.parse_args().check
    tables = {name: getattr(_tables, name) for name in ("FUNCTIONS", "NN_FUNCTIONS", "METHODS")}
    early = {title: set(table) for title, table in tables.items()}
    _tables.load_all()
    text = HEADER + "".join(render(title, table, early[title]) for title, table in tables.items())
    if PATH.read_text(encoding="utf-8") != text:
        if check:
            sys.exit(f"{PATH.name} is out of date; run `make stubs`")
        PATH.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
