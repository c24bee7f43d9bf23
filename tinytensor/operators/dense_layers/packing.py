"""Moves the steps of sequences between a padded grid and a packed list.

Lengths live on the cpu, so the places are worked out there and only then sent to the data's device.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators.declare import FUNCTION, composite
from tinytensor.operators.sequences import arange


def steps_present(lengths: Tensor, steps: int) -> Tensor:
    """A (time, batch) mask of the steps that are not padding."""
    return arange(steps, device=lengths.device).unsqueeze(1) < lengths


def steps_packed(name: str, data: Tensor, batch_sizes: Tensor) -> Tensor:
    """The same mask, for the rows of a packed tensor."""
    sizes = batch_sizes.tolist() if batch_sizes.ndim == 1 and batch_sizes.dtype is int64 else []
    if not sizes or sizes != sorted(sizes, reverse=True) or data.shape[:1] != (sum(sizes),):
        raise RuntimeError(
            f"{name}: batch_sizes must be int64 counts that never rise and add up to the rows of "
            f"the data, got {batch_sizes} for shape {tuple(data.shape)}"
        )
    return steps_present(batch_sizes, sizes[0]).T


def grid_like(present: Tensor) -> Tensor:
    """Each element's place in row-major order."""
    return arange(present.numel(), device=present.device).view(present.shape)


def places_of(present: Tensor) -> Tensor:
    return present.flatten().nonzero().squeeze(1)


def spread(data: Tensor, places: Tensor, grid: Sequence[int], padding: Operand) -> Tensor:
    """A grid of `padding` with the rows of `data` at `places`."""
    padded = data.new_empty(math.prod(grid), *data.shape[1:]).copy_(padding)
    return padded.index_copy_(0, places.to(data.device), data).view(*grid, *data.shape[1:])


def check_lengths(input: Tensor, lengths: Tensor, batch_first: bool) -> None:
    name = "pack_padded_sequence"
    if input.ndim < 2 or input.numel() == 0:
        raise RuntimeError(f"{name}: needs a batch with steps, got shape {tuple(input.shape)}")
    batch = input.size(int(not batch_first))
    if lengths.shape != (batch,) or lengths.dtype is not int64 or not lengths.is_cpu:
        raise RuntimeError(f"{name}: 'lengths' must be {batch} int64 numbers on the cpu")


@composite(FUNCTION)
def _pack_padded_sequence(
    input: Tensor, lengths: Tensor, batch_first: bool
) -> tuple[Tensor, Tensor]:
    """The steps that are not padding, time by time, and how many there are at each time."""
    check_lengths(input, lengths, batch_first)
    name, steps = "pack_padded_sequence", input.size(int(batch_first))
    if lengths.min() < 1 or lengths.max() > steps:
        raise RuntimeError(f"{name}: lengths must be from 1 to {steps}, got {lengths.tolist()}")
    if (lengths[1:] > lengths[:-1]).any():
        raise RuntimeError(
            "pack_padded_sequence: lengths must not rise, unless enforce_sorted=False"
        )
    present = steps_present(lengths, input.size(int(batch_first)))
    places = grid_like(present.T).T[present] if batch_first else places_of(present)
    data = input.flatten(0, 1).index_select(0, places.to(input.device))
    return data, present[: int(lengths[0])].sum(1)


@composite(FUNCTION)
def _pad_packed_sequence(
    data: Tensor, batch_sizes: Tensor, batch_first: bool, padding_value: Number, total_length: int
) -> tuple[Tensor, Tensor]:
    """The padded batch, at least `total_length` long, and the length of each sequence."""
    present = steps_packed("pad_packed_sequence", data, batch_sizes)
    grid = max(total_length, len(present)), present.size(1)
    padded = spread(data, places_of(present), grid, padding_value)
    return padded.transpose(0, 1) if batch_first else padded, present.sum(0)
