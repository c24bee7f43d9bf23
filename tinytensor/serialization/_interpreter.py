"""Runs a pickle that nobody vouches for.

A pickle is a program for a stack machine. Python's own machine lets it call and alter anything that
it can name, and ask for any amount of memory. This one reaches only what `Policy` allows.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import IO, Any, Protocol

from tinytensor.serialization._errors import Truncated, Unreadable


class Policy(Protocol):
    """Every step that touches more than the stack."""

    def find(self, module: str, name: str) -> Any: ...
    def persistent(self, fields: Any) -> Any: ...
    def call(self, function: Any, args: Any) -> Any: ...
    def create(self, kind: Any, args: Any, kwargs: Any) -> Any: ...
    def build(self, target: Any, state: Any) -> None: ...
    def extend(self, target: Any, items: list[Any]) -> None: ...
    def assign(self, target: Any, keys_and_values: list[Any]) -> None: ...


_CONSTANTS = {b"N": None, b"\x88": True, b"\x89": False, b")": ()}
_EMPTY = {b"]": list, b"}": dict, b"\x8f": set}
_NUMBERS = {b"M": struct.Struct("<H"), b"J": struct.Struct("<i"), b"G": struct.Struct(">d")}
_TUPLES = {b"\x85": 1, b"\x86": 2, b"\x87": 3}

# What comes after a length, and how many bytes that length takes.
_COUNTED = {
    b"X": ("text", 4), b"\x8c": ("text", 1), b"\x8d": ("text", 8),
    b"B": ("bytes", 4), b"C": ("bytes", 1), b"\x8e": ("bytes", 8), b"\x96": ("bytearray", 8),
    b"T": ("python 2", 4), b"U": ("python 2", 1), b"\x8a": ("int", 1), b"\x8b": ("int", 4),
}  # fmt: skip
_LONGEST_NAME = 1000


def run(file: IO[bytes], end: int, policy: Policy, encoding: str, errors: str = "strict") -> Any:
    """The object in the pickle at the file's position. No byte lies past `end`."""
    read, number = file.read, int.from_bytes
    stack: list[Any] = []
    below: list[list[Any]] = []  # each MARK sets the stack aside, and starts another
    memo: dict[int, Any] = {}
    convert: dict[str, Callable[[bytes], Any]] = {
        "text": lambda raw: raw.decode("utf-8", "surrogatepass"),
        "bytes": bytes,
        "bytearray": bytearray,
        "python 2": lambda raw: raw if encoding == "bytes" else raw.decode(encoding, errors),
        "int": lambda raw: number(raw, "little", signed=True),
    }

    def line() -> str:
        text = file.readline(_LONGEST_NAME)
        if not text.endswith(b"\n"):
            raise ValueError("a name has no end")
        return text[:-1].decode()

    def marked() -> list[Any]:
        nonlocal stack
        items, stack = stack, below.pop()
        return items

    try:
        while (code := read(1)) != b".":  # the commonest come first
            if code == b"r":
                memo[number(read(4), "little")] = stack[-1]
            elif code == b"q":
                memo[read(1)[0]] = stack[-1]
            elif code == b"h":
                stack.append(memo[read(1)[0]])
            elif code == b"K":
                stack.append(read(1)[0])
            elif code == b"(":
                below.append(stack)
                stack = []
            elif code in _NUMBERS:
                stack += _NUMBERS[code].unpack(read(_NUMBERS[code].size))
            elif code == b"t":
                items = marked()
                stack.append(tuple(items))
            elif code in _CONSTANTS:
                stack.append(_CONSTANTS[code])
            elif code in _COUNTED:
                kind, width = _COUNTED[code]
                length = number(read(width), "little")
                if length > 255 and length > end - file.tell():
                    raise Truncated(f"its pickle ends inside a value of {length} bytes")
                stack.append(convert[kind](read(length)))
            elif code in _TUPLES:
                first = stack[-_TUPLES[code]]  # which also checks that there are enough
                stack[-_TUPLES[code] :] = [(first, *stack[len(stack) - _TUPLES[code] + 1 :])]
            elif code == b"R":
                args = stack.pop()
                stack[-1] = policy.call(stack[-1], args)
            elif code == b"c":
                stack.append(policy.find(line(), line()))
            elif code == b"Q":
                stack[-1] = policy.persistent(stack[-1])
            elif code == b"j":
                stack.append(memo[number(read(4), "little")])
            elif code in _EMPTY:
                stack.append(_EMPTY[code]())
            elif code == b"\x94":
                memo[len(memo)] = stack[-1]
            elif code in (b"a", b"e", b"\x90"):
                items = [stack.pop()] if code == b"a" else marked()
                policy.extend(stack[-1], items)
            elif code in (b"s", b"u"):
                items = [stack.pop(-2), stack.pop()] if code == b"s" else marked()
                policy.assign(stack[-1], items)
            elif code == b"b":
                state = stack.pop()
                policy.build(stack[-1], state)
            elif code in (b"\x81", b"\x92"):
                kwargs = stack.pop() if code == b"\x92" else {}
                args = stack.pop()
                stack[-1] = policy.create(stack[-1], args, kwargs)
            elif code == b"\x91":
                items = marked()
                stack.append(policy.call(frozenset, (items,)))
            elif code == b"\x93":
                module, name = stack.pop(-2), stack.pop()
                if not (type(module) is type(name) is str and len(module + name) < _LONGEST_NAME):
                    raise ValueError("a name is not a short string")
                stack.append(policy.find(module, name))
            elif code == b"0":
                stack.pop()
            elif code == b"1":
                marked()
            elif code in (b"\x80", b"\x95"):  # the protocol's number; the length of a frame
                read(1 if code == b"\x80" else 8)
            else:
                raise ValueError(f"the instruction {code!r} is unknown")
        return stack.pop()
    except (IndexError, KeyError, ValueError, struct.error) as error:
        if file.tell() >= end:
            raise Truncated("its pickle has no end") from error
        raise Unreadable(f"the file's pickle is corrupt: {error!r:.200}") from error
