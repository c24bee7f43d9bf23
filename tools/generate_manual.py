"""Writes the pages of the manual that come from the package: the API reference and the lessons."""

from __future__ import annotations

import inspect
import re
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import released_api

import tinytensor

_TOP = "tinytensor"
_OWN_PAGE = {"Tensor", "nn.functional"}  # too long to share one with their parents


def _is_feature(name: str, value: Any) -> bool:
    """Whether a name is more than something that other libraries need in order to import."""
    home = released_api.home_of(value)
    is_private = any(part.startswith("_") for part in name.split("."))
    is_compat = home.startswith("tinytensor.compat") and name != "as_torch"
    if name.partition(".")[0] in ("return_types", "types", "version"):
        return False  # tuples, aliases and constants, with nothing to say
    return not (is_private or is_compat or isinstance(value, ModuleType))


def _page_of(name: str) -> str:
    own = [page for page in _OWN_PAGE if f"{name}.".startswith(f"{page}.")]
    first = name.partition(".")[0]
    return own[0] if own else first if inspect.ismodule(released_api.look_up(first)) else _TOP


def _description(value: Any) -> str:
    """Our docstring as reStructuredText. It has code in backticks, and no other markup."""
    home = released_api.home_of(value)
    if isinstance(value, property):
        home = released_api.home_of(value.fget)
    if not home.startswith(_TOP) and not hasattr(value, "__objclass__"):
        is_borrowed = callable(value) and home.partition(".")[0] not in ("operator", "functools")
        return f"From the module `{home}`." if is_borrowed else ""
    text = value.__doc__ if callable(value) or inspect.isdatadescriptor(value) else ""
    parts = re.split(r"(`[^`]*`)", inspect.cleandoc(text or ""))
    for place in range(0, len(parts), 2):
        parts[place] = re.sub(r"([*|_\\])", r"\\\1", parts[place])
        if place and re.match(r"[^\s.,;:)]", parts[place]):
            parts[place] = "\\ " + parts[place]
    return "".join(parts)


def _entry(name: str, signature: str, value: Any, is_member: bool) -> str:
    text = _description(value)
    kind = "class" if isinstance(value, type) else "function" if callable(value) else "data"
    if is_member:
        kind, name = "method" if callable(value) else "attribute", name.rpartition(".")[2]
        signature = re.sub(r"^\((?:self|input)\b(?:, /)?(?:, )?", "(", signature)
    else:
        name = f"{_TOP}.{name}"
    entry = f".. py:{kind}:: {name}{signature}\n\n{textwrap.indent(text, '   ')}\n"
    return textwrap.indent(entry, "   " * is_member)


def _entries() -> Iterator[tuple[str, str]]:
    """Each public name once, under its shortest spelling: its page and its text."""
    lines = released_api.PATH.read_text(encoding="utf-8").splitlines()
    shown_class, seen = None, set()
    for name, relation, signature in map(released_api.split, lines):
        if relation or name.startswith("$"):
            continue
        value, owner = released_api.look_up(name), name.rpartition(".")[0]
        is_member = isinstance(released_api.look_up(owner), type)
        if not _is_feature(name, value) or (is_member and owner != shown_class):
            continue
        if is_member and not _description(value) and not name.endswith(".forward"):
            continue  # it overrides a member that its base class describes
        if not is_member:
            if owner and (_page_of(name), name.rpartition(".")[2], id(value)) in seen:
                continue
            seen.add((_page_of(name), name.rpartition(".")[2], id(value)))
            shown_class = name
        yield _page_of(name), _entry(name, signature, value, is_member)


def _write(path: Path, text: str) -> None:
    """An unchanged file keeps its date, so that Sphinx does not read it again."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")


def write_pages(docs: Path) -> None:
    """Fill the folders `api` and `course`, which git ignores."""
    pages: dict[str, list[str]] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old names
        for page, entry in _entries():
            pages.setdefault(page, []).append(entry)
    for page, entries in pages.items():
        _write(docs / "api" / f"{page}.rst", f"{page}\n{'=' * len(page)}\n\n" + "\n".join(entries))
    for lesson in Path(tinytensor.__file__).with_name("course").glob("lessons/*.md"):
        _write(docs / "course" / lesson.name, lesson.read_text(encoding="utf-8"))
