"""Many small tensors as a few flat ones, since each message has a cost of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import tinytensor
from tinytensor._cext.layout import is_dense
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor
from tinytensor.distributed._collectives import broadcast
from tinytensor.distributed._groups import ProcessGroup

_SMALL_BYTES = 2**16  # above this, copying a tensor costs more than a message of its own
_ALIGNMENT = 16  # the widest dtype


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


def _unexpanded(tensor: Tensor) -> Tensor:
    """Its data with each element once, since an expanded tensor cannot be written to."""
    if isinstance(tensor, Hollow):
        raise RuntimeError(f"DistributedDataParallel: cannot share a {tensor._kind} tensor")
    strides = tensor.stride()
    if 0 not in strides:
        return tensor.data
    return tensor.data[tuple(slice(None if stride else 1) for stride in strides)]


class Mirror:
    """Copies tensors from one rank to the others, unseen by graphs that have saved them.

    Small ones of every dtype share a message, whose layout is kept for the next time.
    """

    def __init__(self, group: ProcessGroup) -> None:
        self._group = group
        self._forms: list[Any] = []
        self._messages: list[Tensor] = []  # one for each device
        self._slots: list[Tensor] = []  # a view of its message for each small tensor

    def _lay_out(self, tensors: Sequence[Tensor]) -> None:
        ends: Counter[Any] = Counter()
        starts = []
        for tensor in tensors:
            starts.append(ends[tensor.device])
            ends[tensor.device] += -(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT
        with tinytensor.inference_mode(False):
            flat = {
                d: tinytensor.zeros(n, dtype=tinytensor.uint8, device=d) for d, n in ends.items()
            }
            self._slots = [
                flat[tensor.device][start : start + tensor.nbytes]
                .view(tensor.dtype)
                .view(tensor.shape)
                for tensor, start in zip(tensors, starts, strict=True)
            ]
        self._messages = list(flat.values())

    def copy(self, tensors: Iterable[Tensor], root: int) -> None:
        """`root` is a rank within the group."""
        if self._group.size() == 1:
            return
        small = []
        for tensor in map(_unexpanded, tensors):
            if tensor.nbytes < _SMALL_BYTES:
                small.append(tensor)
            else:
                broadcast(tensor, group=self._group, group_src=root)
        forms = [(tensor.shape, tensor.dtype, tensor._backend) for tensor in small]
        if forms != self._forms:
            self._lay_out(small)
            self._forms = forms
        is_root, pairs = self._group.rank() == root, list(zip(small, self._slots, strict=True))
        for tensor, slot in pairs if is_root else ():
            slot.copy_(tensor)
        for message in self._messages:
            broadcast(message, group=self._group, group_src=root)
        for tensor, slot in () if is_root else pairs:
            tensor.copy_(slot)


def _shaped_like(flat: Tensor, like: Tensor) -> Tensor:
    return flat.as_strided(like.shape, like.stride()) if is_dense(like) else flat.view(like.shape)


class GradBucket:
    """The gradients of some parameters in one flat tensor, as a communication hook gets them."""

    def __init__(self, index: int, parameters: list[Tensor], is_last: bool) -> None:
        self._index, self._parameters, self._is_last = index, parameters, is_last
        sizes = [parameter.numel() for parameter in parameters]
        self._flat = self._buffer = parameters[0].data.new_zeros(sum(sizes))
        self._views = [
            _shaped_like(part, like).detach()
            for like, part in zip(parameters, self._flat.split(sizes), strict=True)
        ]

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
