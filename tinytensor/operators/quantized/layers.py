"""The work of quantized layers. Each is one operator, so a trace or a profile sees it whole."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any

from tinytensor import _types
from tinytensor._cext.dtypes import float32, int32, int64, uint8
from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import Grid
from tinytensor.devices.windows import Window
from tinytensor.operators import convolution, recurrent
from tinytensor.operators.declare import FUNCTIONS, HIDDEN, Ints, composite, fused
from tinytensor.operators.products import linear
from tinytensor.operators.quantized._quantized import Quantized, codes_and_grid
from tinytensor.operators.quantized.codes import _add_codes, _encode, covering_grid
from tinytensor.operators.quantized.conversion import make_grid, real_values
from tinytensor.operators.quantized.products import LONGEST_SUM, Filters, LongFilters

_LARGEST_HALF = 65504.0


def _turned(weight: Tensor, groups: int) -> Tensor:
    """Each group with its inputs and outputs swapped, and its taps reversed."""
    swapped = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
    return swapped.flip(list(range(2, weight.ndim))).contiguous()


def _checked_bias(bias: Tensor | None, count: int) -> Tensor | None:
    if bias is None:
        return None
    if not isinstance(bias, Tensor):
        raise TypeError(f"a quantized layer's bias must be a tensor, got {type(bias).__name__}")
    if bias.shape != (count,) or not bias.is_floating_point():
        raise RuntimeError(
            f"a quantized layer's bias must be {count} floats, got {bias.dtype} of shape "
            f"{tuple(bias.shape)}"
        )
    return bias.detach().float().contiguous().clone()


class Weights:
    """A layer's float bias, and its qint8 weight, which is kept only in the kernel's order.

    A transposed convolution's weight is kept as that of the plain convolution that it amounts to.
    A float weight is for a dynamic linear layer, and is only rounded to float16's precision.
    """

    def __init__(
        self, weight: Any, bias: Tensor | None, groups: int = 1, transposed: bool = False
    ) -> None:
        self.shape, self.groups, self.transposed = weight.shape, groups, transposed
        self.floats: Tensor | None = None
        self.parts: Any = None  # what `_byte_product` takes, if one call of it does the work
        if weight.is_floating_point() and weight.ndim == 2:
            self.floats = weight.detach().clamp(-_LARGEST_HALF, _LARGEST_HALF).half().float()
            self.floats = self.floats.contiguous()
            self.bias = _checked_bias(bias, len(weight))
            return
        if (
            weight.dtype is not _types.qint8
            or weight.ndim < 2
            or groups < 1
            or len(weight) % groups
        ):
            raise RuntimeError(
                f"a quantized layer's weight must be qint8, with rows for {groups} groups; got "
                f"{weight.dtype} of shape {tuple(weight.shape)}"
            )
        self.grid = copy.deepcopy(weight._grid)
        codes = _turned(weight._codes, groups) if transposed else weight._codes
        if isinstance(self.grid, Grid):
            scales = codes.new_full((len(codes),), self.grid.scale, dtype=float32)
            zero_points = scales.new_full(scales.shape, self.grid.zero_point, dtype=int64)
        elif self.grid.axis or transposed or self.grid.zero_points.is_floating_point():
            raise RuntimeError(
                "a quantized layer's weight needs one scale and integer zero point, or one for "
                "each output channel along axis 0"
            )
        else:
            scales, zero_points = self.grid.scales.float().contiguous(), self.grid.zero_points
        is_symmetric = codes.is_meta or not zero_points.any()
        kind = LongFilters if len(codes) and math.prod(codes.shape[1:]) > LONGEST_SUM else Filters
        self.filters: Any = kind(codes, groups, None if is_symmetric else zero_points)
        self.scales, self.bias = scales, _checked_bias(bias, len(codes))
        if is_symmetric and isinstance(self.filters, Filters):
            self.parts = self.filters.packed, self.filters.totals, self.scales, self.bias

    def unpack(self) -> tuple[Tensor, Tensor | None]:
        """A copy of the weight as it was given, and the bias."""
        if self.floats is not None:
            return self.floats.clone(), self.bias
        codes = self.filters.codes()
        codes = _turned(codes, self.groups) if self.transposed else codes
        return Quantized._of(codes, copy.deepcopy(self.grid)), self.bias

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild = first_use("tinytensor._utils")._rebuild_packed_weights  # a layer above this one
        return rebuild, (*self.unpack(), self.groups, self.transposed)

    def apply(
        self, name: str, codes: Tensor, source: Grid, target: Grid | None, window: Any = None
    ) -> Tensor:
        """The layer's result, with the channels last: as codes on `target`, or else in float32."""
        if codes.dtype is int32:
            raise RuntimeError(f"{name}: the input must be quint8 or qint8, got qint32")
        if self.floats is not None:
            raise RuntimeError(f"{name}: float16 weights are for dynamic layers only")
        if window is None and codes.shape[-1:] != self.shape[1:]:
            raise RuntimeError(
                f"{name}: a weight of shape {tuple(self.shape)} cannot take an input of shape "
                f"{tuple(codes.shape)}"
            )
        return self.filters.multiply(codes, source, window, self.scales, self.bias, target)


def _target(name: str, scale: float, zero_point: int, source: Grid, relu: bool) -> list[Grid]:
    """The result's grid, and the one to round to."""
    grid = make_grid(name, scale, zero_point, source.dtype)
    return [grid, Grid(*grid[:3], relu)]


@composite(HIDDEN)
def quantized_linear(
    input: Tensor, weights: Any, scale: float, zero_point: int, relu: bool
) -> Tensor:
    codes, source = codes_and_grid("linear", input)
    grid, rounding = _target("linear", scale, zero_point, source, relu)
    return Quantized._of(weights.apply("linear", codes, source, rounding), grid)


@fused()
def _dynamic_product(values: Tensor, weights: Any, reduce_range: bool) -> Tensor:
    source = covering_grid("linear", values, uint8, reduce_range)
    return weights.apply("linear", _encode(values, source), source, None)


@composite(HIDDEN)
def dynamic_linear(input: Tensor, weights: Any, reduce_range: bool) -> Tensor:
    """Quantizes the float input to fit its own range, and gives floats."""
    values = real_values("linear", input)
    if weights.floats is not None:
        return linear(values, weights.floats, weights.bias)
    return _dynamic_product(values, weights, reduce_range)


@fused()
def _byte_recurrence(
    from_inputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    weights: Any,
    kind: str,
    reduce_range: bool,
) -> tuple[Tensor, Tensor | None]:
    state: Any = (hidden,) if cell is None else (hidden, cell)
    outputs = []
    for from_input in from_inputs.unbind(0):
        from_hidden = dynamic_linear(state[0], weights, reduce_range)
        state = recurrent._next_state(kind, from_input, from_hidden, state)
        outputs.append(state[0])
    return FUNCTIONS["stack"](outputs), None if cell is None else state[1]


@composite(HIDDEN)
def dynamic_recurrence(
    from_inputs: Tensor, state: Sequence[Tensor], weights: Any, kind: str, reduce_range: bool
) -> tuple[Tensor, ...]:
    """Every step's hidden state, and then the last state. The hidden one is quantized each time."""
    gates, units = weights.shape
    if not (
        len(state) == 1 + (kind == "lstm")
        and from_inputs.shape[2:] == (gates,) == (recurrent._GATES[kind] * units,)
        and all(part.shape == (from_inputs.size(1), units) for part in state)
        and len(from_inputs)
    ):
        raise RuntimeError(f"{kind}: needs steps, and a state that fits them and the weights")
    operands: Any = [*(real_values(kind, each) for each in (from_inputs, *state)), None][:3]
    if weights.floats is not None:
        rest: Any = weights.floats, weights.bias, kind
        output, cell, _ = recurrent._recurrence(*operands, *rest)
    else:
        rest = weights, kind, reduce_range
        output, cell = _byte_recurrence(*operands, *rest)
    return (output, output[-1]) if cell is None else (output, output[-1], cell)


def _spread_out(batch: Tensor, zero_point: int, back: Window) -> tuple[Tensor, Window]:
    """A transposed convolution is a plain one, over the input with zeros between its elements."""
    sizes = [(size - 1) * by + 1 for size, by in zip(batch.shape[2:], back.stride, strict=True)]
    spread = batch.new_full((len(batch), *sizes, batch.size(1)), zero_point).movedim(-1, 1)
    spread[(..., *(slice(None, None, step) for step in back.stride))] = batch
    each = zip(back.kernel, back.dilation, back.padding, strict=True)
    margins = [(taps - 1) * gap - padding for taps, gap, padding in each]
    spread = spread[(..., *(slice(max(-margin, 0), None) for margin in margins))]
    return spread, back._replace(
        stride=(1,) * len(sizes),
        padding=tuple(max(margin, 0) for margin in margins),
        input_size=tuple(spread.shape[2:]),
        output_size=back.input_size,
    )


@composite(HIDDEN)
def quantized_conv(
    input: Tensor,
    weights: Any,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    output_padding: Ints,
    scale: float,
    zero_point: int,
    relu: bool,
) -> Tensor:
    """Works, and leaves its result, with the channels last."""
    name, layout = "conv", _types.contiguous_format
    codes, source = codes_and_grid(name, input)
    grid, rounding = _target(name, scale, zero_point, source, relu)
    image = batch = convolution._as_batch(name, codes, len(weights.shape) - 2)
    shared: Any = name, batch.shape, weights.shape, stride, padding
    if weights.transposed:
        rest: Any = output_padding, weights.groups, dilation, layout
        back = convolution._transposed_window(*shared, *rest)
        image, window = _spread_out(batch, source.zero_point, back)
    else:
        window = convolution._window(*shared, dilation, weights.groups, layout)
    result = weights.apply(name, image.movedim(1, -1), source, rounding, window).movedim(-1, 1)
    return Quantized._of(result if batch is codes else result[0], grid)


@composite(HIDDEN)
def quantized_add(
    input: Tensor, other: Tensor, scale: float, zero_point: int, relu: bool
) -> Tensor:
    first, second = codes_and_grid("add", input), codes_and_grid("add", other)
    grid, rounding = _target("add", scale, zero_point, first[1], relu)
    return Quantized._of(_add_codes(*first, *second, rounding), grid)


# Saved traces have these names and arguments, so they last.
_LASTING: Any = quantized_linear, quantized_conv, quantized_add, dynamic_linear, dynamic_recurrence
OPERATORS: dict[str, Any] = {each.name: each for each in _LASTING}
