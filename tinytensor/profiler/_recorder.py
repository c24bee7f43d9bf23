"""Turns operator calls, steps of backward and marked blocks into nested events."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import threading
from collections.abc import Callable, Collection
from time import perf_counter_ns
from typing import Any

import tinytensor
from tinytensor._cext.allocator import bytes_in_use
from tinytensor._cext.dispatch import Operator
from tinytensor._intercept import Observer
from tinytensor._tensor import Tensor
from tinytensor.devices import opened
from tinytensor.nn.modules import module as modules
from tinytensor.profiler._events import FunctionEvent, Interval
from tinytensor.utils.flop_counter import _COSTS

_LIBRARY = os.path.dirname(tinytensor.__file__) + os.sep


class _Running(threading.local):
    recorder: Recorder | None = None


running = _Running()


def _shape(value: Any) -> list[Any]:
    if isinstance(value, Tensor):
        # While tracing, a size is a symbol, and reading it as a number would fix it in the trace.
        return [] if value.is_nested else [getattr(n, "example", n) for n in value.shape]
    is_tensors = isinstance(value, (tuple, list)) and any(isinstance(v, Tensor) for v in value)
    return [_shape(item) for item in value] if is_tensors else []


def _callers() -> list[str]:
    """The lines of the program that are running, innermost first."""
    frame: Any = sys._getframe()
    lines = []
    while frame is not None:
        if not frame.f_code.co_filename.startswith(_LIBRARY):
            lines.append(f"{frame.f_code.co_filename}({frame.f_lineno}): {frame.f_code.co_name}")
        frame = frame.f_back
    return lines


def _on_gpu(*values: Any) -> bool:
    return any(isinstance(value, Tensor) and value.is_cuda for value in values)


@dataclasses.dataclass
class _Open:
    """An event under way, and the readings from when it began."""

    event: FunctionEvent
    memory: tuple[int, int]
    start: int


class Recorder(Observer):
    """`options` has any of "device", "memory", "flops", "shapes", "stack" and "modules"."""

    def __init__(self, options: Collection[str]) -> None:
        self.options = options
        self.events: list[FunctionEvent] = []
        self.open: list[_Open] = []
        self.hooks: list[Any] = []
        self.origin, self.thread = perf_counter_ns(), threading.get_native_id()

    def start(self) -> None:
        super().start()
        running.recorder = self
        if "modules" in self.options:
            self.hooks = [
                modules.register_module_forward_pre_hook(self.enter_module),
                modules.register_module_forward_hook(self.leave_module, always_call=True),
            ]

    def stop(self) -> None:
        super().stop()
        running.recorder = None
        for hook in self.hooks:
            hook.remove()
        if self.open:
            self.end(self.open[0].event)

    def memory(self) -> tuple[int, int]:
        if "memory" not in self.options:
            return 0, 0
        gpus = opened("cuda") if "device" in self.options else ()
        return bytes_in_use(), sum(tinytensor.cuda.memory_allocated(gpu.device) for gpu in gpus)

    def begin(self, name: str, category: str, args: Any = ()) -> FunctionEvent:
        event = FunctionEvent(name, 1, id=len(self.events), thread=self.thread, _category=category)
        event.is_user_annotation = category == "user_annotation"
        event.input_shapes = list(map(_shape, args)) if "shapes" in self.options else []
        if "stack" in self.options:
            event.stack = _callers()
        if self.open:
            event.cpu_parent = self.open[-1].event
            event.cpu_parent.cpu_children.append(event)
        self.events.append(event)
        self.open.append(_Open(event, self.memory(), perf_counter_ns()))
        return event

    def end(self, event: FunctionEvent, on_gpu: bool = False) -> None:
        """Close `event`, and any block inside it that is still open."""
        if on_gpu:
            for gpu in opened("cuda"):
                gpu.synchronize()
        now, memory = perf_counter_ns(), self.memory()
        while any(entry.event is event for entry in self.open):
            self.measure(self.open.pop(), now, memory, on_gpu)

    def measure(self, entry: _Open, now: int, memory: tuple[int, int], on_gpu: bool) -> None:
        event = entry.event
        event.time_range = Interval((entry.start - self.origin) / 1e3, (now - self.origin) / 1e3)
        event.cpu_time_total = event.self_cpu_time_total = event.time_range.elapsed_us()
        event.cpu_memory_usage = event.self_cpu_memory_usage = memory[0] - entry.memory[0]
        event.device_memory_usage = event.self_device_memory_usage = memory[1] - entry.memory[1]
        for child in event.cpu_children:
            event.self_cpu_time_total -= child.cpu_time_total
            event.self_cpu_memory_usage -= child.cpu_memory_usage
            event.self_device_memory_usage -= child.device_memory_usage
            event.device_time_total += child.device_time_total
        event.self_device_time_total = event.self_cpu_time_total * on_gpu
        event.device_time_total += event.self_device_time_total

    def watch(
        self, operator: Operator, args: Any, kwargs: dict[str, Any], run: Callable[[], Any]
    ) -> Any:
        name = operator.name
        if self.open and self.open[-1].event.key == f"aten::{name}":
            return run()  # one spelling of an operator calls another, and counts once
        event, result = self.begin(f"aten::{name}", "cpu_op", args), None
        try:
            result = run()
        finally:
            self.end(event, "device" in self.options and _on_gpu(result, *args))
        if "flops" in self.options and name in _COSTS and not _counts_flops(event):
            event.flops = 2 * _COSTS[name](result, *args)
        return result

    def watch_node(self, node: Any, run: Callable[[], Any]) -> None:
        event = self.begin(node.name(), "backward")
        try:
            run()
        finally:
            self.end(event)

    def enter_module(self, module: Any, args: Any) -> None:
        if running.recorder is self:  # the hook is called in every thread
            self.begin(f"nn.Module: {type(module).__name__}", "module", args)

    def leave_module(self, module: Any, args: Any, output: Any) -> None:
        inside = [entry.event for entry in self.open if entry.event._category == "module"]
        if running.recorder is self and inside:
            self.end(inside[-1])


def _counts_flops(event: FunctionEvent) -> bool:
    """Whether the operators inside have been counted, as when a fused one ran as a composite."""
    return any(child.flops or _counts_flops(child) for child in event.cpu_children)


class record_function(contextlib.ContextDecorator):
    """Gives a block or a function a row of its own. `args` is a note for the Chrome trace."""

    __module__ = "tinytensor.profiler"

    def __init__(self, name: str, args: str | None = None) -> None:
        if not isinstance(name, str):
            raise TypeError(f"record_function: 'name' must be a string, got {type(name).__name__}")
        self.name, self.args = name, args
        self._entries: list[tuple[Recorder, FunctionEvent] | None] = []

    def _recreate_cm(self) -> record_function:
        return record_function(self.name, self.args)  # a function may run in several threads

    def __enter__(self) -> record_function:
        recorder = running.recorder
        if recorder is None:
            self._entries.append(None)
        else:
            event = recorder.begin(self.name, "user_annotation")
            event._note = None if self.args is None else str(self.args)
            self._entries.append((recorder, event))
        return self

    def __exit__(self, *exception: object) -> None:
        if (entry := self._entries.pop()) is not None:
            entry[0].end(entry[1])
