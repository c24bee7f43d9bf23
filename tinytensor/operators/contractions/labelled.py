"""Sums of products along dimensions that the caller names."""

from __future__ import annotations

import functools
import operator
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.operators._operands import check_same_dtype
from tinytensor.operators._shapes import distinct_dims
from tinytensor.operators.contractions._equations import parse, spell
from tinytensor.operators.contractions._plans import Plan, make_plan
from tinytensor.operators.declare import FUNCTION, NN, composite

Shape = tuple[int, ...]


@functools.lru_cache(1024)
def _einsum_plan(name: str, equation: str, *shapes: Shape) -> Plan:
    return make_plan(name, *parse(equation, [len(shape) for shape in shapes]), shapes)


@composite(FUNCTION)
def einsum(*args: Any) -> Tensor:
    """A sum of products in index notation: `einsum("ij,jk->ik", a, b)` is `a @ b`.

    Letters that the result lacks are summed over, and `...` stands for any further dimensions.
    Without `->`, the result has the letters that occur once, in alphabetical order. Lists of
    numbers may follow each operand instead: `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
    """
    if len(args) > 1 and isinstance(args[0], Tensor):
        result = f"->{spell(args[-1])}" if len(args) % 2 else ""
        args = (",".join(map(spell, args[1::2])) + result, *args[:-1:2])
    operands = args[1] if len(args) == 2 and isinstance(args[1], (list, tuple)) else args[1:]
    if not operands:
        raise ValueError("einsum: needs an equation and at least one operand")
    shapes = [operand.shape for operand in operands if isinstance(operand, Tensor)]
    if len(shapes) != len(operands) or not isinstance(args[0], str):
        kinds = ", ".join(type(item).__name__ for item in (args[0], *operands))
        raise TypeError(f"einsum: takes a string and then tensors, got {kinds}")
    return _einsum_plan("einsum", args[0], *shapes).run(operands)


@functools.lru_cache(1024)
def _tensordot_plan(name: str, one: Shape, two: Shape, dims: Shape, other_dims: Shape) -> Plan:
    left, right = list(range(len(one))), list(range(len(one), len(one) + len(two)))
    ours, theirs = distinct_dims(name, dims, len(one)), distinct_dims(name, other_dims, len(two))
    if len(ours) != len(theirs) or (ours and not (one and two)):
        raise RuntimeError(
            f"{name}: cannot pair dimensions {dims} of shape {tuple(one)} with {other_dims} of "
            f"shape {tuple(two)}"
        )
    for dim, other in zip(ours, theirs, strict=True):
        if 1 != one[dim] != two[other] != 1:
            raise RuntimeError(
                f"{name}: shapes {tuple(one)} and {tuple(two)} do not align: "
                f"{one[dim]} != {two[other]}"
            )
        right[other] = dim
    output = tuple(label for label in left + right if label not in ours)
    return make_plan(name, [tuple(left), tuple(right)], output, [one, two])


def _paired_dims(dims: Any, most: int) -> tuple[Shape, Shape]:
    if isinstance(dims, Tensor):
        dims = dims.item() if dims.numel() == 1 else dims.tolist()
    if hasattr(dims, "__index__"):
        if not 0 <= dims <= most:
            raise RuntimeError(f"tensordot: 'dims' must be from 0 to {most}, got {dims}")
        return tuple(range(-dims, 0)), tuple(range(dims))
    if not isinstance(dims, (tuple, list)) or len(dims) != 2:
        raise RuntimeError(f"tensordot: 'dims' must be a count or two lists, got {dims!r}")
    try:
        return tuple(map(operator.index, dims[0])), tuple(map(operator.index, dims[1]))
    except TypeError:
        raise TypeError(f"tensordot: 'dims' must hold two lists of ints, got {dims!r}") from None


def _contract(name: str, first: Tensor, second: Tensor, dims: Shape, other_dims: Shape) -> Tensor:
    plan = _tensordot_plan(name, first.shape, second.shape, dims, other_dims)
    return plan.run((first, second)).to(first.dtype).contiguous()


@composite(FUNCTION)
def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    """Multiply and sum along the last `dims` dimensions of `a` and the first of `b`.

    `dims` may also be two lists, which pair dimensions of `a` with dimensions of `b`.
    """
    check_same_dtype("tensordot", a, b=b)
    return _contract("tensordot", a, b, *_paired_dims(dims, min(a.ndim, b.ndim)))


@composite()
def inner(input: Tensor, other: Tensor) -> Tensor:
    """The dot products of all vectors along the last dimensions. A 0-d tensor just scales."""
    if input.ndim == 0 or other.ndim == 0:
        return input * other
    if input.size(-1) != other.size(-1):
        raise RuntimeError(f"inner: the last sizes differ: {input.size(-1)} != {other.size(-1)}")
    return _contract("inner", input, other, (-1,), (-1,))


@composite(FUNCTION | NN)
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x1 @ weight[k] @ x2 + bias[k]` for each k, over the last dimensions of the inputs."""
    shapes = [input1.shape, input2.shape, weight.shape]
    if (
        weight.ndim != 3
        or shapes[0][:-1] != shapes[1][:-1]
        or shapes[0][-1:] + shapes[1][-1:] != weight.shape[1:]
        or (bias is not None and bias.shape != weight.shape[:1])
    ):
        given = [tuple(t.shape) for t in (input1, input2, weight, bias) if t is not None]
        raise RuntimeError(
            "bilinear: takes shapes (..., m), (..., n), (k, m, n) and (k,), got "
            + ", ".join(map(str, given))
        )
    plan = _einsum_plan("bilinear", "...m,...n,kmn->...k", *shapes)
    result = plan.run((input1, input2, weight)).contiguous()
    return result if bias is None else result + bias
