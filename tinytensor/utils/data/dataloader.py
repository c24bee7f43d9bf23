"""The loader: a sampler picks indices, the data set gives samples, and `collate_fn` joins them."""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from tinytensor.operators._allocation import can_pin
from tinytensor.utils.data._utils.collate import default_collate, default_convert
from tinytensor.utils.data._utils.fetch import Fetcher
from tinytensor.utils.data._utils.pin_memory import pin_memory
from tinytensor.utils.data._utils.worker import get_worker_info
from tinytensor.utils.data.dataset import IterableDataset
from tinytensor.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    _count_batches,
    _draw_seed,
)

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

_Sample = TypeVar("_Sample", covariant=True)

# The samplers are built from these, so a later change would have no effect.
_FIXED = ("dataset", "batch_size", "drop_last", "sampler", "batch_sampler", "persistent_workers")


_collate_fn_t = Callable[[Any], Any]
_worker_init_fn_t = Callable[[int], None]


class _DatasetKind:
    Map, Iterable = 0, 1


class _InfiniteConstantSampler(Sampler[None]):
    """The sampler of a stream, which takes no indices and says by itself when it ends."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


def _refuse(reason: str, **given: object) -> None:
    for name, value in given.items():
        if value:
            raise ValueError(f"DataLoader: {name!r} cannot be used {reason}")


def _as_context(context: Any) -> Any:
    if context is None:
        return None
    import multiprocessing  # slow to import, and a loader without workers never asks

    if isinstance(context, str):
        return multiprocessing.get_context(context)
    if not isinstance(context, multiprocessing.context.BaseContext):
        raise TypeError(f"DataLoader: expected a start method or a context, got {context!r}")
    return context


class DataLoader(Generic[_Sample]):
    """Iterates over `dataset` in batches, or sample by sample if `batch_size` is None.

    The order is that of `sampler`, or else random if `shuffle` is set. A `batch_sampler` gives each
    batch's indices itself. With a GPU, `pin_memory` pins the tensors of each batch.

    `num_workers` processes each prepare up to `prefetch_factor` batches ahead, and last for one
    epoch unless they are `persistent_workers`. Each has a copy of the data set, and seeds `random`,
    NumPy and tinytensor differently. Without `in_order`, whichever batch is ready comes first.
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
        counts = {
            "num_workers": num_workers,
            "timeout": timeout,
            "prefetch_factor": prefetch_factor,
        }
        _refuse("below 0", **{name: (count or 0) < 0 for name, count in counts.items()})
        if num_workers == 0:
            _refuse(
                "without workers",
                timeout=timeout,
                prefetch_factor=prefetch_factor is not None,
                persistent_workers=persistent_workers,
                multiprocessing_context=multiprocessing_context,
            )
        elif prefetch_factor is None:
            prefetch_factor = 2
        own_order, own_batches = sampler is not None, batch_sampler is not None
        if isinstance(dataset, IterableDataset):
            _refuse("on a stream", shuffle=shuffle, sampler=own_order, batch_sampler=own_batches)
            sampler = _InfiniteConstantSampler()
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
        self._dataset_kind = int(isinstance(dataset, IterableDataset))
        self._iterator: Any = None  # the one whose workers persist
        self.__initialized = True  # subclasses clear this to change a sampler

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and vars(self).get("_DataLoader__initialized"):
            raise ValueError(f"DataLoader: {name!r} cannot be changed; make a new loader")
        if name == "multiprocessing_context":
            value = _as_context(value)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_iterator": None}

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    def _get_iterator(self) -> _BaseDataLoaderIter:
        if self.num_workers == 0:
            return _SingleProcessDataLoaderIter(self)
        return _MultiProcessingDataLoaderIter(self)

    def __iter__(self) -> _BaseDataLoaderIter:
        if not (self.persistent_workers and self.num_workers):
            return self._get_iterator()
        if self._iterator is None:
            self._iterator = self._get_iterator()
        else:
            self._iterator._reset(self)
        return self._iterator

    def __len__(self) -> int:
        if self._dataset_kind == _DatasetKind.Map:
            return len(self._index_sampler)
        return _count_batches(len(self.dataset), self.batch_size or 1, self.drop_last)


class _BaseDataLoaderIter:
    """One pass over a loader. Unlike a generator, it can go on after a sample has raised.

    It does not refer to the loader, so dropping a loader ends its persistent workers at once.
    """

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._dataset, self._index_sampler = loader.dataset, loader._index_sampler
        self._sampler_iter = iter(self._index_sampler)
        self._pin_memory = loader.pin_memory and can_pin()
        self._base_seed = _draw_seed(loader.generator)  # even with no workers, as PyTorch does
        self._fetcher = Fetcher(
            loader.dataset, loader.collate_fn, loader._auto_collation, loader.drop_last
        )

    def __iter__(self) -> _BaseDataLoaderIter:
        return self

    def __next__(self) -> Any:
        batch = self._next_data()
        return pin_memory(batch) if self._pin_memory else batch

    def _next_data(self) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        if not isinstance(self._dataset, IterableDataset):
            return len(self._index_sampler)
        stream: Any = self._dataset  # which need not have a length
        size = getattr(self._index_sampler, "batch_size", 1)
        return _count_batches(len(stream), size, self._fetcher.drop_last)


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._fetcher.restart()

    def _next_data(self) -> Any:
        return self._fetcher.fetch(next(self._sampler_iter))


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    _pool: Any = None

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._reset(loader)

    def _reset(self, loader: DataLoader[Any]) -> None:
        """Begin an epoch."""
        if self._pool is None or not self._pool.workers:
            pools = importlib.import_module("tinytensor.utils.data._utils.pool")
            self._pool = pools.Pool(loader, self._fetcher, self._base_seed)
        self._pool.begin(iter(self._index_sampler))

    @property
    def _workers(self) -> list[Any]:
        return [worker.process for worker in self._pool.workers]

    def _next_data(self) -> Any:
        return self._pool.take()

    def _shutdown_workers(self) -> None:
        if self._pool is not None:
            self._pool.close()

    __del__ = _shutdown_workers
