"""Draws tensors over the storage that they view."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tinytensor._cext import views
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor
from tinytensor.viz._svg import FAINT, LINE, Canvas, Picture, width_of

_FILLS = ("#cfe3f7", "#fde3c0", "#d3edd0", "#ecd9f2", "#fbd5d5", "#f5f0b8")  # one for each row
_CELLS = 96  # the most cells of storage that are drawn
_SHOWN = 8  # the most indices along either of the last two dimensions
_PLANES = 4  # and the most matrices of a tensor of higher rank
_WIDTH = 720  # at which the storage wraps to a new line


def strides(tensor: Tensor, *more_views: Tensor, names: Sequence[str] | None = None) -> Picture:
    """Draw each tensor as a grid, and under it the storage with the cells that it reads.

    The tensors must share a storage. Each element shows its value and, after `@`, its place in the
    storage. Of a large tensor, the first few indices along each dimension are drawn.
    """
    tensors = (tensor, *more_views)
    for view in tensors:
        if not isinstance(view, Tensor) or isinstance(view, Hollow):
            raise TypeError(f"strides: expected a dense tensor, got {type(view).__name__}")
        if view.untyped_storage() is not tensor.untyped_storage():
            raise ValueError("strides: these tensors do not share a storage; draw them one by one")
    if names is not None and (isinstance(names, str) or len(names) != len(tensors)):
        raise ValueError(f"strides: 'names' must be a list of {len(tensors)}, got {names!r}")
    canvas = Canvas()
    for number, view in enumerate(tensors):
        name = "" if names is None else f"{names[number]}: "
        _draw(canvas, view, name, canvas.bottom + 24 * bool(number))
    return canvas.finish("Tensors drawn over their storage")


def _planes(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.islice(itertools.product(*(range(min(n, _PLANES)) for n in shape)), _PLANES)


def _cells(tensor: Tensor) -> list[tuple[int, int, int, int]]:
    """The elements to draw: plane, row, column, and place in the storage."""
    padding = max(0, 2 - tensor.dim())
    shape, steps = (1,) * padding + tensor.shape, (0,) * padding + tensor.stride()
    widest = 2 * _SHOWN if padding else _SHOWN
    cells = []
    for number, plane in enumerate(_planes(shape[:-2])):
        for row in range(min(shape[-2], _SHOWN)):
            for column in range(min(shape[-1], widest)):
                index = (*plane, row, column)
                place = sum(at * step for at, step in zip(index, steps, strict=True))
                cells.append((number, row, column, tensor.storage_offset() + place))
    return cells


def _places_to_show(used: set[int], length: int) -> list[int]:
    """All of a small storage; of a large one, its ends and what the drawn elements use."""
    if length <= _CELLS:
        return list(range(length))
    return sorted({0, *sorted(used)[: _CELLS - 2], length - 1})


def _spell(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, (float, complex)) else str(value)


def _draw(canvas: Canvas, tensor: Tensor, name: str, top: float) -> None:
    length = tensor.untyped_storage().nbytes() // tensor.itemsize
    memory = views.from_storage(tensor.untyped_storage(), tensor.dtype, (length,), (1,), 0)
    cells = _cells(tensor)
    uses = Counter(place for *_, place in cells)
    places = _places_to_show(set(uses), length)
    values = {p: "?" if tensor.is_meta else _spell(memory[p].item()) for p in {*places, *uses}}
    side = max(map(width_of, [f"@{length}", "000", *values.values()])) + 8

    canvas.text(
        0,
        top,
        f"{name}shape {tuple(tensor.shape)}, strides {tensor.stride()}, "
        f"offset {tensor.storage_offset()}, {tensor.dtype._name}",
    )
    fills = _draw_grid(canvas, tensor, cells, values, side, top + LINE + 4)
    if len(cells) < tensor.numel():
        canvas.text(0, canvas.bottom + 2, f"{len(cells)} of {tensor.numel()} elements", FAINT)
    canvas.text(0, canvas.bottom + 8, f"storage of {length} elements", FAINT)
    x, y = 0.0, canvas.bottom + 2
    for before, place in zip([-1, *places], places, strict=False):
        gap = 2 * width_of("…") if place != before + 1 else 0
        if x + gap + side > _WIDTH:
            x, y = 0, canvas.bottom + 4
        if gap:
            canvas.text(x + gap / 2, y + 4, "…", FAINT, centred=True)
        x += gap
        canvas.box(x, y, side, LINE + 8, fills.get(place, "white"))
        canvas.text(x + side / 2, y + 4, values[place], centred=True)
        canvas.text(x + side / 2, y + LINE + 8, str(place), FAINT, centred=True)
        if uses[place] > 1:
            canvas.text(x + side / 2, y + 2 * LINE + 6, f"×{uses[place]}", centred=True)  # noqa: RUF001
        x += side


def _draw_grid(
    canvas: Canvas,
    tensor: Tensor,
    cells: list[tuple[int, int, int, int]],
    values: dict[int, str],
    side: float,
    top: float,
) -> dict[int, str]:
    """The tensor as a program sees it. Returns the colour that each place in the storage got."""
    if not cells:
        return {}
    rows, columns = cells[-1][1] + 1, cells[-1][2] + 1
    labels = [f"[{', '.join(map(str, plane))}]" for plane in _planes(tensor.shape[:-2])]
    heading, height = LINE * (tensor.dim() > 2), 2 * LINE + 4
    across = max(columns * side, width_of(labels[-1])) + 16
    abreast = max(1, int(_WIDTH // across))
    fills: dict[int, str] = {}
    for plane, row, column, place in cells:
        x = plane % abreast * across + column * side
        y = top + plane // abreast * (heading + rows * height + 8) + heading + row * height
        if heading and row == column == 0:
            canvas.text(x, y - LINE, labels[plane], FAINT)
        fill = fills.setdefault(place, _FILLS[(plane * rows + row) % len(_FILLS)])
        canvas.box(x, y, side, height, fill)
        canvas.text(x + side / 2, y + 2, values[place], centred=True)
        canvas.text(x + side / 2, y + LINE + 1, f"@{place}", "#52606d", centred=True)
    return fills
