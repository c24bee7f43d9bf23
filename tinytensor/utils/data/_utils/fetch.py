"""Makes one batch from what the sampler gave, in the main process or in a worker."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.utils.data._utils import collate
from tinytensor.utils.data.dataset import IterableDataset, Subset, TensorDataset, _fetch


def _rows_at_once(dataset: Any, indices: Any) -> list[Tensor] | None:
    """What `default_collate` would make of a plain `TensorDataset`, by one lookup a tensor."""
    while type(dataset) is Subset and type(indices) is list:
        dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or type(indices) is not list:
        return None
    if set(map(type, indices)) != {int} or set(map(type, dataset.tensors)) != {Tensor}:
        return None
    # `stack` keeps a channels-last order in a way of its own.
    if not all(tensor.is_contiguous() for tensor in dataset.tensors):
        return None
    rows = tinytensor.tensor(indices, device="cpu")
    return [tensor[rows] for tensor in dataset.tensors]


class Fetcher:
    """With `batched`, an index is a list; a stream looks only at its length."""

    def __init__(
        self, dataset: Any, collate_fn: Callable[[Any], Any], batched: bool, drop_last: bool
    ) -> None:
        self.dataset, self.collate_fn = dataset, collate_fn
        self.batched, self.drop_last = batched, drop_last
        self.stream: Iterator[Any] | None = None

    def restart(self) -> None:
        if isinstance(self.dataset, IterableDataset):
            self.stream = iter(self.dataset)

    def fetch(self, index: Any) -> Any:
        """Raises StopIteration at the end of a stream."""
        if not self.batched:
            return self.collate_fn(
                self.dataset[index] if self.stream is None else next(self.stream)
            )
        if self.stream is not None:
            samples = list(itertools.islice(self.stream, len(index)))
            if len(samples) < len(index):
                self.stream = iter(())  # some iterators start again once they have ended
                if self.drop_last or not samples:
                    raise StopIteration
            return self.collate_fn(samples)
        stacks = collate.default_collate_fn_map.get(Tensor) is collate.collate_tensor_fn
        is_usual = stacks and self.collate_fn is collate.default_collate
        if is_usual and (batch := _rows_at_once(self.dataset, index)):
            return batch
        return self.collate_fn(_fetch(self.dataset, index))
