"""Fails if a name in released_api.txt is gone, or refuses a call that it once took.

Additions pass. `--record` writes them into the list, and needs PyTorch to tell what is public.

    nn.Linear(in_features, out_features, bias=True)   a name below `tinytensor`, and its parameters
    nn.modules.Linear = nn.Linear                     another name, which takes the same calls
    nn.Linear < nn.Module                             a subclass, which has its base's members
    $ tinytensor demo(file=None, /, *, steps=1000)    a command's arguments, and then its flags
"""

from __future__ import annotations

import argparse
import ast
import enum
import functools
import importlib
import inspect
import pkgutil
import re
import sys
import warnings
from collections.abc import Iterator
from inspect import Parameter
from pathlib import Path
from types import ModuleType
from typing import Any

import tinytensor
from tinytensor import __main__
from tinytensor.compat.registry import MODULES
from tinytensor.course import __main__ as course
from tinytensor.operators._tables import load_all
from tinytensor.testing import backend

PATH = Path(__file__).with_suffix(".txt")
# The names that our docs list and PyTorch lacks. Their members are public too.
OUR_OWN = {
    "as_torch", "devices.Backend", "devices.INTERFACE_VERSION", "devices.OutOfMemoryError",
    "devices.get_backend", "devices.reference.ReferenceBackend", "devices.wrap_memory",
    "testing.backend.check", "testing.backend.names", "explain", "viz.Picture", "viz.graph",
    "viz.strides", "course.check", "course.figure", "course.source",
}  # fmt: skip
OUR_OWN |= {
    f"contrib.{part}.{name}"
    for part in tinytensor.contrib.__all__
    for name in getattr(tinytensor.contrib, part).__all__
}
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_CALLED_BY_PYTHON = re.compile(r"__(?!init__|new__|init_subclass__|class_getitem__)\w+__")
_MAKERS = ("__init__", "__new__")
_MISSING: Any = object()


# Signatures, as text.


class _Source(str):
    """A default value, as it is written."""

    def __repr__(self) -> str:
        return self


def _spelling(value: Any) -> _Source:
    text = value.__name__ if callable(value) and hasattr(value, "__name__") else repr(value)
    try:
        return _Source(ast.unparse(ast.parse(text, mode="eval")))
    except SyntaxError:
        return _Source(f"{type(value).__name__}()")


def _text(parameters: list[Parameter]) -> str:
    bare = [
        Parameter(p.name, p.kind, default=p.empty if p.default is p.empty else _spelling(p.default))
        for p in parameters
    ]
    return str(inspect.Signature(bare))


def signature_of(value: Any) -> str:
    """Empty where there is nothing to promise, as for a name that only raises."""
    only_raises = str(getattr(value, "__doc__", "")).startswith("Raises, because")
    if only_raises or isinstance(value, enum.EnumMeta):
        return ""
    is_class = isinstance(value, type)
    if is_class:  # each Python has its own idea of a class's signature
        maker = next(
            vars(kind)[name] for kind in value.__mro__ for name in _MAKERS if name in vars(kind)
        )
        value = getattr(maker, "__func__", maker)
    if inspect.isfunction(getattr(value, "__func__", value)):
        if home_of(value).partition(".")[0] in sys.stdlib_module_names:
            return ""  # Python's to change
    elif is_class:
        return ""
    try:
        return _text(list(inspect.signature(value).parameters.values())[is_class:])
    except (TypeError, ValueError):
        return ""


def _parse(signature: str) -> list[Parameter]:
    function: Any = ast.parse(f"def f{signature}: pass").body[0]
    args = function.args
    positional: list[Any] = [(arg, _POSITIONAL[0]) for arg in args.posonlyargs]
    positional += [(arg, _POSITIONAL[1]) for arg in args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    rows: list[Any] = [(*pair, value) for pair, value in zip(positional, defaults, strict=True)]
    rows += [(args.vararg, _VARIADIC[0], None), (args.kwarg, _VARIADIC[1], None)]
    rows += [
        (arg, Parameter.KEYWORD_ONLY, value)
        for arg, value in zip(args.kwonlyargs, args.kw_defaults, strict=True)
    ]
    return [
        Parameter(arg.arg, kind, default=Parameter.empty if value is None else ast.unparse(value))
        for arg, kind, value in rows
        if arg is not None
    ]


def narrowings(released: str, current: str) -> Iterator[str]:
    """Each way in which a call that suited the first signature fails, or differs, in the second."""
    if not released or released == current:
        return
    if not current:
        yield "its signature is gone"
        return
    old, new = _parse(released), _parse(current)
    old_places, places = ([p for p in side if p.kind in _POSITIONAL] for side in (old, new))
    unmatched = {p.name: p for p in new if p.kind not in _VARIADIC}
    for place, before in enumerate(old):
        if before.kind in _VARIADIC:
            if not any(p.kind == before.kind for p in new):
                yield f"{before} is gone"
            elif before.kind == Parameter.VAR_POSITIONAL and len(places) > len(old_places):
                yield f"{places[-1].name} takes the place of {before}"
            continue
        is_nameless = before.kind == Parameter.POSITIONAL_ONLY and place < len(places)
        after = unmatched.pop(places[place].name if is_nameless else before.name, None)
        if after is None:
            yield f"{before.name} is removed or renamed"
        elif before.kind in _POSITIONAL and after not in places[place : place + 1]:
            yield f"{before.name} {'has moved' if after in places else 'is now keyword-only'}"
        elif after.kind == Parameter.POSITIONAL_ONLY != before.kind:
            yield f"{before.name} is now positional-only"
        elif before.default not in (before.empty, after.default):
            is_required = after.default is after.empty
            yield f"{before.name} {'is now required' if is_required else 'has another default'}"
    yield from (f"{p.name} is new and required" for p in unmatched.values() if p.default is p.empty)


def commands() -> dict[str, str]:
    """The signature of each command."""
    parsers = {"tinytensor": __main__._parser(), "tinytensor.testing.backend": backend._parser()}
    parsers["tinytensor.course"] = course._parser()
    for command, parser in list(parsers.items()):
        for action in parser._actions:
            if isinstance(action.choices, dict):
                parsers |= {f"{command} {word}": inner for word, inner in action.choices.items()}
    found = {}
    for command, parser in parsers.items():
        parameters = []
        for action in sorted(parser._actions, key=lambda action: bool(action.option_strings)):
            is_needed = action.required and action.nargs != "*"
            default = Parameter.empty if is_needed else action.default
            kind = Parameter.KEYWORD_ONLY if action.option_strings else Parameter.POSITIONAL_ONLY
            for word in action.option_strings or [action.dest]:
                if action.dest != "help":
                    name = word.lstrip("-").replace("-", "_")
                    parameters.append(Parameter(name, kind, default=default))
        found[f"$ {command}"] = _text(parameters)
    return found


# The check.


@functools.cache
def _module(package: str, path: str) -> Any:
    try:
        return importlib.import_module(f"{package}.{path}".rstrip("."))
    except ImportError:
        return _MISSING


@functools.cache
def look_up(name: str) -> Any:
    """What a program gets for a name, with an import if it is that of a module."""
    if not name:
        return tinytensor
    owner, _, last = name.rpartition(".")
    # A function may hide a module, as `nn.utils.weight_norm` does.
    for parent in (look_up(owner), _module("tinytensor", owner)):
        if parent is not _MISSING and hasattr(parent, last):
            return getattr(parent, last)
    return _module("tinytensor", name)


def split(line: str) -> tuple[str, str, str]:
    """The name, how it relates to the rest of the line, and that rest."""
    name, relation, rest = [*re.split(r"( = | < |(?=\())", line, maxsplit=1), "", ""][:3]
    return name, relation.strip(), rest


def faults(lines: list[str]) -> Iterator[str]:
    """What the library no longer offers of a list."""
    entries, shell = list(map(split, lines)), commands()
    signatures = {name: rest for name, relation, rest in entries if not relation}
    for name, relation, rest in entries:
        value = shell.get(name, _MISSING) if name.startswith("$") else look_up(name)
        if value is _MISSING:
            yield f"{name}: is gone"
        elif relation == "<":
            if look_up(rest) not in getattr(value, "__mro__", ()):
                yield f"{name}: is no longer a subclass of {rest}"
        elif released := signatures.get(rest, "") if relation else rest:
            current = value if name in shell else signature_of(value)
            for fault in narrowings(released, current):
                yield f"{name}: {fault}\n    was {released}\n    is  {current}"


# Making the list.


def home_of(value: Any) -> str:
    return str(getattr(value, "__module__", None) or type(value).__module__)


def _offered(path: str, module: ModuleType, theirs: Any) -> Iterator[str]:
    """The names of a module, without those that it imports only for its own use."""
    is_front = hasattr(module, "__path__") or "__getattr__" in vars(module)
    declared = {*MODULES.get(path, ()), *vars(module).get("__all__", ())}
    for name in sorted({*dir(module), *declared} - {"annotations"}):
        value = getattr(module, name)
        if name.startswith("__") and name != "__version__":
            continue
        is_ours = home_of(value).startswith(("tinytensor", "functools"))
        is_data = isinstance(value, (int, float, str, dict, tuple, type(None)))
        if name in declared or home_of(value) == module.__name__:
            yield name
        elif (is_ours or is_data) and name != "TYPE_CHECKING":
            is_theirs = name in getattr(theirs, "__all__", ()) or not callable(value)
            if is_front or is_theirs or home_of(getattr(theirs, name, None)).endswith(path):
                yield name


def survey() -> dict[str, tuple[Any, Any]]:
    """Each public name, with our object and PyTorch's."""
    files = [found.name for found in pkgutil.walk_packages(tinytensor.__path__, "tinytensor.")]
    paths = {*MODULES, *(name.partition(".")[2] for name in files if "._cext" not in name)}
    public = {}
    for path in sorted(paths, key=lambda path: ("._" in f".{path}", path.count("."), path)):
        module, theirs = _module("tinytensor", path), _module("torch", path)
        if path and theirs is not _MISSING:
            public[path] = module, theirs
        for name in _offered(path, module, theirs):
            full = f"{path}.{name}".lstrip(".")
            if full in OUR_OWN or (theirs is not _MISSING and hasattr(theirs, name)):
                public.setdefault(full, (getattr(module, name), getattr(theirs, name, None)))
    return public


def listing() -> list[str]:
    """The lines for the library as it is now."""
    public = survey()
    lines = [name + signature for name, signature in commands().items()]
    first_names: dict[int, str] = {}
    for name, (value, _) in public.items():
        first_names.setdefault(id(value), name)
    for name, (value, theirs) in public.items():
        signature, first = signature_of(look_up(name)), first_names[id(value)]
        is_same = isinstance(value, type) or (signature and first.endswith(name.split(".")[-1]))
        if first != name and is_same:
            lines.append(f"{name} = {first}")
            continue
        lines.append(name + signature)
        if not isinstance(value, type):
            continue
        bases = [kind for kind in value.__mro__[1:] if id(kind) in first_names]
        inherited = {kind for base in bases for kind in base.__mro__}
        for base in bases:
            is_direct = not any(base in other.__mro__[1:] for other in bases)
            if is_direct and public[first_names[id(base)]][1] in getattr(theirs, "__mro__", ()):
                lines.append(f"{name} < {first_names[id(base)]}")
        kinds = [k for k in value.__mro__ if k not in inherited and "tinytensor" in home_of(k)]
        for member in {member for kind in kinds for member in vars(kind) if hasattr(value, member)}:
            found = getattr(value, member)
            if not (hasattr(theirs, member) or (name in OUR_OWN and member[0] != "_")):
                continue
            if member[0] != "_" or (inspect.isfunction(found) and not member.startswith("__")):
                lines.append(f"{name}.{member}{signature_of(found)}")
            elif _CALLED_BY_PYTHON.fullmatch(member) and callable(found):
                lines += [] if hasattr(object, member) else [f"{name}.{member}"]
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--record", action="store_true", help="add what is new to the list")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # old names are as public as new ones
    load_all()
    released = PATH.read_text(encoding="utf-8").splitlines() if PATH.exists() else []
    if found := list(faults(released)):
        sys.exit(
            "\n".join(found) + "\nPrograms rely on released names, so keep the old form working. "
            f"New names and optional parameters pass; `make api` records them in {PATH.name}."
        )
    if options.record:
        merged = {}
        for line in (*released, *listing()):
            name, relation, rest = split(line)
            merged[name, rest if relation == "<" else ""] = line
        PATH.write_text("".join(f"{merged[key]}\n" for key in sorted(merged)), encoding="utf-8")


if __name__ == "__main__":
    main()
