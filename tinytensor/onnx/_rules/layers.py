"""Rules that give a layer the ONNX node of its own kind, which runtimes have fast kernels for."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from typing import Any

from tinytensor._cext.dtypes import bool_, float32, float64
from tinytensor._tensor import Tensor
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Wire
from tinytensor.onnx._formulas import Length
from tinytensor.onnx._rules.reductions import reduce, softmax
from tinytensor.onnx._rules.table import Operand, rule
from tinytensor.onnx._rules.views import _repeat_each, below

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


def _has_equation(named: dict[str, Any]) -> bool:
    """The operands may also come as one list."""
    equation, *operands = named["args"] or [None]
    if len(operands) == 1 and isinstance(operands[0], (tuple, list)):
        named["args"] = (equation, *(operands := list(operands[0])))
    return isinstance(equation, str) and all(isinstance(x, Tensor) and x.ndim for x in operands)


def _spelled_out(equation: str, ranks: Sequence[int]) -> tuple[str, str]:
    """The operands' labels and the result's, with letters for `...`, on which runtimes differ."""
    given, arrow, result = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    counts = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(x for x in string.ascii_letters if x not in equation)[: max(counts)]
    if not arrow:
        result = "..." + "".join(sorted(x for x in given if x.isalpha() and given.count(x) == 1))
    pairs = zip(terms, counts, strict=True)
    labels = ",".join(term.replace("...", spare[len(spare) - count :]) for term, count in pairs)
    return labels, result.replace("...", spare)


@rule("einsum", when=_has_equation)
def _einsum(b: Builder, args: Any) -> Wire:
    equation, *operands = args
    labels, result = _spelled_out(equation, [operand.ndim for operand in operands])
    sizes: dict[str, Length] = {}
    for term, operand in zip(labels.split(","), operands, strict=True):
        sizes |= {x: n for x, n in zip(term, operand.shape, strict=True) if sizes.get(x, 1) == 1}
    operands = [  # Einsum does not broadcast
        arrange.expand(x, [sizes[label] for label in term])
        for term, x in zip(labels.split(","), operands, strict=True)
    ]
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
