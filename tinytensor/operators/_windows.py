"""What convolution and pooling share: their arguments, and the view of all windows at once."""

from __future__ import annotations

import itertools

from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number
from tinytensor.devices.windows import Window, padding_after
from tinytensor.operators.declare import Ints


def per_dimension(name: str, role: str, values: Ints, rank: int, least: int) -> tuple[int, ...]:
    """One value for each spatial dimension, from one for all or from one each."""
    if len(values) not in (1, rank) or min(values) < least:
        raise RuntimeError(
            f"{name}: {role!r} takes 1 or {rank} integers of at least {least}, got {tuple(values)}"
        )
    if max(values) >= 2**31:
        raise RuntimeError(f"{name}: {role!r} is too large: {tuple(values)}")
    return tuple(values) if len(values) == rank else tuple(values) * rank


def check_rank(name: str, input: Tensor, rank: int) -> None:
    if input.ndim not in (rank + 1, rank + 2):
        raise RuntimeError(
            f"{name}: the input must have {rank + 2} dimensions, or {rank + 1} without the batch, "
            f"got shape {tuple(input.shape)}"
        )


def padded_room(like: Tensor, leading: Ints, window: Window, fill: Number = 0) -> Tensor:
    """Room for the input of `window` with all the padding that it reads."""
    sizes = zip(window.padding, window.input_size, padding_after(window), strict=True)
    return like.new_full((*leading, *(a + size + max(b, 0) for a, size, b in sizes)), fill)


def interior(padded: Tensor, window: Window) -> Tensor:
    """The part of `padded` that is the input."""
    spans = zip(window.padding, window.input_size, strict=True)
    return padded[(..., *(slice(before, before + size) for before, size in spans))]


def windows_of(padded: Tensor, window: Window) -> Tensor:
    """A view of shape (..., *kernel, *output_size): what each tap reads for each output."""
    rank = len(window.kernel)
    leading, spatial = padded.stride()[:-rank], padded.stride()[-rank:]
    taps = [step * stride for step, stride in zip(window.dilation, spatial, strict=True)]
    outputs = [step * stride for step, stride in zip(window.stride, spatial, strict=True)]
    shape = (*padded.shape[:-rank], *window.kernel, *window.output_size)
    return padded.as_strided(shape, (*leading, *taps, *outputs))


def unfold_windows(input: Tensor, window: Window, fill: Number = 0) -> Tensor:
    """`windows_of` a copy of `input` that is padded with `fill`."""
    padded = padded_room(input, input.shape[: -len(window.kernel)], window, fill)
    interior(padded, window).copy_(input)
    return windows_of(padded, window)


def fold_windows(shares: Tensor, window: Window) -> Tensor:
    """The transpose of `unfold_windows`: each input gets the sum of the taps that read it."""
    rank = len(window.kernel)
    padded = padded_room(shares, shares.shape[: -2 * rank], window)
    targets = windows_of(padded, window)
    runs = []  # of taps that never read the same input, and so can be added at once
    for taps, stride, gap in zip(window.kernel, window.stride, window.dilation, strict=True):
        length = (stride - 1) // gap + 1 if shares.numel() else taps
        runs.append([slice(first, first + length) for first in range(0, taps, length)])
    for block in itertools.product(*runs):
        part = (..., *block, *[slice(None)] * rank)
        targets[part].add_(shares[part])
    return interior(padded, window)
