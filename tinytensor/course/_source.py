"""Finds a definition in the library's own source by its name, in Python and in Cython.

Python's parser cannot read Cython or a template, so this goes by indentation, which they share.
"""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

_LIBRARY = Path(__file__).parents[1]
_DEFINITIONS = (
    r"(?:def|cdef|cpdef) (?:[^(=#]*[ *])?NAME\(",
    r"(?:class|cdef class|cdef struct|cdef enum) NAME\b",
    r"NAME(?:: [^=]+)? = ",
)
_RULE = r"@?NAME\b"  # such as `mul.gradient`, which is called or else decorates


class Excerpt:
    """Source code that a notebook shows with colours, and a terminal as it is."""

    def __init__(self, path: str, names: tuple[str, ...], text: str) -> None:
        self.path, self.names, self.text = path, names, text

    def __repr__(self) -> str:
        return f"# tinytensor/{self.path}\n\n{self.text}"

    def _repr_markdown_(self) -> str:
        language = "python" if self.path.endswith(".py") else "cython"
        title = ", ".join(f"`{name}`" for name in self.names) or "The first lines"
        return f"{title} in `tinytensor/{self.path}`:\n\n````{language}\n{self.text}\n````"


def _block(lines: list[str], header: int) -> list[str]:
    """The statement that starts at a line, with the decorators and comments above it."""
    start, stop = header, header + 1
    while start and lines[start - 1].startswith(("@", "#")):
        start -= 1
    while lines[stop - 1].startswith("@"):
        stop += 1
    while stop < len(lines) and lines[stop][:1] in ("", " ", ")", "]", "}"):
        stop += 1
    return "\n".join(lines[start:stop]).rstrip().splitlines()


def _find(lines: list[str], name: str) -> list[list[str]]:
    """Every definition of `name` among the lines that are not indented."""
    pattern = _RULE if "." in name else "|".join(_DEFINITIONS)
    header = re.compile(pattern.replace("NAME", re.escape(name)))
    found = []
    for place, line in enumerate(lines):
        if header.match(line):
            found.append(_block(lines, place))
        elif line == "cdef enum:":  # it has no name, so any of its constants stands for it
            block = _block(lines, place)
            if any(header.match(member.strip()) for member in block):
                found.append(block)
    owner, _, member = name.partition(".")
    if member and not found:
        for block in _find(lines, owner):
            body = "\n".join(line for line in block if line[:1] in ("", " "))
            found += _find(textwrap.dedent(body).splitlines(), member)
    return found


def source(path: str, *names: str) -> Excerpt:
    """The definitions of `names` in a file of the library, such as "autograd/tape.py".

    A name is that of a function, class, struct or constant, or is like `Node.apply` or
    `mul.gradient`. With no name, this gives the docstring that the file starts with.
    """
    if not (_LIBRARY / path).is_file():
        raise FileNotFoundError(f"source: the library has no file {path!r}")
    text = (_LIBRARY / path).read_text(encoding="utf-8")
    if not names:
        docstring = re.match(r'""".*?"""', text, re.DOTALL)
        if docstring is None:
            raise LookupError(f"source: {path} does not start with a docstring")
        return Excerpt(path, names, docstring[0])
    parts = []
    for name in names:
        found = _find(text.splitlines(), name)
        if len(found) != 1:
            raise LookupError(f"source: {path} has {len(found) or 'no'} definitions of {name!r}")
        parts.append("\n".join(found[0]))
    return Excerpt(path, names, "\n\n\n".join(parts))
