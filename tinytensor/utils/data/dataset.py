"""Collections of samples, and ways to split and join them."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import tinytensor
from tinytensor._tensor import Tensor

__all__ = [
    "ChainDataset", "ConcatDataset", "Dataset", "IterableDataset", "StackDataset", "Subset",
    "TensorDataset", "random_split",
]  # fmt: skip

_Sample = TypeVar("_Sample", covariant=True)


def _fetch(dataset: Any, indices: Iterable[Any]) -> Any:
    """The samples of one batch, by one call if the data set offers that."""
    if fetch_all := getattr(dataset, "__getitems__", None):
        return fetch_all(indices)
    return [dataset[index] for index in indices]


class Dataset(Generic[_Sample]):
    """Samples by index. A subclass writes `__getitem__`, and usually `__len__`.

    It may also write `__getitems__`, which takes a batch's indices and returns its samples.
    """

    def __getitem__(self, index: Any) -> _Sample:
        raise NotImplementedError(f"{type(self).__name__}: has no '__getitem__' method")

    def __add__(self, other: Any) -> Dataset[_Sample]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_Sample], Iterable[_Sample]):
    """A stream of samples. A subclass writes `__iter__`."""

    def __add__(self, other: Any) -> Dataset[_Sample]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is the tuple of row `i` of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        lengths = [tensor.size(0) for tensor in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(f"TensorDataset: the tensors differ in length: {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class StackDataset(Dataset[Any]):
    """Sample `i` is the tuple of sample `i` of each data set, or a dict if they come by name."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset: takes data sets either by position or by name")
        self.datasets: Any = args or kwargs
        if len(lengths := set(map(len, self._parts()))) > 1:
            raise ValueError(f"StackDataset: the data sets differ in length: {sorted(lengths)}")

    def _parts(self) -> list[Any]:
        return list(self.datasets.values() if isinstance(self.datasets, dict) else self.datasets)

    def _joined(self, fields: Iterable[Any]) -> Any:
        is_named = isinstance(self.datasets, dict)
        return dict(zip(self.datasets, fields, strict=True)) if is_named else tuple(fields)

    def __getitem__(self, index: Any) -> Any:
        return self._joined(part[index] for part in self._parts())

    def __getitems__(self, indices: list[int]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        columns = [_fetch(part, indices) for part in self._parts()]
        return [self._joined(row) for _, *row in zip(indices, *columns, strict=True)]

    def __len__(self) -> int:
        return len(self._parts()[0])


class Subset(Dataset[_Sample]):
    """The samples of `dataset` at `indices`, in that order."""

    def __init__(self, dataset: Dataset[_Sample], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> _Sample:
        chosen = [self.indices[i] for i in idx] if isinstance(idx, list) else self.indices[idx]
        return self.dataset[chosen]

    def __getitems__(self, indices: list[int]) -> list[_Sample]:
        if type(self).__getitem__ is not Subset.__getitem__:  # an override must not be bypassed
            return [self[index] for index in indices]
        return _fetch(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[_Sample]):
    """Several indexed data sets, end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets or any(isinstance(part, IterableDataset) for part in self.datasets):
            raise AssertionError("ConcatDataset: needs one or more data sets that take an index")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> _Sample:
        if not -len(self) <= idx < len(self):
            error = ValueError if idx < 0 else IndexError
            raise error(f"ConcatDataset: index {idx} is outside its {len(self)} samples")
        place = idx % len(self)
        part = bisect.bisect(self.cumulative_sizes, place)
        return self.datasets[part][place - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[_Sample]):
    """Several streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[_Sample]:
        return itertools.chain.from_iterable(self.datasets)

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


def _counts_from_fractions(fractions: Sequence[float], total: int) -> list[int]:
    """Round down, and deal the samples that are left over from the front."""
    counts = [math.floor(total * fraction) for fraction in fractions]
    for turn in range(total - sum(counts)):
        counts[turn % len(counts)] += 1
    if 0 in counts:
        warnings.warn(f"random_split: part {counts.index(0)} is empty", stacklevel=3)
    return counts


def random_split(dataset: Any, lengths: Sequence[Any], generator: Any = None) -> list[Subset[Any]]:
    """Deal the samples at random into parts. `lengths` are counts, or fractions that sum to 1."""
    total = len(dataset)
    if any(length < 0 for length in lengths):
        raise ValueError(f"random_split: a length cannot be negative, got {list(lengths)}")
    if math.isclose(sum(lengths), 1):
        lengths = _counts_from_fractions(lengths, total)
    if sum(lengths) != total:
        raise ValueError(f"random_split: {list(lengths)} must sum to 1 or to the {total} samples")
    order = iter(tinytensor.randperm(total, generator=generator).tolist())
    return [Subset(dataset, list(itertools.islice(order, length))) for length in lengths]
