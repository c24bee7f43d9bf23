"""Rules that give a layer the ONNX node of its own kind, which runtimes have fast kernels for."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dtypes import bool_, float32, float64
from tinytensor._tensor import Tensor
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Length
from tinytensor.onnx._rules.reductions import reduce, softmax
from tinytensor.onnx._rules.table import Operand, rule
from tinytensor.onnx._rules.views import _repeat_each, below

Ints = Sequence[int]

# Products.

rule("matmul")(lambda b, input, other: input("MatMul", other))
rule("_matmul")(lambda b, first, second: first("MatMul", second))


@rule("linear _linear")
def _linear(b: Builder, input: Wire, weight: Wire, bias: Wire | None) -> Wire:
    if input.ndim == 2 == weight.ndim and input.dtype.is_floating_point:
        return input("Gemm", weight, bias, transB=1)
    product = input("MatMul", arrange.swap(weight, 0, -1))
    return product if bias is None else product + bias


@rule("addmm", when=lambda named: named["input"].is_floating_point() and named["beta"] != 0)
def _addmm(b: Builder, input: Wire, mat1: Wire, mat2: Wire, beta: float, alpha: float) -> Wire:
    return mat1("Gemm", mat2, input, alpha=float(alpha), beta=float(beta))


def _is_plain_equation(named: dict[str, Any]) -> bool:
    """ONNX and its runtimes agree with us on labels, and not always on `...` or implied outputs."""
    equation, *operands = named["args"] or [None]
    is_explicit = isinstance(equation, str) and "->" in equation and "." not in equation
    return is_explicit and all(isinstance(x, Tensor) and x.ndim for x in operands)


@rule("einsum", when=_is_plain_equation)
def _einsum(b: Builder, args: Any) -> Wire:
    equation, *operands = args
    labels, result = equation.replace(" ", "").split("->")
    sizes: dict[str, Length] = {}
    for term, operand in zip(labels.split(","), operands, strict=True):
        sizes |= {x: n for x, n in zip(term, operand.shape, strict=True) if sizes.get(x, 1) == 1}
    shape = tuple(sizes[label] for label in result)
    return b.op(
        "Einsum", *[x.to(b.dtype) for x in operands], equation=f"{labels}->{result}", gives=shape
    )


@rule("scaled_dot_product_attention", when=lambda named: named["dropout_p"] == 0)
def _attention(
    b: Builder,
    query: Wire,
    key: Wire,
    value: Wire,
    attn_mask: Wire | None,
    is_causal: bool,
    scale: Operand,
    enable_gqa: bool,
) -> Wire:
    if enable_gqa:
        shares = [arrange.floor_divide(b, query.shape[-3], x.shape[-3]) for x in (key, value)]
        key, value = (_repeat_each(b, x, n, -3) for x, n in zip((key, value), shares, strict=True))
    if scale is None:
        width = query.shape[-1]
        scale = (
            max(width, 1) ** -0.5 if isinstance(width, int) else b.cast(width, float64)("Pow", -0.5)
        )
    scores = (query * b.cast(scale, query.dtype))("MatMul", arrange.swap(key, -1, -2))
    if is_causal:
        scores = b.where(below(b, query.shape[-2], key.shape[-2], 0), scores, -math.inf)
    if attn_mask is None:
        return softmax(scores, -1)("MatMul", value)
    if attn_mask.dtype is bool_:
        scores = b.where(attn_mask, scores, -math.inf)
    else:
        scores = scores + attn_mask.to(scores.dtype)
    is_blind = reduce("Max", scores, -1, True).equals(-math.inf)  # such a query gives zeros
    return b.where(is_blind, 0, softmax(scores, -1))("MatMul", value)


# Convolution and pooling.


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
    x: Wire,
    kind: str,
    kernel: list[int],
    stride: Any,
    padding: Ints,
    ceil_mode: bool,
    **options: Any,
) -> Wire:
    rank = len(kernel)
    options |= {"strides": _each(stride or kernel, rank), "pads": _each(padding, rank) * 2}
    return _as_batch(
        x, rank, lambda x: x(kind, kernel_shape=kernel, ceil_mode=int(ceil_mode), **options)
    )


def _adaptive(x: Wire, kind: str, sizes: Sequence[Any]) -> Wire:
    """Pools with ONNX's own node if the boxes are equal, and else one dimension at a time."""
    b, rank = x.builder, len(sizes)
    own: Any = x.shape[-rank:]
    sizes = [old if new is None else new for old, new in zip(own, sizes, strict=True)]
    if all(size == 1 for size in sizes):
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


# Normalisation. These give the output alone, and not the statistics that a backward would use.


def _affine(x: Wire, weight: Wire | None, bias: Wire | None, trailing: int = 0) -> Wire:
    for kind, factor in (("Mul", weight), ("Add", bias)):
        if factor is not None:
            x = x(kind, arrange.unsqueeze(factor.to(x.dtype), *range(1, trailing + 1)))
    return x


def _or_full(given: Wire | None, like: Wire, size: Length, value: float) -> Wire:
    return (
        arrange.full(like.builder, [size], value, like.dtype)
        if given is None
        else given.to(like.dtype)
    )


@rule("_layer_norm")
def _layer_norm(
    b: Builder, input: Wire, weight: Wire | None, bias: Wire | None, eps: float
) -> list[Wire]:
    if b.opset >= 17:
        scale, shift = _or_full(weight, input, input.shape[-1], 1), bias and bias.to(input.dtype)
        return [input("LayerNormalization", scale, shift, epsilon=float(eps))]
    centred = input - reduce("Mean", input, -1, True)
    spread = (reduce("Mean", centred * centred, -1, True) + eps)("Sqrt")
    return [_affine(centred / spread, weight, bias)]


@rule("rms_norm")
def _rms_norm(
    b: Builder, input: Wire, normalized_shape: Any, weight: Wire | None, eps: float | None
) -> Wire:
    x, dims = (
        input.to(float64 if input.dtype is float64 else float32),
        range(-len(normalized_shape), 0),
    )
    eps = 2.0 ** (-52 if x.dtype is float64 else -23) if eps is None else eps
    return _affine(x / (reduce("Mean", x * x, dims, True) + eps)("Sqrt"), weight, None)


@rule("_batch_norm", when=lambda named: named["given_mean"] is not None)
def _batch_norm(
    b: Builder,
    input: Wire,
    weight: Any,
    bias: Any,
    given_mean: Wire,
    given_variance: Wire,
    eps: float,
) -> Wire:
    channels = input.shape[1]
    scale, shift = _or_full(weight, input, channels, 1), _or_full(bias, input, channels, 0)
    statistics = given_mean.to(input.dtype), given_variance.to(input.dtype)
    return input("BatchNormalization", scale, shift, *statistics, epsilon=float(eps))


@rule("group_norm")
def _group_norm(
    b: Builder, input: Wire, num_groups: int, weight: Any, bias: Any, eps: float
) -> Wire:
    groups = arrange.reshape(input, [input.shape[0], num_groups, -1])
    plain = [_or_full(None, input, num_groups, value) for value in (1, 0)]
    standard = groups("InstanceNormalization", *plain, epsilon=float(eps))
    return _affine(arrange.reshape(standard, input.shape), weight, bias, input.ndim - 2)


def _keeps_no_statistics(named: dict[str, Any]) -> bool:
    return named["use_input_stats"] and named["running_mean"] is None and named["input"].ndim > 2


@rule("instance_norm", when=_keeps_no_statistics)
def _instance_norm(b: Builder, input: Wire, weight: Any, bias: Any, eps: float) -> Wire:
    channels = input.shape[1]
    scale, shift = _or_full(weight, input, channels, 1), _or_full(bias, input, channels, 0)
    return input("InstanceNormalization", scale, shift, epsilon=float(eps))
