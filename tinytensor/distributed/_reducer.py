"""Averages gradients over the ranks while backward is still computing others.

    backward   | layer 3 | layer 2 | layer 1 |
    transfers            | bucket 0 ...| bucket 1 | bucket 2 |   then the averages go to `.grad`

Every rank starts the buckets in one order, each once its gradients are ready. A *tolerant* pass
allows for parameters that get no gradient, or get several, at the cost of one more small message.
"""

from __future__ import annotations

import functools
import math
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor._cext.graphs import last_uses
from tinytensor._cext.tensor import edge_of
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor
from tinytensor.autograd._backward import after_backward
from tinytensor.distributed._buckets import GradBucket, in_runs
from tinytensor.distributed._call import ReduceOp
from tinytensor.distributed._collectives import all_reduce, all_reduce_coalesced, broadcast
from tinytensor.distributed._groups import ProcessGroup


def _is_large(tensor: Tensor) -> bool:
    """Whether copying it costs more than a message of its own."""
    return tensor.nbytes >= 2**18 and tensor.is_contiguous()


def _notify(method: weakref.WeakMethod[Any], index: int, value: Any) -> None:
    if (call := method()) is not None:
        call(index, value)


def _remove(handles: Sequence[Any]) -> None:
    for handle in handles:
        handle.remove()


class _Pass:
    """The state of one reduction."""

    def __init__(self, is_tolerant: bool) -> None:
        self.is_tolerant = is_tolerant
        self.arrivals: Counter[int] = Counter()  # by parameter, in the order of their first
        self.transfers: list[Any] = []  # a Work or a Future for each bucket that has started
        self.sent: dict[int, bool] = {}  # for those buckets' parameters: was there a gradient?
        self.late: set[int] = set()  # parameters that got more after their bucket had started
        self.in_place: set[int] = set()  # those whose own `.grad` was reduced


class Reducer:
    """`parameters` are by name. Those in `sparse` have sparse gradients, which travel alone."""

    def __init__(
        self,
        parameters: dict[str, Tensor],
        sparse: set[int],
        group: ProcessGroup,
        caps: Sequence[float],
        *,
        finds_unused: bool,
        is_static: bool,
        uses_views: bool,
    ) -> None:
        self.names, self.parameters = list(parameters), list(parameters.values())
        self.sparse = [n for n, parameter in enumerate(self.parameters) if id(parameter) in sparse]
        self.group, self.caps, self.divisor = group, caps, group.size()
        self.finds_unused, self.is_static, self.uses_views = finds_unused, is_static, uses_views
        self.hook: Callable[[GradBucket], Any] | None = None
        self.is_armed = False  # a forward pass has asked for a reduction
        self.current: _Pass | None = None
        # How many gradients each parameter must get before its bucket can start.
        self.expected: list[float] = [math.inf if is_static else 1] * len(parameters)
        self.has_learnt_order = False
        self.make_buckets(range(len(parameters))[::-1])

        edges: list[Any] = [edge_of(parameter) for parameter in self.parameters]
        self.nodes, handles = [edge.node for edge in edges], []
        before, after = weakref.WeakMethod(self.before_gradient), weakref.WeakMethod(self.arrive)
        for index, (node, parameter) in enumerate(zip(self.nodes, self.parameters, strict=True)):
            handles.append(node.register_prehook(functools.partial(_notify, before, index)))
            hook = functools.partial(_notify, after, index)
            handles.append(parameter.register_post_accumulate_grad_hook(hook))
        weakref.finalize(self, _remove, handles)

    def make_buckets(self, order: Sequence[int]) -> None:
        numbers = {id(self.parameters[n]): n for n in order if n not in self.sparse}
        runs = in_runs([self.parameters[n] for n in numbers.values()], self.caps)
        runs[-1:] = [sorted(run, key=_is_large) for run in runs[-1:]]
        self.buckets = [GradBucket(n, run, run is runs[-1]) for n, run in enumerate(runs)]
        self.members = [[numbers[id(parameter)] for parameter in run] for run in runs]

    # Forward.

    def check_finished(self) -> None:
        if self.current is not None:
            missing = [name for n, name in enumerate(self.names) if n not in self.current.arrivals]
            raise RuntimeError(
                "DistributedDataParallel: the last backward pass did not finish its reduction, as "
                f"these parameters got no gradient: {', '.join(missing)}. If the model does not "
                "always use all of them, pass find_unused_parameters=True"
            )

    def _rebuild_buckets(self) -> None:
        """Libraries call this and the next method. Here `learn_order` has done the job."""

    def prepare_for_backward(self, outputs: Sequence[Tensor]) -> None:
        self.is_armed = True
        if self.finds_unused and not self.is_static:
            edges: list[Any] = [edge_of(output) for output in outputs if output.requires_grad]
            reached = last_uses(edges).keys() | {edge.node for edge in edges}
            self.expected = [node in reached or not edges for node in self.nodes]
        for output in outputs:
            if output.grad_fn is not None:
                output.register_hook(self.enter)

    # Backward.

    def enter(self, grad: Tensor) -> None:
        """Backward has reached an output. A tolerant pass takes part even if it gets no further."""
        if self.finds_unused or self.is_static or not self.is_armed:
            self.take_part(is_tolerant=True)

    def take_part(self, is_tolerant: bool) -> _Pass | None:
        """The pass that this backward belongs to. `autograd.grad` belongs to none."""
        if (self.is_armed or is_tolerant or self.current) and after_backward(self.end_backward):
            self.current = self.current or _Pass(is_tolerant or self.finds_unused or self.is_static)
            return self.current
        return None

    def before_gradient(self, index: int, grads: Sequence[Tensor | None]) -> None:
        if grads[0] is None:
            self.arrive(index, None)
        elif self.current is not None and index in self.current.sent:
            if not self.current.is_tolerant:
                raise RuntimeError(
                    f"DistributedDataParallel: {self.names[index]} got a second gradient after its "
                    "first was sent, as a weight shared by reentrant checkpoints does; pass "
                    "static_graph=True, or checkpoint with use_reentrant=False"
                )
            if index not in self.current.late:
                self.current.late.add(index)
                self.parameters[index].grad = None  # so that it collects the late part alone

    def arrive(self, index: int, parameter: Tensor | None) -> None:
        current = self.take_part(is_tolerant=False)
        if current is None:
            return
        current.arrivals[index] += 1
        # The last bucket has nothing to overlap with, so it waits for the end.
        while len(current.transfers) < len(self.buckets) - 1:
            members = self.members[len(current.transfers)]
            if any(current.arrivals[n] < self.expected[n] for n in reversed(members)):
                break
            self.start_bucket(current)

    def start_bucket(self, current: _Pass, contributes: bool = True) -> None:
        """Backward is over when the last one starts, so its large gradients need not be packed."""
        bucket, apart = self.buckets[len(current.transfers)], []
        is_plain_last = bucket._is_last and self.hook is None
        scale = 1 / self.divisor if self.hook is None else 1  # first, as a sum might overflow
        for index, view in zip(self.members[bucket._index], bucket._views, strict=True):
            grad = self.parameters[index].grad if contributes else None
            current.sent[index] = grad is not None
            if isinstance(grad, Hollow):
                raise RuntimeError(
                    f"DistributedDataParallel: {self.names[index]} has a sparse gradient, which "
                    "only an Embedding or EmbeddingBag with sparse=True may have"
                )
            if is_plain_last and _is_large(self.parameters[index]):
                if grad is not None and not self.uses_views:
                    view = grad.detach()
                    current.in_place.add(index)
                apart.append(view)
            if grad is None:
                view.zero_()
            else:
                tinytensor.mul(grad.detach(), scale, out=view)
        bucket._buffer, transfer = bucket._flat, None
        if self.hook is not None:
            transfer = self.hook(bucket)
        elif is_plain_last:
            packed = bucket._flat[: len(bucket._flat) - sum(view.numel() for view in apart)]
            all_reduce_coalesced([packed, *apart], group=self.group)
        else:
            transfer = all_reduce(bucket._flat, group=self.group, async_op=True)
        current.transfers.append(transfer)

    def end_backward(self) -> None:
        """An intolerant pass that lacks gradients stays open, since another backward may follow."""
        current = self.current
        if current is not None and (
            current.is_tolerant or len(current.arrivals) == len(self.names)
        ):
            self.current, self.is_armed = None, False
            self.finish(current, contributes=True)

    def stand_in(self) -> None:
        """Take part in the others' reduction with zeros, for a rank that has run out of data."""
        self.finish(_Pass(self.finds_unused or self.is_static), contributes=False)

    @tinytensor.no_grad()
    def finish(self, current: _Pass, contributes: bool) -> None:
        while len(current.transfers) < len(self.buckets):
            self.start_bucket(current, contributes)
        used, late = self.agree(current, contributes)
        for bucket, members, transfer in zip(
            self.buckets, self.members, current.transfers, strict=True
        ):
            self.collect(bucket, transfer)
            for index, view in zip(members, bucket._views, strict=True):
                if late[index]:
                    view.add_(self.average_alone(index, index in current.late))
                if contributes and (used[index] or late[index]) and index not in current.in_place:
                    self.deliver(self.parameters[index], view)
        for index in self.sparse:
            if used[index]:
                average = self.average_alone(index, contributes)
                if contributes:
                    self.parameters[index].grad = average
        if self.is_static:
            self.expected = [current.arrivals[n] for n in range(len(self.names))]
        if not self.has_learnt_order:
            self.learn_order(current)

    def agree(self, current: _Pass, contributes: bool) -> list[list[bool]]:
        """For each parameter, whether any rank has a gradient, and whether any got one late."""
        numbers = range(len(self.names))
        if not current.is_tolerant:
            return [[True for _ in numbers], [False for _ in numbers]]
        for index in self.sparse:
            current.sent[index] = contributes and self.parameters[index].grad is not None
        rows = [[current.sent[n] for n in numbers], [n in current.late for n in numbers]]
        flags = tinytensor.tensor(rows, device="cpu")
        all_reduce(flags, ReduceOp.MAX, self.group)
        return flags.tolist()

    def collect(self, bucket: GradBucket, transfer: Any) -> None:
        if self.hook is None:
            if transfer is not None:
                transfer.wait()
            return
        result = transfer.wait() if hasattr(transfer, "then") else None
        result = result[0] if isinstance(result, list) and len(result) == 1 else result
        if not isinstance(result, Tensor) or result.shape != bucket._flat.shape:
            raise RuntimeError(
                "DistributedDataParallel: a communication hook must return a Future of a tensor "
                "with the shape of bucket.buffer()"
            )
        if result is not bucket._flat:
            bucket._flat.copy_(result)

    def average_alone(self, index: int, contributes: bool) -> Tensor:
        parameter = self.parameters[index].detach()
        grad = self.parameters[index].grad if contributes else None
        if grad is None and index in self.sparse:
            rows = parameter.new_empty((1, 0), dtype=tinytensor.int64)
            grad = tinytensor.sparse_coo_tensor(rows, parameter[:0], parameter.shape)
        share = tinytensor.zeros_like(parameter) if grad is None else grad / self.divisor
        all_reduce(share, group=self.group)
        return share

    def deliver(self, parameter: Tensor, average: Tensor) -> None:
        if self.uses_views:
            parameter.grad = average
        elif parameter.grad is None:
            parameter.grad = average.clone()
        else:
            parameter.grad.copy_(average)

    def learn_order(self, current: _Pass) -> None:
        """From now on, fill buckets in the order in which the first rank's gradients came."""
        self.has_learnt_order = True
        if len(self.buckets) > 1:
            order = dict.fromkeys([*current.arrivals, *range(len(self.names))[::-1]])
            shared = tinytensor.tensor(list(order), device="cpu")
            broadcast(shared, group=self.group, group_src=0)
            self.make_buckets(shared.tolist())
