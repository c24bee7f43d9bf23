"""Pooling a box of a feature map to a fixed grid of bins.

A bin reads a few rows and a few columns, its taps, and a pixel's weight is that of its row times
that of its column. With the map as a table that has a row of channels for each pixel, the means
are then a sparse matrix times that table, and the maxima are those of `embedding_bag`.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.contrib._ragged import bounds_of, count_each, ranges
from tinytensor.operators._indices import check_range, positions, require
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators._windows import per_dimension
from tinytensor.operators.declare import HIDDEN, Ints, composite
from tinytensor.operators.sparse._kernels import _csr_times_dense
from tinytensor.operators.spatial.bags import _bag_winners

Boxes = Tensor | Sequence[Tensor]
# These bound the working memory: the pixels that are listed at once, and their values, which the
# composite for maxima gathers.
_MOST_PIXELS, _MOST_VALUES = 2**20, 2**24


class _Taps(NamedTuple):
    """Along one axis: how many taps each bin of each box has, and all of them in that order."""

    counts: Tensor
    places: Tensor
    weights: Tensor


def _interpolating_taps(
    start: Tensor, stop: Tensor, bins: int, size: int, *, ratio: int, aligned: bool
) -> _Taps:
    """The mean of evenly spaced samples, each of which interpolates between two pixels."""
    if aligned:
        start, stop = start - 0.5, stop - 0.5
    step = ((stop - start) if aligned else (stop - start).clamp(min=1)) / bins
    start = (start[:, None] + positions(step, bins) * step[:, None]).flatten()
    step = step.repeat_interleave(bins)
    if ratio > 0:
        samples = step.new_full(step.shape, ratio)
        owner, number = ranges(0, samples.long())
    else:  # samples that are far outside are never listed, so a huge box costs no more
        samples = step.ceil().clamp(min=0)
        density = (samples / step).nan_to_num(0).clamp(0, 2)
        first, last = (((edge - start) * density).clamp(min=0) for edge in (-3, size + 2))
        first, last = first.minimum(samples).long(), (last + 1).minimum(samples).long()
        owner, number = ranges(first, last - first)
    samples = samples[owner]
    point = start[owner] + (number.to(step.dtype) + 0.5) * step[owner] / samples
    near = (point >= -1) & (point <= size)
    owner, samples, point = owner[near], samples[near], point[near].clamp(0, size - 1)
    low = point.long()
    places = tinytensor.cat([low, (low + 1).clamp(max=size - 1)])
    shares = tinytensor.cat([1 - (point - low), point - low]) / samples.repeat(2)
    # Samples that are less than two pixels apart share taps.
    taps, merged = (owner.repeat(2) * size + places).unique(return_inverse=True)
    weights = shares.new_zeros(len(taps)).index_add_(0, merged, shares)
    return _Taps(count_each(taps // size, len(stop) * bins), taps % size, weights)


def _whole_taps(start: Tensor, stop: Tensor, bins: int, size: int, *, inclusive: bool) -> _Taps:
    """The mean of the pixels that a bin touches, once the box is rounded to whole pixels."""
    first, last = ((edge.double() + edge.sign() / 2).trunc().long() for edge in (start, stop))
    step = (last - first + int(inclusive)).clamp(min=1).to(start.dtype) / bins
    edges, limit = positions(step, bins + 1) * step[:, None], size if inclusive else size - 1
    low = (edges[:, :-1].floor().long() + first[:, None]).clamp(0, limit).flatten()
    counts = (edges[:, 1:].ceil().long() + first[:, None]).clamp(0, limit).flatten() - low
    owner, places = ranges(low, counts)
    return _Taps(counts, places, counts.to(step.dtype).reciprocal()[owner])


class _Bins:
    """The bins of all boxes, in the order (box, row, column), over the table of a feature map."""

    def __init__(
        self,
        name: str,
        input: Tensor,
        boxes: Boxes,
        output_size: Ints,
        scale: float,
        taps: Callable[[Tensor, Tensor, int, int], _Taps],
        sensitive: bool = False,
    ) -> None:
        """If `sensitive` to position, each bin has channels of its own."""
        check_floating(name, input)
        rows, columns = per_dimension(name, "output_size", output_size, 2, 1)
        planes = rows * columns if sensitive else 1
        if input.ndim != 4 or 0 in input.shape[2:] or input.size(1) % planes:
            raise RuntimeError(
                f"{name}: needs (batch, channels, height, width) with pixels"
                + (f", and a multiple of {planes} channels" if sensitive else "")
                + f"; got shape {tuple(input.shape)}"
            )
        batch, channels, height, self.width = input.shape
        self.dtype, channels = input.dtype, channels // planes
        by_pixel = widen(input).unflatten(1, (channels, planes)).permute(0, 2, 3, 4, 1)
        self.table = by_pixel.contiguous().flatten(0, 3)
        images, corners = _read_boxes(name, boxes, input)
        corners = corners.to(self.table.dtype) * scale
        require(corners.abs() < 2**31, f"{name}: a box has NaN, or a coordinate beyond 2**31")
        check_range(f"{name}: the image of a box", images, 0, batch)
        left, top, right, bottom = corners.unbind(1)
        self.shape = len(images), rows, columns, channels
        self.down = taps(top, bottom, rows, height)
        self.across = taps(left, right, columns, self.width)
        plane = images[:, None] * planes + positions(images, rows * columns) % planes
        self.origins = plane.flatten() * (height * self.width)
        self.heights, self.tops = self._per_bin(self.down, (rows, 1))
        self.widths, self.lefts = self._per_bin(self.across, (1, columns))
        self.sizes = self.heights * self.widths

    def _per_bin(self, taps: _Taps, shape: tuple[int, int]) -> Iterator[Tensor]:
        """The number of each bin's taps along one axis, and where they start."""
        for values in (taps.counts, bounds_of(taps.counts)[:-1]):
            yield values.view(self.shape[0], *shape).expand(self.shape[:3]).flatten()

    def _pixels(self, batch: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For about `batch` pixels at a time: the bins' bounds, the table's rows, the weights."""
        cuts = (self.sizes.cumsum(0) // batch).diff().nonzero().flatten() + 1
        for start, stop in itertools.pairwise([0, *cuts.tolist(), len(self.sizes)]):
            bin, row = ranges(self.tops[start:stop], self.heights[start:stop])
            bin += start
            line, column = ranges(self.lefts[bin], self.widths[bin])
            starts = self.origins[bin] + self.down.places[row] * self.width
            ids = starts[line].add_(self.across.places[column])
            weights = self.down.weights[row][line].mul_(self.across.weights[column])
            yield bounds_of(self.sizes[start:stop]), ids, weights

    def _as_maps(self, pooled: Tensor) -> Tensor:
        return pooled.view(self.shape).permute(0, 3, 1, 2).contiguous().to(self.dtype)

    def means(self) -> Tensor:
        parts = [_csr_times_dense(*pixels, self.table) for pixels in self._pixels(_MOST_PIXELS)]
        return self._as_maps(_joined(parts))

    def maxima(self) -> Tensor:
        table, batch = self.table.detach(), _MOST_VALUES // max(self.table.size(1), 1) + 1
        pixels = self._pixels(min(batch, _MOST_PIXELS))
        winners = _joined([_bag_winners(table, ids, bounds, None) for bounds, ids, _ in pixels])
        empty = (self.sizes == 0).unsqueeze(1)
        return self._as_maps(self.table.gather(0, winners).masked_fill_(empty, 0))


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else tinytensor.cat(parts)


def _read_boxes(name: str, boxes: Boxes, input: Tensor) -> tuple[Tensor, Tensor]:
    """The image of each box, and its corners."""
    is_list = isinstance(boxes, (list, tuple))
    for part in boxes if is_list else [boxes]:
        if not isinstance(part, Tensor):
            raise TypeError(f"{name}: 'boxes' must be tensors, got {type(part).__name__}")
        if part.ndim != 2 or part.size(1) != (4 if is_list else 5) or part.is_complex():
            raise RuntimeError(
                f"{name}: boxes are one real tensor (count, 5), or a list with a (count, 4) for "
                f"each image; got {part.dtype._name} of shape {tuple(part.shape)}"
            )
        if part.device != input.device:
            raise RuntimeError(f"{name}: boxes are on {part.device}, the input on {input.device}")
    if isinstance(boxes, Tensor):
        return boxes[:, 0].long(), boxes.detach()[:, 1:]
    counts = tinytensor.tensor(list(map(len, boxes)), dtype=tinytensor.int64, device=input.device)
    corners = tinytensor.cat(list(boxes)).detach() if boxes else input.new_zeros(0, 4)
    return tinytensor.repeat_interleave(counts), corners


@composite(HIDDEN)
def roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """The mean of bilinear samples in each bin of each box: (boxes, channels, *output_size).

    `boxes` has rows (image, left, top, right, bottom), or is a list with the corners for each
    image; `spatial_scale` takes them to the input's pixels. A bin has `sampling_ratio` samples a
    side, or if that is not positive, as many as it has pixels. With `aligned`, a pixel's value
    lies at its centre; without, at its top left corner, and boxes are at least one pixel wide.
    """
    taps = functools.partial(_interpolating_taps, ratio=sampling_ratio, aligned=aligned)
    return _Bins("roi_align", input, boxes, output_size, spatial_scale, taps).means()


@composite(HIDDEN)
def ps_roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
) -> Tensor:
    """Aligned `roi_align` in which channel c of bin b comes from channel `c * bins + b`."""
    taps = functools.partial(_interpolating_taps, ratio=sampling_ratio, aligned=True)
    return _Bins("ps_roi_align", input, boxes, output_size, spatial_scale, taps, True).means()


@composite(HIDDEN)
def roi_pool(input: Tensor, boxes: Boxes, output_size: Ints, spatial_scale: float = 1.0) -> Tensor:
    """The maximum of each bin, or 0 for one that is outside. Arguments are as for `roi_align`.

    A box is rounded to whole pixels, and includes its right and bottom edges.
    """
    taps = functools.partial(_whole_taps, inclusive=True)
    return _Bins("roi_pool", input, boxes, output_size, spatial_scale, taps).maxima()


@composite(HIDDEN)
def ps_roi_pool(
    input: Tensor, boxes: Boxes, output_size: Ints, spatial_scale: float = 1.0
) -> Tensor:
    """The mean of each bin's whole pixels, with channels as in `ps_roi_align`.

    The right and bottom edges of a box are left out, and so are those of the input.
    """
    taps = functools.partial(_whole_taps, inclusive=False)
    return _Bins("ps_roi_pool", input, boxes, output_size, spatial_scale, taps, True).means()
