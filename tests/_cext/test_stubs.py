"""The `.pyi` beside a compiled module is written by hand, so it can fall behind."""

import ast
import importlib
from pathlib import Path

import pytest

import tinytensor

PACKAGE = Path(tinytensor.__file__).parent
STUBS = sorted(path.relative_to(PACKAGE) for path in (PACKAGE / "_cext").rglob("*.pyi"))


def missing_from(owner, statements):
    for node in statements:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            if not hasattr(owner, node.name) and node.name != "__buffer__":  # named since 3.12
                yield node.name
            elif isinstance(node, ast.ClassDef):
                yield from missing_from(getattr(owner, node.name), node.body)


@pytest.mark.parametrize("stub", STUBS, ids=str)
def test_what_a_stub_declares_exists(stub):
    module = importlib.import_module(".".join(["tinytensor", *stub.with_suffix("").parts]))
    statements = ast.parse((PACKAGE / stub).read_text(encoding="utf-8")).body
    assert list(missing_from(module, statements)) == []
