"""Forward mode by hand: inside `dual_level`, operators carry tangents along with their values."""

from __future__ import annotations

import functools
import threading
from typing import Any, NamedTuple

from tinytensor._cext.blocks import Block
from tinytensor._cext.tensor import describe
from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor

__all__ = [
    "UnpackedDualTensor",
    "dual_level",
    "enter_dual_level",
    "exit_dual_level",
    "make_dual",
    "unpack_dual",
]


class _Entered(threading.local):
    level: Any = None  # the one that `enter_dual_level` opened


_entered = _Entered()


class UnpackedDualTensor(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


def _forward_mode() -> Any:
    """It is one of the function transforms, which lie above this package."""
    return first_use("tinytensor.func._forward")


def _current(caller: str, level: int | None) -> Any:
    if level not in (None, 0):
        raise RuntimeError(f"{caller}: the only level is 0, got {level}")
    return _forward_mode().innermost()


def enter_dual_level() -> int:
    """Open the level, and return its number. Levels nest only through `func.jvp`."""
    if _forward_mode().innermost() is not None:
        raise RuntimeError("dual_level: a level is open already; nest func.jvp instead")
    _entered.level = _forward_mode().ForwardLevel().__enter__()
    return 0


def exit_dual_level(*, level: int | None = None) -> None:
    """Close the level, which drops every tangent."""
    if _entered.level is None or level not in (None, 0):
        raise RuntimeError("exit_dual_level: that level is not open")
    _entered.level.__exit__(None, None, None)
    _entered.level = None


class dual_level(Block):
    """The block in which `make_dual` may be used. It also decorates functions."""

    def _save(self) -> Any:
        return _entered.level

    def _apply(self) -> int:
        return enter_dual_level()

    def _restore(self, outer: Any) -> None:
        if _entered.level is not outer:
            exit_dual_level()

    def __call__(self, function: Any) -> Any:
        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return run


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """A view of `tensor` that carries `tangent`."""
    for value in (tensor, tangent):
        if not isinstance(value, Tensor):
            raise TypeError(f"make_dual: expected a tensor, got {type(value).__name__}")
    current = _current("make_dual", level)
    if current is None:
        raise RuntimeError("make_dual: must be called inside `with dual_level():`")
    for value in (tensor, tangent):
        if not (value.dtype.is_floating_point or value.dtype.is_complex):
            raise ValueError(
                f"make_dual: needs a floating-point or complex dtype, not {value.dtype}"
            )
    if tangent.shape != tensor.shape:
        raise RuntimeError(
            f"make_dual: {describe(tensor)} cannot have {describe(tangent)} as tangent"
        )
    if any(current.find_tangent(value) is not None for value in (tensor, tangent)):
        raise RuntimeError("make_dual: an argument has a tangent already")
    return current.make_dual(tensor, tangent)


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """A view of `tensor` without its tangent, and that tangent or None."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"unpack_dual: expected a tensor, got {type(tensor).__name__}")
    current = _current("unpack_dual", level)
    tangent = None if current is None else current.find_tangent(tensor)
    return UnpackedDualTensor(
        tensor if tangent is None else current.make_dual(tensor, None), tangent
    )
