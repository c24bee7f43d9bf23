"""Layer, group and batch normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor._cext.dtypes import float64
from tinytensor._cext.layout import allocate, likely_format
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor_cuda import layouts, maps
from tinytensor_cuda.fused import offered
from tinytensor_cuda.fused.rows import LONGEST, compute_dtype, over_rows, takes
from tinytensor_cuda.launch import BLOCK, WARP, blocks_for, kernel

_FILE = "normalization.cu"
_STATISTICS, _GROUPS = "PPd", "III"
_Statistics = tuple[Tensor | None, Tensor | None, float]
_Groups = tuple[int, int, int]
_PER_THREAD = 16  # elements that make a thread worth its part of the block's tree


def _wide(parameter: Tensor | None, input: Tensor) -> Tensor | None:
    return None if parameter is None else parameter.to(compute_dtype(input)).contiguous()


def _new_pair(input: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    backend, dtype = input._backend, compute_dtype(input)
    return allocate(backend, shape, dtype), allocate(backend, shape, dtype)


def _channel_sums(
    input: Tensor, grad: Tensor | None, channels: int, statistics: _Statistics, groups: _Groups
) -> tuple[Tensor, Tensor]:
    """Each channel's mean and variance; or with `grad`, the gradients of its bias and weight."""
    backend: Any = input._backend
    count, inner = input.numel() // channels, groups[2]
    across = WARP if inner == 1 else 1
    blocks = blocks_for(channels, across)
    worthwhile = blocks_for(count, BLOCK // across * _PER_THREAD)
    part_count = min(blocks_for(8 * backend.processors, blocks), worthwhile)
    parts = allocate(backend, (channels, part_count, 2), float64)
    run = kernel(_FILE, "channel_sums", f"q I {_STATISTICS} {_GROUPS} P P P", input.dtype)
    sizes = count // inner, channels
    run(backend, (blocks, part_count), BLOCK, *sizes, *statistics, *groups, parts, input, grad)
    results = _new_pair(input, (channels,))
    finish = kernel(_FILE, "finish_channel_sums", "q I P P P P q d", input.dtype)
    origins = input if grad is None else None
    over_rows(finish, backend, channels, part_count, parts, *results, origins, inner, count)
    return results


# Layer and group norm, whose statistics belong to rows.


def _by_rows(
    name: str, statistics: _Statistics, groups: _Groups, input: Tensor, *others: Tensor | None
) -> Tensor:
    out, length = allocate(input._backend, input.shape, input.dtype), groups[1] * groups[2]
    run = kernel(_FILE, name, f"q I {_STATISTICS} {_GROUPS} P P P P", input.dtype)
    rows = input.numel() // length
    over_rows(run, out._backend, rows, length, *statistics, *groups, out, input, *others)
    return out


def _normalize_rows(
    input: Tensor, groups: _Groups, shape: Sequence[int], eps: float, *parameters: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    mean, variance = _new_pair(input, (*shape, 1))
    wide = (_wide(parameter, input) for parameter in parameters)
    output = _by_rows("normalize_rows", (mean, variance, eps), groups, input.contiguous(), *wide)
    return output, mean, variance


def _rows_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    statistics: _Statistics,
    groups: _Groups,
    needs: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    grad, input = grad.contiguous(), input.contiguous()
    to_input = to_weight = to_bias = None
    if needs[0]:
        operands = input, _wide(weight, input), grad
        to_input = _by_rows("normalize_rows_backward", statistics, groups, *operands)
    if needs[1] or needs[2]:
        to_bias, to_weight = _channel_sums(input, grad, groups[0] * groups[1], statistics, groups)
    return to_input, to_weight, to_bias


def _has_short_rows(input: Tensor, shape: Sequence[int]) -> bool:
    return takes(input) and math.prod(shape) <= LONGEST


@offered
def layer_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> Any:
    if not _has_short_rows(input, input.shape[-1:]):
        return NotImplemented
    return _normalize_rows(input, (1, input.size(-1), 1), input.shape[:-1], eps, weight, bias)


@offered
def layer_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    needs: Sequence[bool],
) -> Any:
    if not _has_short_rows(input, input.shape[-1:]):
        return NotImplemented
    return _rows_backward(grad, input, weight, (mean, variance, eps), (1, input.size(-1), 1), needs)


def _groups_of(input: Tensor, count: int) -> _Groups:
    return count, input.size(1) // count, math.prod(input.shape[2:])


@offered
def group_norm(
    input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Any:
    if not _has_short_rows(input, input.shape[1:]):
        return NotImplemented
    rows = _groups_of(input, groups), (len(input), groups)
    output, mean, variance = _normalize_rows(input, *rows, eps, weight, bias)
    return output.contiguous(memory_format=likely_format(input)), mean, variance


@offered
def group_norm_backward(
    grad: Tensor, input: Tensor, weight: Tensor | None, mean: Tensor, variance: Tensor, eps: float
) -> Any:
    if not _has_short_rows(input, input.shape[1:]):
        return NotImplemented
    groups = _groups_of(input, mean.size(1))
    return _rows_backward(grad, input, weight, (mean, variance, eps), groups, [True] * 3)


# Batch norm, whose statistics belong to channels.


def _in_own_format(input: Tensor, *others: Tensor) -> tuple[_Groups, list[Tensor]]:
    """The tensors made dense as (outer, channels, inner). With channels last, `inner` is 1."""
    format = likely_format(input)
    inner = math.prod(input.shape[2:]) if format is contiguous_format else 1
    return (0, 1, inner), [tensor.contiguous(memory_format=format) for tensor in (input, *others)]


@layouts.remembered
def _channel_layout(count: int, channels: int, inner: int) -> layouts.Layout:
    return layouts.describe([(inner, 0), (channels, 1), (count // (inner * channels), 0)])


def _by_channels(
    name: str, words: str, statistics: _Statistics, inner: int, input: Tensor, *others: Any
) -> Tensor:
    out = allocate(input._backend, input.shape, input.dtype, likely_format(input))
    layout = _channel_layout(input.numel(), input.size(1), inner)
    run = kernel(_FILE, name, f"{layout.format} {_STATISTICS} P P {words}", out.dtype, layout.type)
    blocks = blocks_for(layout.elements)
    run(out._backend, blocks, BLOCK, layout.value, *statistics, out, input, *others)
    return out


@offered
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    given_mean: Tensor | None,
    given_variance: Tensor | None,
    eps: float,
) -> Any:
    if not _has_short_rows(input, input.shape[1:]):
        return NotImplemented
    groups, (input,) = _in_own_format(input)
    if given_mean is None or given_variance is None:
        mean, variance = _channel_sums(input, None, input.size(1), (None, None, eps), groups)
    else:
        mean, variance = (
            maps.dense_copy(given, compute_dtype(input)) for given in (given_mean, given_variance)
        )
    operands = input, _wide(weight, input), _wide(bias, input)
    output = _by_channels("normalize_channels", "P P", (mean, variance, eps), groups[2], *operands)
    return output, mean, variance


@offered
def batch_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    from_batch: bool,
    eps: float,
    needs: Sequence[bool],
) -> Any:
    if not _has_short_rows(input, input.shape[1:]):
        return NotImplemented
    groups, (input, grad) = _in_own_format(input, grad)
    statistics, channels = (mean, variance, eps), input.size(1)
    to_bias, to_weight = _channel_sums(input, grad, channels, statistics, groups)
    if not needs[0]:
        return None, to_weight, to_bias
    share = channels / input.numel() if from_batch else 0
    operands = input, _wide(weight, input), grad, to_bias, to_weight, share
    name = "normalize_channels_backward"
    return _by_channels(name, "P P P P d", statistics, groups[2], *operands), to_weight, to_bias
