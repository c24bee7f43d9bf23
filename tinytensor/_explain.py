"""`explain`: runs a function, and reports what each of its operators really did."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from tinytensor._cext import elementwise, journal
from tinytensor._cext.dispatch import Fused, Operator
from tinytensor._hollow import Hollow
from tinytensor._intercept import Observer
from tinytensor._tensor import Tensor
from tinytensor.devices import get_backend
from tinytensor.devices.interface import Backend

_WORK = sorted({*Backend.__abstractmethods__, "routine"} - {"allocate"})
_DECLINED = " [the kernel declined]"


@dataclasses.dataclass
class Step:
    """One operator, or one node of a backward pass."""

    name: str
    call: str  # the name with the forms of the arguments and the result
    is_backward: bool = False
    is_fused: bool = False
    backend: str | None = None
    kernels: list[str] = dataclasses.field(default_factory=list)
    # Each merged loop: its sizes, outermost first, and the strides of each operand in bytes.
    # The strides are None where the planner had nothing to do.
    loops: list[tuple[Any, Any]] = dataclasses.field(default_factory=list)
    simd: str | None = None  # None if no loop was one of those built for each instruction set
    threads: int = 1
    steps: list[Step] = dataclasses.field(default_factory=list)  # the operators that it called

    def _lines(self, indent: str) -> Iterator[str]:
        yield indent + self.call
        if self.kernels:
            facts = [f"back end {self.backend}", "kernel " + " > ".join(self.kernels)]
            if self.backend == "cpu":
                facts += [f"SIMD {self.simd or 'generic'}", f"threads {self.threads}"]
            yield f"{indent}  | " + ", ".join(facts)
        for sizes, strides in self.loops:
            walk = "byte strides " + " ".join(map(str, strides)) if strides else "flat as it is"
            yield f"{indent}  | loop {' x '.join(map(str, sizes))}, {walk}"
        for step in self.steps:
            yield from step._lines(indent + "    ")


@dataclasses.dataclass
class Explanation:
    """What a function returned, and its steps in order. Print it."""

    result: Any
    steps: list[Step]

    def __repr__(self) -> str:
        return "\n".join(line for step in self.steps for line in step._lines("")) or "no operators"


def explain(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Call `fn(*args, **kwargs)` and report on each operator that it runs in this thread.

    The report gives the back end, the kernel, the merged loop, the SIMD build and the threads. If
    `fn` calls `backward`, each step of that follows in the order in which it ran.
    """
    if not callable(fn):
        raise TypeError(f"explain: expected a function to call, got {type(fn).__name__}")
    explainer, other_profiler = _Explainer(), sys.getprofile()
    if other_profiler is not None:
        raise RuntimeError("explain: cannot run inside another explain or a Python profiler")
    try:
        journal.listen(explainer.hear)
        sys.setprofile(explainer.see_call)
        explainer.start()
        result = fn(*args, **kwargs)
    finally:
        sys.setprofile(None)
        explainer.stop()
        journal.listen(None)
    return Explanation(result, explainer.open[0].steps)


def _brief(value: Any) -> str:
    if isinstance(value, Tensor):
        kind = f"{value._kind} " if isinstance(value, Hollow) else ""
        return f"{kind}{value.dtype._name}[{', '.join(map(str, value.shape))}]"
    if isinstance(value, (tuple, list)):
        items = [*map(_brief, value[:6]), *["..."] * (len(value) > 6)]
        return f"({', '.join(items)}{',' * (len(items) == 1)})"
    if isinstance(value, slice):
        ends = (value.start, value.stop, *[value.step] * (value.step is not None))
        return ":".join("" if end is None else _brief(end) for end in ends)
    text = "..." if value is Ellipsis else repr(value)
    return text if len(text) <= 30 and "\n" not in text else type(value).__name__


def _tensors(values: Any) -> Iterator[Tensor]:
    for value in values:
        items = value if isinstance(value, (tuple, list)) else (value,)
        yield from (item for item in items if isinstance(item, Tensor))


def _worked(step: Step) -> bool:
    return bool(step.kernels) or any(map(_worked, step.steps))


class _Explainer(Observer):
    """Learns of operators as a handler, of loops from the journal, and of kernels from Python."""

    def __init__(self) -> None:
        self.open = [Step("", "")]  # the steps under way, outermost first
        self.backward_steps = 0
        self.backends: set[Backend] = set()
        self.fused: set[Any] = set()
        self.methods: dict[Any, str] = {}
        self.learn(get_backend("cpu"))

    def learn(self, backend: Backend) -> None:
        """Note the code of the functions that do a back end's work, so as to know it in a call."""
        if backend not in self.backends:
            self.backends.add(backend)
            self.fused |= {getattr(kernel, "__code__", None) for kernel in backend.kernels.values()}
            for name in _WORK:
                method = getattr(backend, name)
                if method not in (elementwise.copy, elementwise.map):  # the journal tells of these
                    self.methods[getattr(method, "__code__", method)] = name

    @contextlib.contextmanager
    def inside(self, step: Step) -> Iterator[None]:
        self.open[-1].steps.append(step)
        self.open.append(step)
        try:
            yield
        finally:
            self.open.pop()

    def watch(
        self, operator: Operator, args: Any, kwargs: dict[str, Any], run: Callable[[], Any]
    ) -> Any:
        for tensor in _tensors((*args, *kwargs.values())):
            self.learn(tensor._backend)
        with contextlib.suppress(TypeError, RuntimeError):  # the operator will say what is wrong
            self.learn(get_backend(kwargs.get("device")))
        given = [*map(_brief, args), *(f"{key}={_brief(item)}" for key, item in kwargs.items())]
        step = Step(operator.name, f"{operator.name}({', '.join(given)})")
        step.is_fused = type(operator) is Fused
        with self.inside(step):
            result = run()
        step.call += f" -> {_brief(result)}"
        step.backend = next((str(t.device) for t in _tensors((result, *args))), None)
        if not operator.is_composite or (step.is_fused and step.kernels):
            step.steps = list(filter(_worked, step.steps))  # a primitive's own views are noise
        return result

    def watch_node(self, node: Any, run: Callable[[], Any]) -> None:
        self.backward_steps += 1
        call = f"backward step {self.backward_steps}: {node.name()}"
        with self.inside(step := Step(node.name(), call, is_backward=True)):
            run()
        step.steps = list(filter(_worked, step.steps))  # the views in a rule would bury its work

    def add_kernel(self, name: str, library: str = "") -> None:
        step = self.open[-1]
        if name and name not in step.kernels:
            step.kernels.append(name)
        if Path(library).parent.parent.name == "simd":
            step.simd = Path(library).parent.name

    def hear(self, event: str, *facts: Any) -> None:
        step = self.open[-1]
        if event == "kernel":
            self.add_kernel(*facts)
        elif event == "threads":
            step.threads = max(step.threads, facts[0])
            self.add_kernel("", facts[1])
        elif facts not in step.loops:
            step.loops.append(facts)

    def see_call(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "c_call":
            module = getattr(value, "__module__", None) or ""
            if module.startswith("tinytensor._cext.simd."):
                name = f"{module.rpartition('.')[2]}.{value.__name__}"
                self.add_kernel(name, sys.modules[module].__file__ or "")
            elif module.startswith("tinytensor._cext.") and value in self.methods:
                self.add_kernel(self.methods[value])
        elif event == "call" and frame.f_code in self.methods:
            method = self.methods[frame.f_code]
            which = frame.f_locals.get("name")  # of a map, a reduction or a routine
            self.add_kernel(f"{method} {which}" if isinstance(which, str) else method)
        elif event == "return" and frame.f_code in self.fused and self.open[-1].is_fused:
            step = self.open[-1]
            name = f"fused {step.name.lstrip('_')}"
            if value is NotImplemented:
                step.call = step.call.removesuffix(_DECLINED) + _DECLINED
            elif name not in step.kernels:
                step.kernels.insert(0, name)
