"""The orders in which a DataLoader visits indices. For one seed, they are PyTorch's orders."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import tinytensor
from tinytensor._tensor import Tensor

__all__ = [
    "BatchSampler", "RandomSampler", "Sampler", "SequentialSampler", "SubsetRandomSampler",
    "WeightedRandomSampler",
]  # fmt: skip

_Index = TypeVar("_Index", covariant=True)
_Item = TypeVar("_Item")

_DRAWS_AT_ONCE = 32  # with replacement; so a sampler of 10**10 indices needs no memory for them


def _draw_seed(generator: Any = None) -> int:
    seed = tinytensor.empty((), dtype=tinytensor.int64, device="cpu")
    return int(seed.random_(generator=generator))


def _in_batches(items: Iterable[_Item], size: int, drop_last: bool) -> Iterator[list[_Item]]:
    source = iter(items)
    while len(batch := list(itertools.islice(source, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def _count_batches(items: int, size: int, drop_last: bool) -> int:
    return items // size if drop_last else -(-items // size)


def _check_count(owner: object, name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value <= 0:
        raise ValueError(f"{type(owner).__name__}: {name} must be a positive int, got {value!r}")


def _check_flag(owner: object, name: str, value: object, error: type[Exception]) -> None:
    if not isinstance(value, bool):
        raise error(f"{type(owner).__name__}: {name} must be True or False, got {value!r}")


class Sampler(Generic[_Index]):
    """A subclass writes `__iter__`, which starts an epoch, and usually `__len__`."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Older subclasses pass their data set up, and nothing needs it."""

    def __iter__(self) -> Iterator[_Index]:
        raise NotImplementedError(f"{type(self).__name__}: has no '__iter__' method")


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` random indices. Without `replacement`, none repeats until all have come."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Any = None,
    ) -> None:
        self.data_source, self.replacement = data_source, replacement
        self._num_samples, self.generator = num_samples, generator
        _check_flag(self, "replacement", replacement, TypeError)
        _check_count(self, "num_samples, by default the data's length,", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size, wanted, generator = len(self.data_source), self.num_samples, self.generator
        if generator is None:
            generator = tinytensor.Generator().manual_seed(_draw_seed())

        def draw(count: int) -> list[int]:
            if self.replacement:
                return tinytensor.randint(size, (count,), generator=generator).tolist()
            return tinytensor.randperm(size, generator=generator)[:count].tolist()

        at_once = _DRAWS_AT_ONCE if self.replacement else size
        for _ in range(wanted // at_once):
            yield from draw(at_once)
        yield from draw(wanted % at_once)  # even if none is left: PyTorch spends these numbers too

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled."""

    def __init__(self, indices: Sequence[int], generator: Any = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        order = tinytensor.randperm(len(self), generator=self.generator)
        yield from (self.indices[place] for place in order.tolist())

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn with a chance in proportion to its weight."""

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Any = None,
    ) -> None:
        _check_count(self, "num_samples", num_samples)
        _check_flag(self, "replacement", replacement, ValueError)
        self.weights = tinytensor.as_tensor(weights, dtype=tinytensor.float64)
        if self.weights.dim() != 1:
            shape = tuple(self.weights.shape)
            raise ValueError(f"WeightedRandomSampler: needs a vector of weights, got shape {shape}")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        drawn = self.weights.multinomial(len(self), self.replacement, generator=self.generator)
        yield from drawn.tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Groups the indices of `sampler` into lists. `drop_last` leaves out a last, shorter one."""

    def __init__(self, sampler: Any, batch_size: int, drop_last: bool) -> None:
        _check_count(self, "batch_size", batch_size)
        _check_flag(self, "drop_last", drop_last, ValueError)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return _in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return _count_batches(len(self.sampler), self.batch_size, self.drop_last)
