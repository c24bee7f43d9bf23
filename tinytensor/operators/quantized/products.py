"""Products of 8-bit codes with 8-bit weights, summed exactly in int32.

With input codes `a` around the zero point `z`, an output is `sum((a - z) * w)` times both scales.
That is `sum(a * w) - z * sum(w)`, and the weight's own sum is known in advance.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor._cext.dtypes import int8, int32, uint8
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import Grid
from tinytensor.devices.windows import Window, padding_after
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, composite, fused
from tinytensor.operators.quantized.codes import rounded_to

PANEL, QUAD = 16, 4  # the filters and the channels that lie together in a packed weight
LONGEST_SUM = 2**31 // 255**2  # of products of two differences of bytes, that int32 surely holds


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


def _as_rows(packed: Tensor) -> Tensor:
    """(groups, panels, quads, PANEL, QUAD) as (groups, filters, depth), padding included."""
    groups, panels, quads = packed.shape[:3]
    return packed.transpose(2, 3).reshape(groups, panels * PANEL, quads * QUAD)


def _scaled(
    sums: Tensor, scale: float, scales: Tensor | None, bias: Tensor | None, grid: Grid | None
) -> Tensor:
    if scales is None:
        return sums
    values = sums * (scales * scale)
    values = values if bias is None else values.add_(bias)
    return values if grid is None else rounded_to(values, grid)


@fused()
def _byte_product(
    windows: Tensor,
    leading: int,
    zero_point: int,
    scale: float,
    packed: Tensor,
    totals: Tensor,
    scales: Tensor | None,
    bias: Tensor | None,
    depthwise: bool,
    grid: Grid | None,
) -> Tensor:
    """uint8 (*positions, *taps, channels) by a packed weight, to (*positions, filters).

    `leading` counts the dimensions of positions. The result is the int32 sums; with `scales`, the
    real values; and with `grid` too, their codes. If `depthwise`, filter `i` reads channel `i`.
    """
    positions, taps = windows.shape[:leading], math.prod(windows.shape[leading:-1])
    groups, rows, channels = len(packed), math.prod(positions), windows.size(-1) // len(packed)
    weights = _as_rows(packed)[:, : len(totals) // groups].int()
    inputs = windows.int().reshape(rows, taps, groups, channels)
    if depthwise:
        sums = (inputs[:, :, 0, : len(totals)] * weights[0, :, ::QUAD].t()).sum(1, dtype=int32)
    else:
        matrices = inputs.permute(2, 0, 1, 3).reshape(groups, rows, taps * channels)
        sums = (matrices @ weights.mT).transpose(0, 1)
    sums = sums.reshape(*positions, len(totals)) - zero_point * totals
    return _scaled(sums.contiguous(), scale, scales, bias, grid)


class Filters:
    """int8 weights of shape (filters, channels / groups, *kernel), in the kernel's order."""

    def __init__(self, codes: Tensor, groups: int = 1, zero_points: Tensor | None = None) -> None:
        self.shape, self.groups = codes.shape, groups
        filters, channels, taps = len(codes), codes.size(1), math.prod(codes.shape[2:])
        self.depthwise = 1 < groups == filters and channels == 1
        sets = 1 if self.depthwise else groups
        each = filters // sets
        padded = codes.new_zeros(sets, _round_up(each, PANEL), taps, _round_up(channels, QUAD))
        padded[:, :each, :, :channels] = codes.reshape(sets, each, channels, taps).mT
        panels, quads = padded.size(1) // PANEL, taps * padded.size(3) // QUAD
        # Moving whole quads, as int32, is four times less work.
        in_quads = padded.view(sets, panels, PANEL, quads, QUAD).view(int32)
        self.packed = in_quads.transpose(2, 3).contiguous().view(int8)
        self.totals = codes.flatten(1).sum(1, dtype=int32)
        # The groups of channels that the input must have, and the width of each once padded.
        self.width = (1, padded.size(1)) if self.depthwise else (groups, padded.size(3))
        self.zero_points = None if zero_points is None else zero_points.int()
        if zero_points is not None:  # each takes off a multiple of the window's plain sum
            self.ones = Filters(codes.new_ones(groups, *codes.shape[1:]), groups)

    def codes(self) -> Tensor:
        """The weights as they were given."""
        filters, channels, *kernel = self.shape
        rows = _as_rows(self.packed)[:, : filters // len(self.packed)]
        rows = rows.reshape(filters, math.prod(kernel), _round_up(channels, QUAD))
        return rows[..., :channels].mT.contiguous().view(self.shape)

    def _padded(self, input: Tensor, margins: Sequence[tuple[int, int]], fill: int) -> Tensor:
        """(..., *positions, channels) with margins around its positions, and its groups padded."""
        groups, width = self.width
        channels = input.size(-1) // groups
        if channels == width and input.is_contiguous() and not any(map(any, margins)):
            return input
        shape, inside = list(input.shape[:-1]), []
        for dim, (before, after) in enumerate(margins, -len(margins)):
            inside.append(slice(before, before + shape[dim]))
            shape[dim] += before + after
        room = input.new_full((*shape, groups, width), fill)
        room[(..., *inside, slice(None), slice(channels))] = input.unflatten(-1, (groups, channels))
        return room.flatten(-2)

    def multiply(
        self,
        input: Tensor,
        source: Grid,
        window: Window | None = None,
        scales: Tensor | None = None,
        bias: Tensor | None = None,
        target: Grid | None = None,
    ) -> Tensor:
        """A matrix product, or with `window` a convolution. The channels are last throughout."""
        zero_point, leading = source.zero_point, input.ndim - 1
        if input.dtype is int8:  # flipping the top bit adds 128
            input, zero_point = input.view(uint8) ^ 128, zero_point + 128
        if window is None:
            windows = self._padded(input, (), zero_point)
        else:
            ends = [max(after, 0) for after in padding_after(window)]
            image = self._padded(input, list(zip(window.padding, ends, strict=True)), zero_point)
            batch, *steps, _ = image.stride()
            moves = [step * stride for step, stride in zip(steps, window.stride, strict=True)]
            gaps = [step * gap for step, gap in zip(steps, window.dilation, strict=True)]
            shape = (len(image), *window.output_size, *window.kernel, image.size(-1))
            windows = image.as_strided(shape, (batch, *moves, *gaps, 1))
        operands: Any = windows, leading, zero_point, source.scale
        if self.zero_points is None:
            weights: Any = self.packed, self.totals, scales, bias, self.depthwise, target
            return _byte_product(*operands, *weights)
        weights = self.packed, self.totals, None, None, self.depthwise, None
        sums = _byte_product(*operands, *weights)
        plain = self.ones.multiply(input, Grid(1.0, zero_point, uint8), window)
        excess = plain.unsqueeze(-1) * self.zero_points.view(self.groups, -1)
        return _scaled(sums - excess.flatten(-2), source.scale, scales, bias, target)


class LongFilters:
    """`Filters` whose sums may overflow int32. Each piece takes some channels, and int64 adds."""

    def __init__(self, codes: Tensor, groups: int, zero_points: Tensor | None) -> None:
        self.groups, self.step = groups, LONGEST_SUM // math.prod(codes.shape[2:])
        if not self.step:
            raise NotImplementedError(
                f"a quantized layer's kernel may have {LONGEST_SUM} elements at most, got "
                f"{tuple(codes.shape[2:])}"
            )
        self.pieces = [Filters(part, groups, zero_points) for part in codes.split(self.step, 1)]

    def codes(self) -> Tensor:
        return FUNCTIONS["cat"]([piece.codes() for piece in self.pieces], 1)

    def multiply(self, input: Tensor, source: Grid, window: Window | None, *scaling: Any) -> Tensor:
        parts = input.unflatten(-1, (self.groups, -1)).split(self.step, -1)
        each = zip(self.pieces, parts, strict=True)
        sums: Any = sum(piece.multiply(x.flatten(-2), source, window).long() for piece, x in each)
        return _scaled(sums, source.scale, *scaling)


@composite(FUNCTION)
def _int_mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The int32 product of an int8 or uint8 matrix and an int8 one. It wraps as int32 does."""
    if input.ndim != 2 or mat2.ndim != 2 or input.size(1) != len(mat2):
        raise RuntimeError(
            f"_int_mm: shapes {tuple(input.shape)} and {tuple(mat2.shape)} are not matrices that "
            "align"
        )
    if input.dtype not in (int8, uint8) or mat2.dtype is not int8:
        raise RuntimeError(f"_int_mm: needs int8 or uint8 by int8, got {input.dtype}, {mat2.dtype}")
    if not (input.numel() and mat2.numel()):
        return input.new_zeros(len(input), mat2.size(1), dtype=int32)
    return Filters(mat2.t()).multiply(input, Grid(1.0, 0, input.dtype))
