"""Shows a tracer what is not an operator: reading sizes, and reaching a tensor's memory.

Those are attributes of the compiled tensor, and too hot to test for a tracer. So they are replaced
for as long as any trace runs, by versions that act as before for a thread that is not tracing.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import operator
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tinytensor._cext.state import thread_state
from tinytensor._cext.tensor import TensorBase
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.jit._graph import ASSIGN_DATA, assign_data
from tinytensor.jit._symbols import Symbol
from tinytensor.jit._tracer import Tracer

_ABSENT = object()
_lock = threading.Lock()
_open: list[object] = []  # one entry for each running trace
_originals: dict[tuple[Any, str], Any] = {}


def current() -> Tracer | None:
    """The tracer that sees this thread's calls. There is none inside an operator that it runs."""
    stack = thread_state().handlers
    while stack is not None and not isinstance(stack[0], Tracer):
        stack = stack[1]
    return stack and stack[0]


def _watched(original: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    """`traced` also gets the tracer and what `original` gave, if the tensor is a traced one."""

    @functools.wraps(original)
    def method(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        result, tracer = original(tensor, *args, **kwargs), current()
        if tracer is None or not tracer.follows(tensor):
            return result
        return traced(tracer, tensor, result, *args, **kwargs)

    return method


def _rank(tracer: Tracer, tensor: Tensor, rank: int) -> int:
    return tracer.read("dim", tensor, rank).fixed()


def _per_dimension(name: str) -> Callable[..., Any]:
    def read(tracer: Tracer, tensor: Tensor, result: Any, dim: Any = None) -> Any:
        if dim is not None:
            return tracer.read(name, tensor, result, operator.index(dim))
        _rank(tracer, tensor, len(result))
        parts = [tracer.read(name, tensor, part, dim) for dim, part in enumerate(result)]
        return tuple.__new__(type(result), parts)

    return read


def _whole(name: str) -> Callable[..., Any]:
    return lambda tracer, tensor, result: tracer.read(name, tensor, result)


def _exposing(name: str) -> Callable[..., Any]:
    def warn(tracer: Tracer, tensor: Tensor, result: Any, *args: Any, **kwargs: Any) -> Any:
        tracer.warn_of_reading(name)
        return result

    return warn


def _aliased(tracer: Tracer, tensor: Tensor, twin: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    tracer.unseen(tracer.note, Tensor.detach, (), {"input": tensor}, twin)
    return twin


def _length(plain: Callable[[Any], int], item: Any, /) -> Any:
    """`len`, since that lets `__len__` give only a plain int."""
    tracer = current() if isinstance(item, Tensor) else None
    if tracer is None or not tracer.follows(item):
        return plain(item)
    return tracer.read("size", item, TensorBase.__len__(item), 0)


def _replacements() -> dict[tuple[Any, str], Any]:
    base: Any = TensorBase
    data, size = vars(Tensor)["data"], _per_dimension("size")
    plain_copy = vars(Tensor)["__deepcopy__"]

    def set_data(tensor: Tensor, value: Tensor) -> None:
        if tracer := current():
            tracer.unseen(tracer.run, ASSIGN_DATA, assign_data, (tensor, value), {})
        else:
            data.fset(tensor, value)

    def deep_copy(tensor: Tensor, memo: Any) -> Tensor:
        if (tracer := current()) and tracer.follows(tensor):
            return tensor.detach().clone().requires_grad_(tensor.requires_grad)
        return plain_copy(tensor, memo)

    def new_size(cls: type[Size], sizes: Any = ()) -> Size:
        return tuple.__new__(cls, [n if type(n) is Symbol else operator.index(n) for n in sizes])

    def same_size(first: Size, second: Any) -> Any:  # tuples compare items before lengths
        if isinstance(second, tuple) and len(first) != len(second):
            return False
        return tuple.__eq__(first, second)

    members: dict[str, Any] = {
        "shape": property(_watched(base.shape.__get__, size)),
        "size": _watched(base.size, size),
        "stride": _watched(base.stride, _per_dimension("stride")),
        "storage_offset": _watched(base.storage_offset, _whole("storage_offset")),
        "ndim": property(_watched(base.dim, _rank)),
        **dict.fromkeys(("dim", "ndimension"), _watched(base.dim, _rank)),
        **dict.fromkeys(("numel", "nelement"), _watched(base.numel, _whole("numel"))),
        "__len__": _watched(base.__len__, functools.partial(size, dim=0)),
        "_alias_as": _watched(base._alias_as, _aliased),
        "__deepcopy__": deep_copy,
        "data": property(data.fget, set_data),
    }
    for name in ("numpy", "__array__", "__dlpack__"):
        members[name] = _watched(getattr(Tensor, name), _exposing(name.strip("_")))
    return {
        **{(Tensor, name): member for name, member in members.items()},
        (Size, "__new__"): staticmethod(new_size),
        (Size, "__eq__"): same_size,
        (Size, "__ne__"): lambda first, second: not first == second,  # noqa: SIM201
        # Code may keep it. Like the built-in, a partial pickles and does not become a method.
        (builtins, "len"): functools.update_wrapper(functools.partial(_length, len), len),
    }


def _release(ticket: object) -> None:
    """It may be cut short at any point, and run again."""
    with _lock:
        _open[:] = [other for other in _open if other is not ticket]
        for (owner, name), member in [] if _open else list(_originals.items()):
            if member is not _ABSENT:
                setattr(owner, name, member)
            elif name in vars(owner):
                delattr(owner, name)
            del _originals[owner, name]


@contextlib.contextmanager
def watching() -> Iterator[None]:
    ticket = object()
    try:
        with _lock:
            _open.append(ticket)
            for (owner, name), member in ({} if _originals else _replacements()).items():
                _originals[owner, name] = vars(owner).get(name, _ABSENT)
                setattr(owner, name, member)
        yield
    finally:
        try:
            _release(ticket)
        except KeyboardInterrupt:
            _release(ticket)
            raise
