"""Rules for convolution, pooling and resampling, each as the ONNX node of its own kind."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dtypes import float32, float64
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Length
from tinytensor.onnx._rules.reductions import reduce
from tinytensor.onnx._rules.table import rule

Ints = Sequence[int]


def _each(values: Any, rank: int) -> list[int]:
    values = list(values) if isinstance(values, (tuple, list)) else [values]
    return values * rank if len(values) == 1 else values


def _as_batch(x: Wire, rank: int, layer: Callable[[Wire], Wire]) -> Wire:
    return layer(x) if x.ndim == rank + 2 else arrange.squeeze(layer(arrange.unsqueeze(x, 0)), [0])


@rule("conv1d conv2d conv3d")
def _conv(
    b: Builder,
    input: Wire,
    weight: Wire,
    bias: Wire | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
) -> Wire:
    rank = weight.ndim - 2
    gaps, pads = _each(dilation, rank), _each(0 if isinstance(padding, str) else padding, rank) * 2
    kernel: Any = weight.shape[2:]
    if padding == "same":
        totals = [(taps - 1) * gap for taps, gap in zip(kernel, gaps, strict=True)]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    options = {"strides": _each(stride, rank), "pads": pads, "dilations": gaps, "group": groups}
    return _as_batch(input, rank, lambda x: x("Conv", weight, bias, kernel_shape=kernel, **options))


@rule("conv_transpose1d conv_transpose2d conv_transpose3d")
def _conv_transpose(
    b: Builder,
    input: Wire,
    weight: Wire,
    bias: Wire | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    groups: int,
    dilation: Ints,
) -> Wire:
    rank = weight.ndim - 2
    options = {
        "strides": _each(stride, rank),
        "pads": _each(padding, rank) * 2,
        "dilations": _each(dilation, rank),
        "output_padding": _each(output_padding, rank),
    }
    return _as_batch(
        input, rank, lambda x: x("ConvTranspose", weight, bias, group=groups, **options)
    )


def _pool(
    x: Wire, kind: str, kernel: list[int], stride: Any, padding: Ints, ceil: bool, **options: Any
) -> Any:
    """The values, and for the maxima their places in each channel too."""
    rank = len(kernel)
    options |= {"strides": _each(stride or kernel, rank), "pads": _each(padding, rank) * 2}
    options |= {"kernel_shape": kernel, "ceil_mode": int(ceil)}
    values = _as_batch(x, rank, lambda x: x(kind, **options))
    if kind != "MaxPool" or x.builder.count == 1:
        return values
    places = _as_batch(x, rank, lambda x: x(kind, outputs=2, **options)[1])
    return [values, places("Mod", math.prod(x.shape[-rank:]))]  # type: ignore[type-var]


def _adaptive(x: Wire, kind: str, sizes: Sequence[Any]) -> Wire:
    """Pools with ONNX's own node if the boxes are equal, and else one dimension at a time."""
    b, rank = x.builder, len(sizes)
    own: Any = x.shape[-rank:]
    sizes = [old if new is None else new for old, new in zip(own, sizes, strict=True)]
    if all(size == 1 for size in sizes) and b.count == 1:
        return _as_batch(x, rank, lambda x: x(f"Global{kind}Pool"))
    pairs = list(zip(own, sizes, strict=True))
    if all(type(old) is type(new) is int and new and old % new == 0 for old, new in pairs):
        return _pool(x, f"{kind}Pool", [old // new for old, new in pairs], None, [0], False)
    for dim, (old, new) in enumerate(pairs, -rank):
        boxes, places = arrange.unsqueeze(arrange.positions(b, new), 1), arrange.positions(b, old)
        inside = ((places + 1) * new > boxes * old) & (places * new < (boxes + 1) * old)
        lines = arrange.unsqueeze(arrange.swap(x, dim, -1), -2)
        if kind == "Max":
            pooled = reduce("Max", b.where(inside, lines, -math.inf), -1, False)
        else:
            counts = reduce("Sum", inside.to(x.dtype), -1, False)
            pooled = reduce("Sum", b.where(inside, lines, 0), -1, False) / counts
        x = arrange.swap(pooled, dim, -1)
    return x


def _declare_pools(rank: int) -> None:
    @rule(f"max_pool{rank}d max_pool{rank}d_with_indices")
    def max_pool(
        b: Builder,
        input: Wire,
        kernel_size: Ints,
        stride: Ints,
        padding: Ints,
        dilation: Ints,
        ceil_mode: bool,
    ) -> Wire:
        kernel, gaps = _each(kernel_size, rank), _each(dilation, rank)
        return _pool(input, "MaxPool", kernel, stride, padding, ceil_mode, dilations=gaps)

    @rule(f"avg_pool{rank}d", when=lambda named: not named["divisor_override"])
    def avg_pool(
        b: Builder,
        input: Wire,
        kernel_size: Ints,
        stride: Ints,
        padding: Ints,
        ceil_mode: bool,
        count_include_pad: bool,
    ) -> Wire:
        kernel, counted = _each(kernel_size, rank), int(count_include_pad)
        return _pool(
            input, "AveragePool", kernel, stride, padding, ceil_mode, count_include_pad=counted
        )

    @rule(f"adaptive_avg_pool{rank}d")
    def adaptive_avg_pool(b: Builder, input: Wire, output_size: Any) -> Wire:
        return _adaptive(input, "Average", _each(output_size, rank))

    @rule(f"adaptive_max_pool{rank}d adaptive_max_pool{rank}d_with_indices")
    def adaptive_max_pool(b: Builder, input: Wire, output_size: Any) -> Wire:
        return _adaptive(input, "Max", _each(output_size, rank))


for _rank in (1, 2, 3):
    _declare_pools(_rank)


@rule("interpolate", when=lambda named: named["mode"] != "area")
def _interpolate(
    b: Builder,
    input: Wire,
    size: Any,
    scale_factor: Sequence[float] | float | None,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Wire:
    rank = input.ndim - 2
    if mode == "lanczos" or (antialias and align_corners) or not input.dtype.is_floating_point:
        raise Unmappable("Resize has no such filter")
    options: dict[str, Any] = {"mode": "cubic" if mode == "bicubic" else "linear"}
    grid = "align_corners" if align_corners else "half_pixel"
    if mode.startswith("nearest"):
        rounding = "floor" if mode == "nearest" else "round_prefer_ceil"
        options = {"mode": "nearest", "nearest_mode": rounding}
        grid = "asymmetric" if mode == "nearest" else grid
    if antialias:
        options |= {"antialias": 1, "cubic_coeff_a": -0.5, "exclude_outside": 1}
    nothing = b.literal([], float32) if b.opset < 13 else None
    if size is None:
        factors: Any = _each(scale_factor, rank)
        size = [
            _scaled(b, old, factor) for old, factor in zip(input.shape[2:], factors, strict=True)
        ]
    sizes = [b.integer(n, 1) if isinstance(n, Wire) else n for n in _each(size, rank)]
    shape = (*input.shape[:2], *sizes)
    if scale_factor is None or recompute_scale_factor or align_corners:
        options |= {"scales": nothing, "sizes": shape}
    else:
        options["scales"] = b.literal([1, 1, *factors], float32)
    return input("Resize", nothing, coordinate_transformation_mode=grid, gives=shape, **options)


def _scaled(b: Builder, size: Length, factor: float) -> Length:
    if isinstance(size, int):
        return int(size * factor)
    return (
        size * int(factor)
        if factor == int(factor)
        else b.integer(b.cast(size, float64) * factor, 1)
    )


@rule("grid_sample")
def _grid_sample(
    b: Builder, input: Wire, grid: Wire, mode: str, padding_mode: str, align_corners: bool | None
) -> Wire:
    mode = mode.removeprefix("bi") if b.opset >= 20 else mode
    corners = int(bool(align_corners))
    return input("GridSample", grid, mode=mode, padding_mode=padding_mode, align_corners=corners)
