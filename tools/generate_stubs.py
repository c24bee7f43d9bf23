"""Writes tinytensor/_stubs: the names that appear at import, which a type checker cannot see.

Those are whatever `Tensor`, `tinytensor` and `nn.functional` have at run time and their own source
does not define. With `--check`, nothing is written, and a stale stub is an error.
"""

from __future__ import annotations

import argparse
import ast
import functools
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tinytensor
import tinytensor.nn.functional
from tinytensor._cext.dispatch import Infix, InPlace, Method, Operator
from tinytensor.operators import _tables

FOLDER = Path(__file__).resolve().parents[1] / "tinytensor" / "_stubs"
HEADER = """\
# Written by tools/generate_stubs.py from the declared operators; run `make stubs` to update it.
# mypy: disable-error-code="override, overload-overlap, misc"
"""
Parameter = inspect.Parameter
Origin = tuple[str, str | None]  # a module and a name in it; None stands for the module itself
COMMON: dict[str, Origin] = {
    "Any": ("typing", "Any"),
    "overload": ("typing", "overload"),
    "DType": ("tinytensor._cext.dtypes", "DType"),
    "Tensor": ("tinytensor._tensor", "Tensor"),
    "TensorBase": ("tinytensor._cext.tensor", "TensorBase"),
}


def bindings(statements: list[ast.stmt], module: str) -> Iterator[tuple[str, Origin]]:
    """The names that a block of source binds, and where each comes from."""
    for node in statements:
        if isinstance(node, ast.ImportFrom):
            yield from ((n.asname or n.name, (node.module or "", n.name)) for n in node.names)
        elif isinstance(node, ast.Import):
            yield from ((n.asname or n.name, (n.name, None)) for n in node.names)
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield node.name, (module, node.name)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            for part in ast.walk(node):
                if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                    yield part.id, (module, part.id)
        elif isinstance(node, ast.If):
            yield from bindings(node.body + node.orelse, module)


@functools.cache
def source_names(module: str) -> dict[str, Origin]:
    return dict(bindings(ast.parse(inspect.getsource(sys.modules[module])).body, module))


def attached(owner: Any) -> dict[str, Any]:
    """The members of a module or class that its source does not mention."""
    body = ast.parse(inspect.getsource(owner)).body
    if isinstance(body[0], ast.ClassDef):
        body = body[0].body
    written = dict(bindings(body, ""))
    kinds = (property, classmethod, tinytensor.dtype, int, float)
    return {
        name: member.inner if isinstance(member, Method) else member
        for name, member in sorted(vars(owner).items())
        if name not in written
        and name not in ("__firstlineno__", "__getattr__", "__dir__", "_lazy_names")
        if callable(member) or isinstance(member, kinds)
    }


class Stub:
    """One `.pyi` file. A type whose name a member has too, as `float`, is imported as `_float`."""

    def __init__(self, members: dict[str, Any], *, methods: bool = False) -> None:
        self.members, self.methods = members, methods
        self.imports: dict[Origin, str] = {}

    def refer(self, name: str, module: str | None = None) -> str:
        """This file's spelling of a name in the source of `module`."""
        origin = (source_names(module) if module else COMMON).get(name, ("builtins", name))
        if origin[0] == "builtins" and name not in self.members:
            return name
        if origin not in self.imports:
            while name in self.members or name in self.imports.values():
                name = f"_{name}"
            self.imports[origin] = name
        return self.imports[origin]

    def annotate(self, annotation: Any, function: Any, *, given: bool = True) -> str:
        if not isinstance(annotation, str):
            return self.refer("Any")
        if given:  # one int may stand for a sequence of them, and Python's `float` for a dtype
            annotation = re.sub(r"^Ints\b", "int | Ints", annotation)
            annotation = re.sub(r"^DType(?=( \| None)?$)", "type | DType", annotation)
        tree = ast.parse(annotation, mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = self.refer(node.id, function.__module__)
        return ast.unparse(tree)

    def parameters(self, parameters: list[Parameter], function: Any) -> str:
        parts, starred = [], False
        for place, item in enumerate(parameters):
            if item.kind is item.KEYWORD_ONLY and not starred:
                parts.append("*")
            starred |= item.kind in (item.KEYWORD_ONLY, item.VAR_POSITIONAL)
            stars = "*" * (item.kind is item.VAR_POSITIONAL) + "**" * (
                item.kind is item.VAR_KEYWORD
            )
            if self.methods and place == 0 and not stars:
                parts.append("self")
                continue
            text = f"{stars}{item.name}: {self.annotate(item.annotation, function)}"
            if item.default is not item.empty:
                plain = re.fullmatch(r"None|True|False|'.*'|[-.\de]+", repr(item.default))
                text += f" = {plain[0] if plain else '...'}"
            parts.append(text)
        return ", ".join(parts)

    def function(self, name: str, member: Any) -> Iterator[str]:
        function = inspect.unwrap(member.inner if isinstance(member, Infix) else member)
        if not inspect.isfunction(function):
            yield f"{name}: {self.refer('Any')}"
            return
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())
        result = self.annotate(signature.return_annotation, function, given=False)
        forms = [self.parameters(parameters, function)]
        if isinstance(member, Infix):
            operands = [parameters[0], parameters[1].replace(name="other", default=Parameter.empty)]
            forms = [self.parameters(operands, function)]
        elif isinstance(member, Operator):
            forms = [self.parameters(form, function) for form in self.forms(member, parameters)]
        summary = (inspect.getdoc(member) or "").partition("\n\n")[0].replace("\n", " ")
        body = f'\n    """{summary}"""' if summary and not isinstance(member, Infix) else " ..."
        for form in forms:
            if len(forms) > 1:
                yield f"@{self.refer('overload')}"
            yield f"def {name}({form}) -> {result}:{body}"

    def forms(self, operator: Operator, parameters: list[Parameter]) -> Iterator[list[Parameter]]:
        """An operator's signatures: with `out=`, and with loose sizes as in `view(2, 3)`."""
        if not self.methods and not isinstance(operator, InPlace):
            parameters = [*parameters, Parameter("out", Parameter.KEYWORD_ONLY, default=None)]
        yield parameters
        positional = [item for item in parameters if item.kind <= item.VAR_POSITIONAL]
        if [item.annotation for item in positional] in (["Ints"], ["Tensor", "Ints"]):
            loose = Parameter(positional[-1].name, Parameter.VAR_POSITIONAL, annotation="int")
            yield [loose if item is positional[-1] else item for item in parameters]

    def member(self, name: str, member: Any) -> Iterator[str]:
        if isinstance(member, tinytensor.dtype):
            yield f"{name}: {self.refer('DType')}"
        elif isinstance(member, (staticmethod, classmethod)):
            yield f"{name}: {self.refer('Any')}"
        elif isinstance(member, property):
            getter = inspect.unwrap(member.fget or print)
            kind = getattr(getter, "__annotations__", {}).get("return")
            kind = self.annotate(kind, getter, given=False)
            if member.fset:
                yield f"{name}: {kind}"
            else:
                yield f"@property\ndef {name}(self) -> {kind}: ..."
        else:
            yield from self.function(name, member)

    def text(self) -> str:
        body = "\n".join(line for pair in self.members.items() for line in self.member(*pair))
        if self.methods:
            body = f"class TensorMethods({self.refer('TensorBase')}):\n{body}".replace(
                "\n", "\n    "
            )
        imports = [
            (f"from {module} import {name}" if name else f"import {module}")
            + (f" as {spelling}" if spelling != (name or module) else "")
            for (module, name), spelling in self.imports.items()
        ]
        return "\n".join([HEADER, *imports, "", body, ""])


def tidy(text: str, path: Path) -> str:
    for command in (["check", "--select=I", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", f"--stdin-filename={path}"]
        text = subprocess.check_output(ruff, input=text, encoding="utf-8")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a stub is out of date")
    check = parser.parse_args().check
    _tables.load_all()
    vars(tinytensor).update(_tables.FUNCTIONS)
    vars(tinytensor.nn.functional).update(_tables.NN_FUNCTIONS)
    stubs = {
        FOLDER / "methods.pyi": Stub(attached(tinytensor.Tensor), methods=True),
        FOLDER / "functions.pyi": Stub(attached(tinytensor)),
        FOLDER / "functional.pyi": Stub(attached(tinytensor.nn.functional)),
    }
    for path, stub in stubs.items():
        text = tidy(stub.text(), path)
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            if check:
                sys.exit(f"{path.name} is out of date; run `make stubs`")
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
