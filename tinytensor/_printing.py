"""Lays a tensor out as text, character for character as PyTorch does."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

from tinytensor._cext import dtypes, elementwise, transfer, views
from tinytensor._tensor import Tensor
from tinytensor.devices import get_backend

PROFILES: dict[str, dict[str, Any]] = {
    "default": {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80},
    "short": {"precision": 2, "threshold": 1000, "edgeitems": 2, "linewidth": 80},
    "full": {"precision": 4, "threshold": math.inf, "edgeitems": 3, "linewidth": 80},
}

options: dict[str, Any] = {**PROFILES["default"], "sci_mode": None}


def _shown(tensor: Tensor, shorten: bool) -> Any:
    """Nested lists of the elements to print, with `...` where the middle is left out."""
    if not shorten or tensor.ndim == 0:
        return elementwise.to_list(transfer.to_host(tensor))
    length, edge = len(tensor), options["edgeitems"]
    places = range(length)
    kept = places if length <= 2 * edge else [*places[:edge], ..., *places[length - edge :]]
    return [at if at is ... else _shown(views.basic_index(tensor, (at,)), True) for at in kept]


def _numbers(nested: Any) -> Iterator[Any]:
    if isinstance(nested, list):
        for item in nested:
            yield from _numbers(item)
    elif nested is not ...:
        yield nested


class _Style:
    """One notation and one width for all the real numbers of a tensor, so that columns line up."""

    def __init__(self, numbers: list[Any]) -> None:
        self.notation, self.point = "", ""
        if numbers and isinstance(numbers[0], float):
            # Zeros, infinities and NaN have no say, and may stick out of their column.
            numbers = [number for number in numbers if number and math.isfinite(number)]
            self._choose_notation([abs(number) for number in numbers])
        self.width = max((len(self._bare(number)) for number in numbers), default=1)

    def _choose_notation(self, sizes: list[float]) -> None:
        scientific = options["sci_mode"] if sizes else False
        if scientific is None:
            scientific = max(sizes) / min(sizes) > 1000 or max(sizes) > 1e8 or min(sizes) < 1e-4
        if not scientific and all(size.is_integer() for size in sizes):
            self.notation, self.point = ".0f", "."
        else:
            self.notation = f".{options['precision']}{'e' if scientific else 'f'}"

    def _bare(self, number: Any) -> str:
        return format(number, self.notation) + (self.point if math.isfinite(number) else "")

    def show(self, number: Any) -> str:
        return self._bare(number).rjust(self.width)


class _ComplexStyle:
    def __init__(self, numbers: list[complex]) -> None:
        self.real = _Style([number.real for number in numbers])
        self.imag = _Style([number.imag for number in numbers])
        self.width = self.real.width + self.imag.width + 1

    def show(self, number: complex) -> str:
        imag = self.imag.show(number.imag).lstrip()
        return f"{self.real.show(number.real)}{'' if imag[0] == '-' else '+'}{imag}j"


def _lay_out(nested: Any, rank: int, style: _Style | _ComplexStyle, column: int) -> str:
    """The text of a block whose opening bracket stands at `column`."""
    if rank == 0:
        return style.show(nested)
    if rank > 1:
        parts = [
            "..." if row is ... else _lay_out(row, rank - 1, style, column + 1) for row in nested
        ]
    else:
        gap = " ..." if len(nested) > 1 else "..."
        words = [gap if number is ... else style.show(number) for number in nested]
        fit = int(max(1, min(len(words), (options["linewidth"] - column) / (style.width + 2))))
        parts = [", ".join(words[start : start + fit]) for start in range(0, len(words), fit)]
    separator = "," + "\n" * max(rank - 1, 1) + " " * (column + 1)
    return f"[{separator.join(parts)}]"


def _remarks(tensor: Tensor, has_values: bool) -> Iterator[str]:
    """What the values alone do not tell."""
    default = dtypes.get_default_dtype()
    implied = [default]
    if has_values:
        implied += [dtypes.int64, dtypes.bool_, default.to_complex()]
    if tensor._backend is not get_backend():
        yield f"device='{tensor.device}'"
    if not has_values and (tensor.ndim != 1 or tensor.is_meta):
        yield f"size={tuple(tensor.shape)}"
    if tensor.dtype not in implied:
        yield f"dtype={tensor.dtype}"
    if tensor.grad_fn is not None:
        yield f"grad_fn=<{tensor.grad_fn.name()}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def lay_out_values(tensor: Tensor, column: int) -> str:
    """The elements in their brackets, the first of which stands at `column`."""
    nested = _shown(tensor, tensor.numel() > options["threshold"])
    style = (_ComplexStyle if tensor.dtype.is_complex else _Style)(list(_numbers(nested)))
    return _lay_out(nested, tensor.ndim, style, column)


def with_remarks(text: str, remarks: Iterable[str], column: int, apart: bool = False) -> str:
    """`text` and the remarks, wrapped and closed. With `apart`, they start on a new line."""
    room = -1 if apart else options["linewidth"] - len(text.rpartition("\n")[2]) - 2
    for remark in remarks:
        room -= len(remark) + 2
        if room < 0:
            room = options["linewidth"] - column - len(remark)
            text += ",\n" + " " * column + remark
        else:
            text += ", " + remark
    return text + ")"


def describe(tensor: Tensor, contents: str | None = None) -> str:
    """The `repr` of a tensor. `contents` stands in for its values."""
    kind = type(tensor)
    text = (
        "tensor" if kind is Tensor or kind.__module__.startswith("tinytensor.") else kind.__name__
    ) + "("
    column = len(text)
    has_values = tensor.numel() > 0 and not tensor.is_meta
    if contents is None and has_values:
        contents = lay_out_values(tensor, column)
    text += contents if contents is not None else "..." if tensor.is_meta else "[]"
    return with_remarks(text, _remarks(tensor, has_values), column)
