"""The rarer kinds of pooling: over boxes of uneven size or spacing, by a norm, and in reverse."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import positions
from tinytensor.operators._precision import HALVES, check_floating, widen
from tinytensor.operators._windows import check_rank, per_dimension
from tinytensor.operators.declare import FUNCTION, NN, NN_FUNCTIONS, Ints, composite, fused
from tinytensor.operators.pooling import _adaptive_sizes, _box_edges, _image_format

Pair = tuple[Tensor, Tensor]
AdaptiveSize = int | Sequence[int | None]


@fused()
def _box_winners(
    planes: Tensor, starts: Sequence[Tensor], stops: Sequence[Tensor], longest: Ints
) -> Tensor:
    """Where each box has its first maximum, as a position in the flattened plane.

    For each dimension of a plane, `starts` and `stops` have one row of edges for each plane.
    """
    rank = len(starts)
    places = positions(planes, 1)
    for dim, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        along = (start.unsqueeze(2) + positions(planes, longest[dim])).minimum(stop[..., None] - 1)
        shape = [len(planes), *[1] * (2 * rank)]
        shape[1 + dim], shape[1 + rank + dim] = along.shape[1:]
        places = places * planes.size(1 + dim) + along.view(shape)
    places = places.flatten(-rank)
    members = planes.flatten(1).gather(1, places.flatten(1)).view(places.shape)
    return places.gather(-1, members.argmax(-1, keepdim=True)).squeeze(-1)


def _box_maxima(
    input: Tensor, starts: Sequence[Tensor], stops: Sequence[Tensor], longest: Ints
) -> Pair:
    rank = len(starts)
    planes = input.flatten(0, -rank - 1)
    edges = ([edge.expand(len(planes), -1) for edge in side] for side in (starts, stops))
    indices = _box_winners(widen(planes.detach()), next(edges), next(edges), longest)
    values = planes.flatten(1).gather(1, indices.flatten(1))
    shape = (*input.shape[:-rank], *indices.shape[1:])
    return values.view(shape), indices.view(shape)


def _check_input(name: str, input: Tensor, rank: int) -> None:
    check_rank(name, input, rank)
    if 0 in input.shape[1:]:
        raise RuntimeError(f"{name}: only the batch may be empty, got shape {tuple(input.shape)}")
    check_floating(name, input)


def _adaptive_max(rank: int, input: Tensor, output_size: AdaptiveSize) -> Pair:
    name = f"adaptive_max_pool{rank}d"
    sizes = _adaptive_sizes(name, rank, input, output_size)
    _check_input(name, input, rank)
    own, shape = input.shape[-rank:], (*input.shape[:-rank], *sizes)
    if 0 in shape:
        values = input[(..., *[slice(1)] * rank)].expand(shape).clone()
        return values, values.detach().long()
    pairs = list(zip(own, sizes, strict=True))
    longest = [old // new + 2 * bool(old % new) for old, new in pairs]
    if max(sizes) == 1:
        values, indices = (each.view(shape) for each in input.flatten(-rank).max(-1))
    elif max(longest) <= 8 and not any(old % new for old, new in pairs):  # small, even tiles
        values, indices = NN_FUNCTIONS[f"max_pool{rank}d"](input, longest, return_indices=True)
    else:
        starts, stops = zip(*(_box_edges(input, *pair) for pair in pairs), strict=True)
        values, indices = _box_maxima(input, starts, stops, longest)
    layout = _image_format(input, rank)
    return values.contiguous(memory_format=layout), indices.contiguous(memory_format=layout)


def _fractional_sizes(name: str, own: Ints, size: Ints | None, ratio: Any) -> Ints:
    if size is not None:
        return per_dimension(name, "output_size", size, len(own), 1)
    if ratio is None:
        raise ValueError(f"{name}: give output_size or output_ratio")
    ratios = ratio if isinstance(ratio, Sequence) else [ratio] * len(own)
    if len(ratios) != len(own):
        raise ValueError(f"{name}: output_ratio takes 1 or {len(own)} numbers, got {ratio}")
    sizes = [int(old * part) for old, part in zip(own, ratios, strict=True)]
    return per_dimension(name, "output_size", sizes, len(own), 1)


def _fractional_max(
    rank: int, input: Tensor, kernel: Ints, size: Ints | None, ratio: Any, samples: Tensor | None
) -> Pair:
    """Graham (2014): the windows are evenly spaced from a random phase, and then rounded down."""
    name = f"fractional_max_pool{rank}d"
    _check_input(name, input, rank)
    own, kernel = input.shape[-rank:], per_dimension(name, "kernel_size", kernel, rank, 1)
    sizes = _fractional_sizes(name, own, size, ratio)
    if any(sizes[d] + kernel[d] - 1 > own[d] for d in range(rank)):
        raise RuntimeError(f"{name}: {sizes} windows of size {kernel} do not fit in {tuple(own)}")
    wanted = (len(input) if input.ndim == rank + 2 else 1, input.size(-rank - 1), rank)
    if samples is None:
        samples = input.new_empty(wanted).uniform_()
    elif samples.shape[1:] != wanted[1:] or len(samples) < wanted[0]:
        raise RuntimeError(f"{name}: needs samples of shape {wanted}, got {tuple(samples.shape)}")
    phases = widen(samples.detach()[: wanted[0]]).flatten(0, 1).split(1, 1)
    starts = []
    for dim, phase in enumerate(phases[::-1] if rank == 2 else phases):  # PyTorch's order
        last, count = own[dim] - kernel[dim], sizes[dim]
        step = last / max(count - 1, 1)
        start = ((phase + positions(input, count)) * step).long() - (phase * step).long()
        start[:, -1] = last
        starts.append(start.clamp_(0, last))
    stops = [start + taps for start, taps in zip(starts, kernel, strict=True)]
    return _box_maxima(input, starts, stops, kernel)


def _unpooled_size(
    name: str, own: Ints, kernel: Ints, stride: Ints | None, padding: Ints, wanted: Ints | None
) -> Ints:
    rank = len(own)
    kernel = per_dimension(name, "kernel_size", kernel, rank, 1)
    stride = per_dimension(name, "stride", stride or kernel, rank, 1)
    padding = per_dimension(name, "padding", padding, rank, 0)
    size: Ints = [(own[d] - 1) * stride[d] + kernel[d] - 2 * padding[d] for d in range(rank)]
    if wanted is not None:
        if len(wanted) not in (rank, rank + 2) or any(
            abs(wanted[d] - size[d]) >= stride[d] for d in range(-rank, 0)
        ):
            raise ValueError(f"{name}: output_size {wanted} must be within a stride of {size}")
        size = wanted[-rank:]
    if min(size) < 0:
        raise ValueError(f"{name}: the result would have size {size}")
    return size


def _declare(rank: int) -> None:
    top_level = FUNCTION if rank == 1 else 0

    @composite(NN | top_level, name=f"max_pool{rank}d_with_indices")
    def max_pool_with_indices(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = (0,),
        dilation: Ints = (1,),
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The maximum of each window and its flat position, whatever `return_indices` says."""
        pool = NN_FUNCTIONS[f"max_pool{rank}d"]
        return pool(input, kernel_size, stride, padding, dilation, ceil_mode, True)

    @composite(NN, name=f"adaptive_max_pool{rank}d")
    def adaptive_max_pool(
        input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
    ) -> Any:
        """The maxima of windows chosen to give `output_size`, in which None keeps a size."""
        results = _adaptive_max(rank, input, output_size)
        return results if return_indices else results[0]

    @composite(NN, name=f"adaptive_max_pool{rank}d_with_indices")
    def adaptive_max_pool_with_indices(
        input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Adaptive maxima and their flat positions, whatever `return_indices` says."""
        return _adaptive_max(rank, input, output_size)

    @composite(NN, name=f"max_unpool{rank}d")
    def max_unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = (0,),
        output_size: Ints | None = None,
    ) -> Tensor:
        """Put each value back where max pooling found it, with zeros in between."""
        name = f"max_unpool{rank}d"
        _check_input(name, input, rank)
        if indices.shape != input.shape or indices.dtype is not int64:
            raise RuntimeError(
                f"{name}: needs int64 indices of shape {tuple(input.shape)}, got "
                f"{indices.dtype._name} ones of shape {tuple(indices.shape)}"
            )
        size = _unpooled_size(name, input.shape[-rank:], kernel_size, stride, padding, output_size)
        result = input.new_zeros(*input.shape[:-rank], math.prod(size))
        try:
            result.scatter_(-1, indices.flatten(-rank), input.flatten(-rank))
        except (IndexError, RuntimeError) as error:
            raise RuntimeError(f"{name}: for a result of size {tuple(size)}, {error}") from None
        layout = _image_format(input, rank)
        return result.unflatten(-1, size).contiguous(memory_format=layout)

    @composite(NN, name=f"lp_pool{rank}d")
    def lp_pool(
        input: Tensor,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        ceil_mode: bool = False,
    ) -> Tensor:
        """Raise each window's entries to the power `norm_type`, add them up and take the root."""
        if math.isinf(norm_type):
            sign = math.copysign(1, norm_type)
            pool = NN_FUNCTIONS[f"max_pool{rank}d"]
            return pool(input.abs() * sign, kernel_size, stride, ceil_mode=ceil_mode) * sign
        taps = math.prod(per_dimension(f"lp_pool{rank}d", "kernel_size", kernel_size, rank, 1))
        pool = NN_FUNCTIONS[f"avg_pool{rank}d"]
        means = pool(widen(input) ** norm_type, kernel_size, stride, 0, ceil_mode)
        # The root has no slope at 0, and the mask keeps that NaN from the input's gradient.
        result = (means.where(means != 0, 0) * taps) ** (1 / norm_type)
        return result.to(input.dtype) if input.dtype in HALVES else result


def _declare_fractional(rank: int) -> None:
    @composite(NN, name=f"fractional_max_pool{rank}d")
    def fractional_max_pool(
        input: Tensor,
        kernel_size: Ints,
        output_size: Ints | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> Any:
        """The maxima of windows at random steps, giving `output_size` or a part of the input's."""
        pair = _fractional_max(rank, input, kernel_size, output_size, output_ratio, _random_samples)
        return pair if return_indices else pair[0]

    @composite(NN, name=f"fractional_max_pool{rank}d_with_indices")
    def fractional_max_pool_with_indices(
        input: Tensor,
        kernel_size: Ints,
        output_size: Ints | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Fractional maxima and their flat positions, whatever `return_indices` says."""
        return _fractional_max(rank, input, kernel_size, output_size, output_ratio, _random_samples)


@composite(FUNCTION)
def adaptive_max_pool1d(input: Tensor, output_size: Ints) -> tuple[Tensor, Tensor]:
    """`nn.functional.adaptive_max_pool1d`, always with the positions of the maxima."""
    return _adaptive_max(1, input, output_size)


for _rank in (1, 2, 3):
    _declare(_rank)
for _rank in (2, 3):
    _declare_fractional(_rank)
