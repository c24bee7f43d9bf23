"""What all collectives do around the transfer: check tensors, stage them, and put results back."""

from __future__ import annotations

import enum
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import tinytensor
from tinytensor._cext.layout import may_overlap, may_overlap_itself
from tinytensor._cext.tensor import describe
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor
from tinytensor.devices.communicator import Communicator, IsDone
from tinytensor.distributed import _work
from tinytensor.distributed._groups import NotAMember, ProcessGroup, resolve

_Function = TypeVar("_Function", bound=Callable[..., Any])
_has_warned = False


class ReduceOp(enum.Enum):
    """How a reduction combines elements. For bool, SUM and MAX mean "or", and the reverse "and"."""

    __module__ = "tinytensor.distributed"  # where pickles look for it

    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]

_FOR_BOOL = {"sum": "max", "bor": "max", "product": "min", "band": "min"}


def for_members(function: _Function) -> _Function:
    """On a rank outside the group, the call warns and does nothing."""

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except NotAMember as error:
            warnings.warn(f"{error}, so the call does nothing", stacklevel=2)
            return -1 if function.__name__.startswith("recv") else None

    return guarded  # type: ignore[return-value]


def reduction_name(name: str, op: ReduceOp, dtype: tinytensor.dtype) -> str:
    """What a communicator calls `op`, once it is known to suit `dtype`."""
    if not isinstance(op, ReduceOp):
        raise TypeError(f"{name}: op must be a ReduceOp, got {op!r}")
    if dtype.is_complex and op not in (ReduceOp.SUM, ReduceOp.AVG):
        raise ValueError(f"{name}: complex tensors take only SUM and AVG, got {op.name}")
    is_bitwise = op in (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR)
    is_float = dtype.is_floating_point or dtype.is_complex
    is_packed = is_float and dtype.itemsize == 1
    if is_packed or (is_float if is_bitwise else op is ReduceOp.AVG and not is_float):
        raise RuntimeError(f"{name}: cannot reduce {dtype} with {op.name}")
    word = "sum" if op is ReduceOp.AVG else op.name.lower()
    return _FOR_BOOL.get(word, word) if dtype is tinytensor.bool else word


def _warn_of_detour(name: str, device: tinytensor.device, reason: str) -> None:
    global _has_warned
    if not _has_warned:
        _has_warned = True
        message = f"{name}: {device.type} tensors go through the host, which is slower: {reason}"
        warnings.warn(message, stacklevel=2)


class Call:
    """One collective on `tensors`. Name what it `writes` first, then what it `reads`."""

    _is_collective = True

    def __init__(
        self,
        name: str,
        group: ProcessGroup | None,
        tensors: Sequence[Tensor],
        op: ReduceOp | None = None,
    ) -> None:
        self.name, self.group = name, resolve(name, group)
        self.rank, self.size = self.group.rank(), self.group.size()
        self.group._check_usable(name)
        self._check(tensors)
        self._backend = tensors[0]._backend
        self._averages = op is ReduceOp.AVG
        self.op = "" if op is None else reduction_name(name, op, tensors[0].dtype)
        self._terms = [tensors[0].dtype._name, *([op.name] if op else [])]
        self._staged: list[Tensor] = []  # kept alive until the transfer is done
        self._outputs: list[tuple[Tensor, Tensor, bool]] = []  # each, its stage, and if a copy
        self.results: list[Tensor] = []  # what its `Work` gives, if not those outputs
        self._through_host = False
        self.communicator: Communicator = self.group._host
        if self.size > 1 and not self._backend.host_memory:
            route = self._route(tensors[0].dtype)
            if isinstance(route, str):
                self._through_host = True
                _warn_of_detour(name, self._backend.device, route)
            else:
                self.communicator = route

    def _check(self, tensors: Sequence[Tensor]) -> None:
        if not tensors:
            raise ValueError(f"{self.name}: needs at least one tensor")
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise TypeError(f"{self.name}: expected a tensor, got {type(tensor).__name__}")
            if isinstance(tensor, Hollow) or tensor.is_meta:
                kind = getattr(tensor, "_kind", "meta")
                raise RuntimeError(f"{self.name}: does not take {kind} tensors")
            if tensor.dtype is not tensors[0].dtype or tensor._backend is not tensors[0]._backend:
                raise ValueError(
                    f"{self.name}: the tensors need one dtype and one device, got "
                    f"{describe(tensors[0])} and {describe(tensor)}"
                )

    def _route(self, dtype: tinytensor.dtype) -> Communicator | str:
        """The device's own communicator, or why the tensors must go through the host."""
        known = self.group._on_devices
        if self._backend not in known:

            def gather(value: Any) -> list[Any]:
                values = [None] * self.size
                tinytensor.distributed.all_gather_object(values, value, self.group)
                return values

            try:
                known[self._backend] = self._backend.connect(self.rank, self.size, gather)
            except NotImplementedError as error:
                known[self._backend] = str(error)
        route = known[self._backend]
        carried = tinytensor.uint8 if dtype is tinytensor.bool else dtype.to_real()
        if self.op and not isinstance(route, str) and not route.can_reduce(carried, self.op):
            return f"the device has no {self.op} of {dtype} across ranks"
        return route

    def _stage(self, tensor: Tensor, has_values: bool, must_copy: bool) -> tuple[Tensor, bool]:
        """Contiguous memory for the transfer, and whether it is other than the tensor's own."""
        widens = self._averages and tensor.dtype.itemsize == 2  # the sum may be out of range
        must_copy = must_copy or widens or self._through_host or not tensor.is_contiguous()
        staged = tensor.detach().as_subclass(Tensor)
        if must_copy:
            device = "cpu" if self._through_host else tensor.device
            dtype = tinytensor.float32 if widens else tensor.dtype
            fresh = tinytensor.empty(tensor.shape, dtype=dtype, device=device)
            staged = fresh.copy_(staged) if has_values else fresh
        self._staged.append(staged)
        return staged, must_copy

    @staticmethod
    def _flat(staged: Tensor) -> Tensor:
        if staged.dtype.is_complex:
            staged = tinytensor.view_as_real(staged)
        elif staged.dtype is tinytensor.bool:
            staged = staged.view(tinytensor.uint8)
        return staged if staged.ndim == 1 else staged.view(-1)

    def writes(self, tensor: Tensor, *, reads: bool = False) -> Tensor:
        """The flat memory whose contents will end up in `tensor`."""
        if tensor.untyped_storage()._read_only or may_overlap_itself(tensor):
            raise RuntimeError(f"{self.name}: cannot write to a read-only or expanded tensor")
        staged, is_copy = self._stage(tensor, reads, False)
        self._outputs.append((tensor, staged, is_copy))
        return self._flat(staged)

    def reads(self, tensor: Tensor, *, is_result: bool = False) -> Tensor:
        """The elements of `tensor` as flat memory, which the transfer does not write to."""
        if is_result:
            self.results = [tensor]
        is_written = any(may_overlap(tensor, staged) for _, staged, _ in self._outputs)
        return self._flat(self._stage(tensor, True, is_written)[0])

    def must_match(self, *tensors: Tensor, root: int | None = None) -> None:
        """All ranks must agree on the sizes of these and on the root, besides the dtype and op."""
        self._terms += [f"numel={tensor.numel()}" for tensor in tensors]
        if root is not None:
            self._terms.append(f"root={self.group._ranks[root]}")

    def _finish(self) -> list[Tensor]:
        has_worked = False
        for tensor, staged, is_copy in self._outputs:
            if is_copy or self._averages:
                has_worked = True
                with tinytensor.inference_mode():  # any tensor may be written there
                    if self._averages:
                        staged.div_(self.size)
                    if is_copy:
                        tensor.detach().copy_(staged)
            tensor._count_write()
        if has_worked:
            self._backend.synchronize()  # this may be another thread, with another stream
        return self.results or [tensor for tensor, _, _ in self._outputs]

    def _absentee(self) -> int | None:
        """A member that has ended before it came to this collective."""
        for rank, (_, started) in self.group._job.departures().items():
            if rank in self.group._ranks and started[self.group._key] < self._turn:
                return rank
        return None

    def _on_failure(self) -> None:
        self.group._trouble = (
            f"an earlier {self.name} failed, so this group's ranks are out of step"
        )
        self.group._job.give_up(_work.PATIENCE_AFTER_TIMEOUT)

    def _take_turn(self) -> IsDone:
        """MPI would give wrong values for calls that differ, so the ranks first compare them."""
        started = self.group._job.started
        started[self.group._key] += 1
        self._turn = started[self.group._key]
        return self.group._host.compare(f"{self.name}({', '.join(self._terms)})")

    def run(
        self, transfer: Callable[[Any], IsDone], async_op: bool, timeout: float | None = None
    ) -> Any:
        """Carry out `transfer(communicator)`, or with `async_op` start it and return its `Work`."""
        moving: IsDone | None = None

        def start() -> IsDone:
            nonlocal moving
            with _work.lock:
                moving = moving or transfer(self.communicator)
            return moving

        def is_done() -> bool:
            return is_agreed() and (moving or start())()

        with _work.lock:
            is_agreed = self._take_turn()
            if async_op or not self._is_collective:  # a later call must not overtake this one
                start()
        limit = timeout or self.group._timeout
        work = _work.Work(self.name, is_done, limit, self._absentee, self._on_failure, self._finish)
        if async_op:
            return work._continue_in_background()
        try:
            work.wait()
        except KeyboardInterrupt:
            start()
            work._continue_in_background()  # MPI still has the memory
            raise
        return None
