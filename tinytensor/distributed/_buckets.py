"""Many small tensors as a few flat ones, since each message has a cost of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tinytensor
from tinytensor._cext.layout import is_dense
from tinytensor._tensor import Tensor
from tinytensor.distributed._collectives import broadcast
from tinytensor.distributed._groups import ProcessGroup

_BROADCAST_BYTES = 2**20  # above this, joining tensors costs more than it saves


def in_runs(tensors: Iterable[Tensor], caps: Sequence[float]) -> list[list[Tensor]]:
    """Runs of one dtype and device, each closed once it has its cap of bytes. The last cap repeats.

    They are in the order of their last tensors.
    """
    runs: list[list[Tensor]] = []
    open_runs: dict[Any, tuple[list[Tensor], int]] = {}
    for tensor in tensors:
        kind = tensor.dtype, tensor._backend
        run, nbytes = open_runs.pop(kind, ([], 0))
        run.append(tensor)
        nbytes += tensor.nbytes
        if nbytes >= caps[min(len(runs), len(caps) - 1)]:
            runs.append(run)
        else:
            open_runs[kind] = run, nbytes
    return runs + [run for run, _ in open_runs.values()]


def broadcast_all(tensors: Iterable[Tensor], group: ProcessGroup, root: int) -> None:
    """Copy tensors from the group's rank `root`, unseen by graphs that have saved them."""
    if group.size() == 1:
        return
    small: list[Tensor] = []
    for tensor in tensors:
        if tensor.nbytes < _BROADCAST_BYTES:
            small.append(tensor.data)
        else:
            broadcast(tensor.data, group=group, group_src=root)
    for run in in_runs(small, [_BROADCAST_BYTES]):
        sizes = [tensor.numel() for tensor in run]
        if group.rank() == root:
            flat = tinytensor.cat([tensor.reshape(-1) for tensor in run])
            broadcast(flat, group=group, group_src=root)
            continue
        flat = run[0].new_empty(sum(sizes))
        broadcast(flat, group=group, group_src=root)
        for tensor, part in zip(run, flat.split(sizes), strict=True):
            tensor.copy_(part.view(tensor.shape))


class GradBucket:
    """The gradients of some parameters in one flat tensor, as a communication hook gets them."""

    def __init__(self, index: int, parameters: list[Tensor], is_last: bool) -> None:
        self._index, self._parameters, self._is_last = index, parameters, is_last
        sizes = [parameter.numel() for parameter in parameters]
        self._flat = self._buffer = parameters[0].data.new_zeros(sum(sizes))
        self._views = [
            part.as_strided(like.shape, like.stride()) if is_dense(like) else part.view(like.shape)
            for like, part in zip(parameters, self._flat.split(sizes), strict=True)
        ]
        self._views = [view.detach() for view in self._views]

    def index(self) -> int:
        """Its place in the order in which buckets are reduced."""
        return self._index

    def is_last(self) -> bool:
        """Whether no bucket follows in this pass."""
        return self._is_last

    def buffer(self) -> Tensor:
        """All of its gradients, as one 1-d tensor."""
        return self._buffer

    def set_buffer(self, buffer: Tensor) -> None:
        """Have `buffer()` return this tensor for the rest of the pass."""
        self._buffer = buffer

    def gradients(self) -> list[Tensor]:
        """A view of the bucket for each parameter."""
        return list(self._views)

    def parameters(self) -> list[Tensor]:
        """The parameters, in the order of `gradients()`."""
        return list(self._parameters)
