"""The handler that records each outermost operator call, and runs it."""

from __future__ import annotations

import collections
import os
import sys
import warnings
import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np

import tinytensor
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.state import thread_state
from tinytensor._cext.tensor import TensorBase
from tinytensor._hollow import Hollow
from tinytensor._intercept import Handler
from tinytensor._tensor import Tensor
from tinytensor.amp._casting import switches
from tinytensor.autograd import tape
from tinytensor.jit._graph import ARITHMETIC, Node, Value, among, substitute
from tinytensor.jit._symbols import Symbol, plain
from tinytensor.nn import Module
from tinytensor.nn.modules._backward_hooks import BackwardHookFunction
from tinytensor.utils.checkpoint import CheckpointFunction

_LIBRARY = os.path.dirname(tinytensor.__file__) + os.sep
_MACHINERY = tuple(_LIBRARY + name for name in ("jit", "onnx", "operators", "_", "autograd"))

# Operators that hand a tensor's values to Python, with what the program wrote to call them.
VALUE_READERS = {
    **{"item": "item, int or float", "is_nonzero": "bool", "__contains__": "in"},
    **{name: name for name in ("tolist", "equal", "allclose")},
}
_SIZE_READERS = {"numel", "is_same_size", "broadcast_shapes"}
_BORROWERS = {"from_numpy", "frombuffer", "from_file", "as_tensor", "asarray", "tensor"}


class TracerWarning(Warning):
    """The traced code did something that a replay will not repeat."""


TracerWarning.__module__ = "tinytensor.jit"


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _shape(tensor: Tensor) -> tuple[int, ...]:
    return tuple(TensorBase.size(tensor))


def _open_tracer(*operands: Any) -> Tracer | None:
    """A model may have kept a size from an earlier trace, and use it beside one from this."""
    return next((x.tracer for x in operands if type(x) is Symbol and x.tracer.is_open), None)


def borrows(operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether the call makes a tensor from data that the trace knows nothing of."""
    return operator.name in _BORROWERS and not among((args, kwargs), (Tensor, Symbol))


def state_of(module: Module | None) -> dict[str, Tensor]:
    return {} if module is None else dict((*module.named_parameters(), *module.named_buffers()))


class Tracer(Handler):
    """Knows each tensor by its identity, and so keeps them all alive until it is closed."""

    def __init__(self, module: Module | None) -> None:
        self.steps: list[Node] = []
        self.state: dict[Value, str] = {}
        self.constants: dict[Value, Tensor] = {}
        self.is_open, self.writes = True, False
        self._had_grad, self._had_autocast = thread_state().grad_enabled, set(switches.enabled)
        self._paths = {id(tensor): path for path, tensor in state_of(module).items()}
        self._scopes = {id(part): path for path, part in module.named_modules()} if module else {}
        self._known: dict[int, tuple[Tensor, Value]] = {}
        self._given: set[int] = set()  # the identities of parameters, buffers and constants
        self._by_storage: dict[int, list[Tensor]] = {}
        self._found: list[Value] = []  # the constants that are the program's own tensors
        self._inputs: list[Tensor] = []
        self._numbers: dict[tuple[Any, ...], Any] = {}  # each reading or guard is recorded once
        self._names = collections.Counter(["self", "torch", "F"])

    def close(self) -> None:
        self.is_open = False
        for table in (self._known, self._by_storage, self._inputs, self._numbers):
            table.clear()

    # Values.

    def new_value(self, name: str, tensor: Tensor | None = None) -> Value:
        name = stem = name.strip("_") or "value"
        while self._names[name]:
            name = f"{stem}_{self._names[stem]}"
            self._names[stem] += 1
        self._names[name] = 1
        if tensor is None:
            return Value(name)
        value = Value(name, tensor.dtype, _shape(tensor))
        self._known[id(tensor)] = (tensor, value)
        if not isinstance(tensor, Hollow):
            self._by_storage.setdefault(id(tensor.untyped_storage()), []).append(tensor)
        return value

    def add_input(self, name: str, example: Tensor) -> tuple[Tensor, Value]:
        """A twin, since the example may be given twice, or also be a constant of the program."""
        twin = example._alias_as(type(example)).requires_grad_(example.requires_grad)
        vars(twin).update(vars(example))
        self._inputs.append(twin)
        return twin, self.new_value(name, twin)

    def follows(self, tensor: Any) -> bool:
        """Whether the tensor is an input or a result, so that a replay may find other sizes."""
        return id(tensor) in self._known and id(tensor) not in self._given

    def value_of(self, item: Any, is_ours: bool = False) -> Any:
        """What stands in the graph for one argument. `is_ours` marks a copy that we have made."""
        if type(item) is Symbol:
            return item.value if item.tracer is self else item.example
        if isinstance(item, (np.number, np.bool_)):
            return item.item()
        if isinstance(item, np.ndarray) and item.dtype.kind in "biufc":
            return self.value_of(self.unseen(tinytensor.tensor, item, device="cpu"), True)
        if not isinstance(item, Tensor):
            return item
        if id(item) in self._known:
            return self._known[id(item)][1]
        if id(item) not in self._paths and (original := self._original_of(item)) is not None:
            return self._known[id(original)][1]
        path = self._paths.get(id(item))
        value = self.new_value(path or "constant", item)
        self._given.add(id(item))
        if path is None:
            self.constants[value] = item
            self._found += [] if is_ours or self._in_backward() else [value]
        else:
            self.state[value] = path
        return value

    def _is_older(self, tensor: Tensor) -> bool:
        """Whether the tensor's memory was there before the trace."""
        return id(tensor) in self._given or any(tensor is x for x in self._inputs)

    def _original_of(self, tensor: Tensor) -> Tensor | None:
        """The traced tensor of which this is an alias made without an operator, as by the tape."""
        memory = None if isinstance(tensor, Hollow) else id(tensor.untyped_storage())
        sharers = self._by_storage.get(memory, [])  # type: ignore[arg-type]
        if not sharers or (self._is_older(sharers[0]) and not self._in_backward()):
            return None  # the program may well have held it since before the trace
        for other in reversed(sharers):
            if other._geometry == tensor._geometry:
                return other
        self.warn("a tensor was made over a traced one's memory, and is taken as a constant")
        return None

    def unseen(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call it with only the handlers below this one active."""
        state = thread_state()
        handlers = own = state.handlers
        while own is not None and own[0] is not self:
            own = own[1]
        try:
            state.handlers = handlers if own is None else own[1]
            return function(*args, **kwargs)
        finally:
            state.handlers = handlers

    # Numbers.

    def _once(self, name: str, operands: tuple[Any, ...], example: Any) -> Any:
        operands = tuple(map(self.value_of, operands))
        key = (name, *operands, *map(type, operands))
        if key not in self._numbers:
            results = () if example is None else (self.new_value(name),)
            self.add(Node(name, operands, {}, results))
            self._numbers[key] = results and Symbol(self, results[0], example)
        return self._numbers[key]

    def forget_numbers(self) -> None:
        self._numbers.clear()

    def read(self, name: str, tensor: Tensor, example: int, *dim: int) -> Symbol:
        return self._once(name, (tensor, *dim), example)

    def calculate(self, name: str, *operands: Any) -> Any:
        example = ARITHMETIC[name](*map(plain, operands))
        tracer = _open_tracer(*operands)
        return example if tracer is None else tracer._once(name, operands, example)

    def guard(self, relation: str, first: Symbol, second: Any) -> None:
        if first is not second and (tracer := _open_tracer(first, second)):
            tracer._once(relation, (first, second), None)

    # Calls.

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operator.name in _SIZE_READERS:
            with self:
                return operator.__wrapped__(*args, **kwargs)
        if operator.name in VALUE_READERS:
            self.warn_of_reading(VALUE_READERS[operator.name])
        elif borrows(operator, args, kwargs):
            return self._borrow(operator(*args, **kwargs))
        return self.run(operator, operator, args, kwargs)

    def apply_function(self, function: Any, args: tuple[Any, ...]) -> Any:
        """A custom function is one step, so that a replay has its `backward` too."""
        if function is CheckpointFunction:  # these two take callables that belong to this one call
            return args[0](*args[2:])
        if function is BackwardHookFunction:
            return args[2:]
        return self.unseen(self.run, function, function.apply, args, {})

    def _borrow(self, made: Tensor) -> Tensor:
        """Data from outside is a constant, of which each replay gets a copy that it may write."""
        self.value_of(copy := made.detach().clone(), True)
        self.note(Tensor.clone, (), {"input": copy}, made)
        return made

    def run(self, target: Any, call: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors, (examples, options) = (
            among((args, kwargs), Tensor),
            substitute((args, kwargs), plain),
        )
        node = Node(target, *substitute((args, kwargs), self.value_of))
        versions = [tensor._version for tensor in tensors]
        result = call(*examples, **options)
        wrote = node.name.endswith("_") and not node.name.endswith("__")
        wrote = wrote or versions != [tensor._version for tensor in tensors]
        self.writes |= wrote
        if node.name == "__iter__":
            return iter(self._finish(node, tuple(result), []))
        return self._finish(node, result, [] if wrote else tensors)

    def note(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
        """Record a call that has been made some other way."""
        self._finish(Node(target, *substitute((args, kwargs), self.value_of)), result, [])

    def _finish(self, node: Node, result: Any, operands: list[Tensor]) -> Any:
        node.several = isinstance(result, (tuple, list))
        is_fact = result is not None and not node.several and not isinstance(result, Tensor)
        if is_fact or node.name in VALUE_READERS:
            return result

        def distinct(item: Any) -> Any:
            """`contiguous` and the like may return their input now, and a copy in a replay."""
            is_same = any(item is x for x in operands) and self.follows(item)
            return item.as_subclass(Tensor) if is_same and type(item) is Tensor else item

        result = substitute(result, distinct)
        node.results = tuple(
            self.new_value(node.name, item) if isinstance(item, Tensor) else None
            for item in ([] if result is None else among(result, object))
        )
        node.no_grad = self._had_grad and not thread_state().grad_enabled
        places = sorted(self._had_autocast | switches.enabled)
        node.autocast = {x: switches.dtypes[x] if x in switches.enabled else None for x in places}
        self.add(node)
        return result

    def add(self, node: Node) -> None:
        in_backward = False
        for frame in _callers():
            code = frame.f_code
            in_backward |= code.co_filename == tape.__file__
            if not node.source and not code.co_filename.startswith(_MACHINERY):
                node.source = f"{os.path.basename(code.co_filename)}:{frame.f_lineno}"
            if code.co_name == "forward" and id(frame.f_locals.get("self")) in self._scopes:
                node.scope = self._scopes[id(frame.f_locals["self"])]
                break
        self.steps.append(node)
        if in_backward and not isinstance(node.target, str):
            for tensor in self._inputs:  # gradient rules hold the sizes as plain numbers
                for dim, size in enumerate(_shape(tensor)):
                    self.read("size", tensor, size, dim).fixed()

    def _in_backward(self) -> bool:
        return any(frame.f_code.co_filename == tape.__file__ for frame in _callers())

    # Warnings.

    def warn(self, message: str) -> None:
        """Blame the nearest line outside the library."""
        depth = 0
        for frame in _callers():
            if not frame.f_code.co_filename.startswith(_LIBRARY):
                break
            depth += 1
        warnings.warn(f"trace: {message}", TracerWarning, stacklevel=depth + 1)

    def warn_of_false_constants(self) -> None:
        """A true constant outlives the call. Call this once nothing else of the trace is held."""
        for value in self._found:
            twin, alive = self.constants[value].detach(), weakref.ref(self.constants.pop(value))
            self.constants[value] = twin if (tensor := alive()) is None else tensor
            if tensor is None:
                self.warn(
                    f"a tensor of shape {value.shape} is taken as a constant, but did not outlast "
                    "the call; it is state that was replaced, or no operator of this thread made it"
                )

    def warn_of_reading(self, name: str) -> None:
        self.warn(
            f"a tensor's values reach Python ({name}); the trace keeps them as a constant, and "
            "the branch that they chose, so it may be wrong for other inputs"
        )
