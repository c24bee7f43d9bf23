"""Programs' own mappings to ONNX. They are never run, so an export warns where one would apply."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor.jit._watching import current

_opsets: dict[str, set[int]] = {}  # by operator's name; a mapping holds from its opset on


def _qualified(name: str) -> str:
    if not isinstance(name, str) or "::" not in name:
        raise ValueError(f"onnx: a symbolic's name is like 'domain::operator', got {name!r}")
    return f"aten{name}" if name.startswith("::") else name


def register_custom_op_symbolic(
    symbolic_name: str, symbolic_fn: Callable[..., Any], opset_version: int
) -> None:
    """`symbolic_fn` is never called. An export that meets the operator warns of that."""
    _opsets.setdefault(_qualified(symbolic_name), set()).add(opset_version)


def unregister_custom_op_symbolic(symbolic_name: str, opset_version: int) -> None:
    """Undo `register_custom_op_symbolic`."""
    _opsets.get(_qualified(symbolic_name), set()).discard(opset_version)


def is_registered(name: str, opset: int) -> bool:
    return any(first <= opset for first in _opsets.get(name, ()))


def note_custom_call(name: str) -> None:
    """For the operators of `library`, which a tracer does not see."""
    if _opsets and hasattr(tracer := current(), "note_symbolic"):
        tracer.note_symbolic(name)  # type: ignore[union-attr]
