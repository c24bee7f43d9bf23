"""Batches of sequences of different lengths: padded to one length, or packed without padding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators.dense_layers import packing

__all__ = [
    "PackedSequence", "invert_permutation", "pack_padded_sequence", "pack_sequence",
    "pad_packed_sequence", "pad_sequence", "unpack_sequence", "unpad_sequence",
]  # fmt: skip


class PackedSequence_(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(PackedSequence_):
    """Every sequence's first step, then every second step, and so on, the longest sequence first.

    `batch_sizes` counts the sequences at each step, and stays on the cpu. The two permutations lead
    from the caller's order of sequences to that one, and back.
    """

    def __new__(
        cls,
        data: Any,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> PackedSequence:
        if batch_sizes is None:  # tools that rebuild a tuple pass all of its fields as one
            return cls(*data)
        if not batch_sizes.is_cpu:
            raise ValueError(
                f"PackedSequence: batch_sizes must be on the cpu, got {batch_sizes.device}"
            )
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return tuple.__new__(cls, (data, batch_sizes, sorted_indices, unsorted_indices))

    def _with_data(self, data: Tensor) -> PackedSequence:
        if data is self.data:
            return self
        orders = (self.sorted_indices, self.unsorted_indices)
        moved = [None if order is None else order.to(data.device) for order in orders]
        return type(self)(data, self.batch_sizes, *moved)

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """`Tensor.to` of the data. The shorthands such as `cuda` and `double` work too."""
        return self._with_data(self.data.to(*args, **kwargs))

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda

    def is_pinned(self) -> bool:
        return self.data.is_pinned()


def _of_data(name: str) -> Any:
    def convert(self: PackedSequence, *args: Any, **kwargs: Any) -> PackedSequence:
        return self._with_data(getattr(self.data, name)(*args, **kwargs))

    return convert


for _name in "cpu cuda pin_memory double float half long int short char byte".split():  # noqa: SIM905
    setattr(PackedSequence, _name, _of_data(_name))


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The permutation that undoes this one."""
    return None if permutation is None else permutation.argsort()


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Drop the padding of a (time, batch, ...) tensor. `enforce_sorted` needs the longest first."""
    is_tensor = isinstance(lengths, Tensor)
    lengths = tinytensor.as_tensor(lengths, tinytensor.int64, None if is_tensor else "cpu")
    order = None
    if not enforce_sorted:
        packing.check_lengths(input, lengths, batch_first)
        lengths, order = lengths.sort(descending=True)
        order = order.to(input.device)
        input = input.index_select(0 if batch_first else 1, order)
    return PackedSequence(*packing._pack_padded_sequence(input, lengths, batch_first), order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Undo `pack_padded_sequence`: the padded batch, `total_length` long, and the lengths."""
    data, batch_sizes, _, order = sequence
    steps = len(batch_sizes) if total_length is None else total_length
    if steps < len(batch_sizes):
        raise ValueError(
            f"pad_packed_sequence: total_length is {steps}, but a sequence has {len(batch_sizes)}"
        )
    padded, lengths = packing._pad_packed_sequence(
        data, batch_sizes, batch_first, padding_value, steps
    )
    if order is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack (time, ...) tensors as (time, batch, ...), padding each to the longest."""
    listed = list(sequences) if isinstance(sequences, Iterable) else []
    if not all(isinstance(sequence, Tensor) for sequence in listed):
        raise TypeError("pad_sequence: every sequence must be a tensor")
    if not listed or any(s.ndim == 0 or s.shape[1:] != listed[0].shape[1:] for s in listed):
        raise RuntimeError("pad_sequence: needs one or more tensors that differ only in length")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"pad_sequence: padding_side is 'left' or 'right', got {padding_side!r}")
    lengths = tinytensor.tensor([len(sequence) for sequence in listed], device="cpu")
    present = packing.steps_present(lengths, int(lengths.max()))
    present = present.flip(0) if padding_side == "left" else present
    data = tinytensor.cat(listed).to(listed[0].dtype)
    if batch_first:
        return packing.spread(data, packing.places_of(present.T), present.T.shape, padding_value)
    places = packing.grid_like(present).T[present.T]
    return packing.spread(data, places, present.shape, padding_value)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Undo `pad_sequence`."""
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    counts = tinytensor.as_tensor(lengths).tolist()
    return [sequence[:count].clone() for sequence, count in zip(sequences, counts, strict=True)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """`pad_sequence`, and then `pack_padded_sequence`."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undo `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
