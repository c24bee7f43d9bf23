"""Gives each of several processes its own share of a data set."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import tinytensor
from tinytensor.utils.data.sampler import Sampler, _count_batches

__all__ = ["DistributedSampler"]


def _process_group() -> Any:
    group: Any = getattr(tinytensor, "distributed", None)
    if group is None or not (group.is_available() and group.is_initialized()):
        raise ValueError("DistributedSampler: with no process group, pass num_replicas and rank")
    return group


class DistributedSampler(Sampler[int]):
    """Every `num_replicas`-th index of one order, which all ranks derive from `seed` and the epoch.

    The shares are made equal by repeating the first indices, or with `drop_last` by cutting.
    """

    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if num_replicas is None:
            num_replicas = _process_group().get_world_size()
        if rank is None:
            rank = _process_group().get_rank()
        if not 0 <= rank < num_replicas:
            raise ValueError(f"DistributedSampler: rank {rank} is not one of {num_replicas}")
        self.dataset, self.num_replicas, self.rank = dataset, num_replicas, rank
        self.shuffle, self.seed, self.drop_last, self.epoch = shuffle, seed, drop_last, 0
        self.num_samples = _count_batches(len(dataset), num_replicas, drop_last)
        self.total_size = self.num_samples * num_replicas

    def __iter__(self) -> Iterator[int]:
        order: Any = range(len(self.dataset))
        if self.shuffle:
            generator = tinytensor.Generator().manual_seed(self.seed + self.epoch)
            order = tinytensor.randperm(len(order), generator=generator, device="cpu").tolist()
        endless = itertools.cycle(order)
        return itertools.islice(endless, self.rank, self.total_size, self.num_replicas)

    def __len__(self) -> int:
        return self.num_samples

    def set_epoch(self, epoch: int) -> None:
        """Call this before each epoch, or they all have the same order."""
        self.epoch = epoch
