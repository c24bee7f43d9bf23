"""Reading an image or a volume at any points, and the points that an affine map gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tinytensor._tensor import Tensor
from tinytensor.operators._indices import positions
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, NN, Ints, composite, fused
from tinytensor.operators.joining import cat, stack
from tinytensor.operators.spatial._filters import cubic_slopes, cubic_weights

MODES, PADDING_MODES = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")


class _Neighbours(NamedTuple):
    """The entries around each point. Each tensor is (batch, neighbours, points)."""

    places: Tensor
    outside: Tensor
    weights: Tensor
    slopes: list[Tensor]  # of the weights, with respect to each coordinate in the grid


def _bring_inside(
    place: Tensor, size: int, padding: str, align_corners: bool
) -> tuple[Tensor, Tensor | int]:
    """The place that the padding at `place` shows, and the slope of that map."""
    if padding == "zeros":
        return place, 1
    slope: Tensor | int = 1
    low, span = (0, size - 1) if align_corners else (-0.5, size)
    if padding == "reflection" and span:
        folded = (place - low).abs().remainder(2 * span)
        slope = ((place - low) * (span - folded)).detach().sign()
        place = folded.minimum(2 * span - folded) + low
    return place.where(place > 0, 0).clamp(max=size - 1), ((place > 0) & (place < size - 1)) * slope


def _along_axis(
    coordinate: Tensor, size: int, mode: str, padding: str, align_corners: bool
) -> _Neighbours:
    scale = (size - align_corners) / 2
    place = (coordinate.unsqueeze(1) + 1) * scale - (0 if align_corners else 0.5)
    slope: Tensor | int = 1
    if mode != "bicubic":
        place, slope = _bring_inside(place, size, padding, align_corners)
    before = place.detach().floor()
    fraction, one = place - before, place.new_ones(place.shape)
    if mode == "nearest":
        places, weights, slopes = place.detach().round(), [one], [one * 0]
    elif mode == "bilinear":
        places = before + positions(place, 2).unsqueeze(1)
        weights, slopes = [1 - fraction, fraction], [-one, one]
    else:
        places = before + positions(place, 4, -1).unsqueeze(1)
        places = _bring_inside(places, size, padding, align_corners)[0]
        weights, slopes = cubic_weights(fraction), cubic_slopes(fraction)
    outside = ~((places >= 0) & (places < size))
    places = places.masked_fill(outside, 0).long()
    return _Neighbours(places, outside, cat(weights, 1), [cat(slopes, 1) * slope * scale])


def _neighbours(
    size: Ints, grid: Tensor, mode: str, padding: str, align_corners: bool, with_slopes: bool
) -> _Neighbours:
    """Every combination of a neighbour along each axis. The grid names the last axis first."""
    axes = [
        _along_axis(coordinate, length, mode, padding, align_corners)
        for coordinate, length in zip(grid.flatten(1, -2).unbind(2), size[::-1], strict=True)
    ]

    def combine(method: str, earlier: Tensor, later: Tensor) -> Tensor:
        return getattr(earlier.unsqueeze(1), method)(later.unsqueeze(2)).flatten(1, 2)

    (places, outside, weights, slopes), stride = axes[0], size[-1]
    for axis, length in zip(axes[1:], size[-2::-1], strict=True):
        if with_slopes:
            slopes = [combine("mul", slope, axis.weights) for slope in slopes]
            slopes.append(combine("mul", weights, axis.slopes[0]))
        places, stride = combine("add", places, axis.places * stride), stride * length
        outside = combine("logical_or", outside, axis.outside)
        weights = combine("mul", weights, axis.weights)
    return _Neighbours(places, outside, weights, slopes)


def _for_each_channel(near: _Neighbours, input: Tensor) -> Tensor:
    return near.places.flatten(1).unsqueeze(1).expand(-1, input.size(1), -1)


def _values(input: Tensor, near: _Neighbours) -> Tensor:
    """(batch, channels, neighbours, points)."""
    values = input.flatten(2).gather(2, _for_each_channel(near, input))
    return values.unflatten(2, near.places.shape[1:]).masked_fill(near.outside.unsqueeze(1), 0)


@fused()
def _grid_sample(
    input: Tensor, grid: Tensor, mode: str, padding: str, align_corners: bool
) -> Tensor:
    near = _neighbours(input.shape[2:], grid, mode, padding, align_corners, False)
    sums = (_values(input, near) * near.weights.unsqueeze(1)).sum(2)
    return sums.unflatten(2, grid.shape[1:-1]).contiguous()


@fused()
def _grid_sample_backward(
    grad: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: str,
    padding: str,
    align_corners: bool,
    needs: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    near = _neighbours(input.shape[2:], grid, mode, padding, align_corners, needs[1])
    grad, grad_input, grad_grid = grad.flatten(2).unsqueeze(2), None, None
    if needs[0]:
        shares = (grad * near.weights.unsqueeze(1)).masked_fill(near.outside.unsqueeze(1), 0)
        grad_input = grad.new_zeros(*input.shape[:2], input.shape[2:].numel())
        grad_input.scatter_add_(2, _for_each_channel(near, input), shares.flatten(2))
        grad_input = grad_input.view(input.shape)
    if needs[1]:
        pulls = (grad * _values(input, near)).sum(1)
        grad_grid = stack([(pulls * slope).sum(1) for slope in near.slopes], -1).view(grid.shape)
    return grad_input, grad_grid


@_grid_sample.joint_gradient("input", "grid")
def _(
    grad: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: str,
    padding: str,
    align_corners: bool,
    *,
    needs: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    return _grid_sample_backward(grad, input, grid, mode, padding, align_corners, needs)


@composite(NN)
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Interpolate the input at each point (x, y) or (x, y, z) in the last dimension of `grid`.

    x runs along the input's last dimension. -1 and 1 are the input's edges, or with `align_corners`
    the centres of its outermost entries. `padding_mode` says what lies beyond them.
    """
    if mode not in MODES or padding_mode not in PADDING_MODES:
        raise ValueError(
            f"grid_sample: mode must be one of {MODES} and padding_mode one of {PADDING_MODES}, "
            f"got {mode!r} and {padding_mode!r}"
        )
    if (
        input.ndim not in (4, 5)
        or (grid.ndim, grid.shape[:1], grid.shape[-1:])
        != (input.ndim, input.shape[:1], (input.ndim - 2,))
        or 0 in input.shape[2:]
    ):
        raise RuntimeError(
            "grid_sample: needs images and a grid (batch, height, width, 2), or volumes and a grid "
            f"(batch, depth, height, width, 3); got {tuple(input.shape)} and {tuple(grid.shape)}"
        )
    if mode == "bicubic" and input.ndim == 5:
        raise RuntimeError("grid_sample: bicubic mode is for images, not volumes")
    check_floating("grid_sample", input)
    if grid.dtype is not input.dtype:
        raise RuntimeError(f"grid_sample: the input is {input.dtype} and the grid is {grid.dtype}")
    result = _grid_sample(widen(input), widen(grid), mode, padding_mode, bool(align_corners))
    return result.to(input.dtype)


@composite(FUNCTION)
def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """`nn.functional.grid_sample` with numbered modes.

    They are bilinear, nearest and bicubic; and for the padding zeros, border and reflection.
    """
    if not (0 <= interpolation_mode <= 2 and 0 <= padding_mode <= 2):
        raise RuntimeError(
            f"grid_sampler: a mode is 0, 1 or 2, got {interpolation_mode} and {padding_mode}"
        )
    modes = MODES[interpolation_mode], PADDING_MODES[padding_mode]
    return grid_sample(input, grid, *modes, align_corners)


def _declare_for_rank(rank: int) -> None:
    @composite(FUNCTION, name=f"grid_sampler_{rank}d")
    def sampler(
        input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
    ) -> Tensor:
        """`grid_sampler`, for this number of spatial dimensions alone."""
        if input.ndim != rank + 2:
            raise RuntimeError(f"grid_sampler_{rank}d: got a {input.ndim}-d input")
        return grid_sampler(input, grid, interpolation_mode, padding_mode, align_corners)


for _rank in (2, 3):
    _declare_for_rank(_rank)


@composite(NN)
def affine_grid(theta: Tensor, size: Ints, align_corners: bool | None = None) -> Tensor:
    """The grid with which `grid_sample` gives a result of shape `size`.

    `theta`, (batch, 2, 3) or (batch, 3, 4), takes each point of that result to one of the input.
    """
    rank = len(size) - 2
    if not theta.dtype.is_floating_point:
        raise ValueError(f"affine_grid: theta must be floating point, got {theta.dtype._name}")
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid: size must have 4 or 5 entries, got {size}")
    if theta.shape[1:] != (rank, rank + 1) or min(size) < 1:
        raise ValueError(
            f"affine_grid: needs a positive size and (batch, {rank}, {rank + 1}) for theta, got "
            f"{size} and {tuple(theta.shape)}"
        )
    if len(theta) != size[0]:
        raise RuntimeError(f"affine_grid: got {len(theta)} maps for a batch of {size[0]}")
    maps = widen(theta)
    points = maps.new_ones(rank + 1, *size[2:])
    for axis, length in enumerate(size[:1:-1]):
        edge = 1 if align_corners and length > 1 else (length - 1) / length
        line = FUNCTIONS["linspace"](-1, 1, length, dtype=maps.dtype, device=maps.device) * edge
        points[axis] = line.view(length, *[1] * axis)
    grid = (maps @ points.flatten(1)).mT.contiguous()
    return grid.view(size[0], *size[2:], rank).to(theta.dtype)


@composite(FUNCTION)
def affine_grid_generator(theta: Tensor, size: Ints, align_corners: bool) -> Tensor:
    """Another name for `nn.functional.affine_grid`."""
    return affine_grid(theta, size, align_corners)
