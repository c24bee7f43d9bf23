"""The loader: a sampler picks indices, the data set gives samples, and `collate_fn` joins them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from tinytensor.utils.data._collate import default_collate, default_convert
from tinytensor.utils.data.dataset import IterableDataset, _fetch
from tinytensor.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    _count_batches,
    _draw_seed,
    _in_batches,
)

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

_Sample = TypeVar("_Sample", covariant=True)

# The samplers are built from these, so a later change would have no effect.
_FIXED = ("dataset", "batch_size", "drop_last", "sampler", "batch_sampler", "persistent_workers")


def get_worker_info() -> None:
    """None, which says that this is the main process: data is loaded nowhere else."""


def _refuse(reason: str, **given: object) -> None:
    for name, value in given.items():
        if value:
            raise ValueError(f"DataLoader: {name!r} cannot be used {reason}")


def _check_workers(num_workers: int) -> None:
    if num_workers < 0:
        raise ValueError(f"DataLoader: num_workers cannot be negative, got {num_workers}")
    if num_workers > 0:
        raise NotImplementedError("DataLoader: has no worker processes; pass num_workers=0")


class DataLoader(Generic[_Sample]):
    """Iterates over `dataset` in batches, or sample by sample if `batch_size` is None.

    The order is that of `sampler`, or else random if `shuffle` is set. A `batch_sampler` gives each
    batch's indices itself. As in PyTorch without a GPU, `pin_memory` changes nothing.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _check_workers(num_workers)
        _refuse(
            "without workers",
            timeout=timeout,
            prefetch_factor=prefetch_factor is not None,
            persistent_workers=persistent_workers,
            multiprocessing_context=multiprocessing_context,
        )
        own_order, own_batches = sampler is not None, batch_sampler is not None
        if isinstance(dataset, IterableDataset):
            _refuse("on a stream", shuffle=shuffle, sampler=own_order, batch_sampler=own_batches)
        elif own_order:
            _refuse("with a sampler", shuffle=shuffle)
        elif shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        else:
            sampler = SequentialSampler(dataset)

        if own_batches:
            _refuse("with a batch_sampler", batch_size=batch_size != 1, drop_last=drop_last)
            _refuse("with a batch_sampler", shuffle=shuffle, sampler=own_order)
            batch_size = None
        elif batch_size is None:
            _refuse("without batches", drop_last=drop_last)
        else:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)

        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self.sampler: Any = sampler
        self.batch_sampler: Any = batch_sampler
        usual = default_convert if batch_sampler is None else default_collate
        self.collate_fn = usual if collate_fn is None else collate_fn
        self.generator, self.in_order = generator, in_order
        self.pin_memory, self.pin_memory_device = pin_memory, pin_memory_device
        self.num_workers, self.worker_init_fn, self.timeout = num_workers, worker_init_fn, timeout
        self.prefetch_factor, self.persistent_workers = prefetch_factor, persistent_workers
        self.multiprocessing_context = multiprocessing_context
        self._built = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and "_built" in vars(self):
            raise ValueError(f"DataLoader: {name!r} cannot be changed; make a new loader")
        super().__setattr__(name, value)

    def __iter__(self) -> _Epoch:
        _check_workers(self.num_workers)
        dataset, size = self.dataset, self.batch_size
        # PyTorch draws a seed for its workers here, and later draws match only if we do too.
        if isinstance(dataset, IterableDataset):
            _draw_seed(self.generator)
            stream = iter(dataset)
            return _Epoch(self, _in_batches(stream, size, self.drop_last) if size else stream)
        if self.batch_sampler is None:
            samples = map(dataset.__getitem__, self.sampler)
        else:
            samples = map(lambda indices: _fetch(dataset, indices), self.batch_sampler)
        _draw_seed(self.generator)
        return _Epoch(self, samples)

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self.sampler if self.batch_sampler is None else self.batch_sampler)
        stream: Any = self.dataset  # which need not have a length
        return _count_batches(len(stream), self.batch_size or 1, self.drop_last)


class _Epoch:
    """One pass over a loader. Unlike a generator, it can go on after a sample has raised."""

    def __init__(self, loader: DataLoader[Any], samples: Iterator[Any]) -> None:
        self._loader, self._samples = loader, samples

    def __iter__(self) -> _Epoch:
        return self

    def __next__(self) -> Any:
        return self._loader.collate_fn(next(self._samples))

    def __len__(self) -> int:
        return len(self._loader)
