"""What the profiler has recorded: single events, their sums by name, and their files."""

from __future__ import annotations

import dataclasses
import enum
import gzip
import json
import os
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from tinytensor.profiler._table import format_table, format_time
from tinytensor.serialization._replacing import replacing


class DeviceType(enum.Enum):
    """Where an event was timed. Here that is always the cpu."""

    CPU = 0
    CUDA = 1


class Interval(NamedTuple):
    """Microseconds from the start of the recording."""

    start: float
    end: float

    def elapsed_us(self) -> float:
        """The length."""
        return self.end - self.start


@dataclasses.dataclass(eq=False, repr=False)
class FunctionEventAvg:
    """The sums over `count` events. Times are microseconds, and memory is the net bytes taken.

    A figure that starts with `self_` leaves out the events inside.
    """

    key: str
    count: int = 0
    cpu_time_total: float = 0.0
    self_cpu_time_total: float = 0.0
    device_time_total: float = 0.0
    self_device_time_total: float = 0.0
    cpu_memory_usage: int = 0
    self_cpu_memory_usage: int = 0
    device_memory_usage: int = 0
    self_device_memory_usage: int = 0
    flops: int = 0
    input_shapes: Any = ""
    stack: list[str] = dataclasses.field(default_factory=list)
    is_user_annotation: bool = False
    cpu_parent: FunctionEvent | None = None
    device_type: DeviceType = DeviceType.CPU

    cpu_time = property(lambda self: self.cpu_time_total / (self.count or 1))
    device_time = cuda_time = property(lambda self: self.device_time_total / (self.count or 1))
    cpu_time_str = property(lambda self: format_time(self.cpu_time))
    cpu_time_total_str = property(lambda self: format_time(self.cpu_time_total))
    self_cpu_time_total_str = property(lambda self: format_time(self.self_cpu_time_total))

    def add(self, other: FunctionEventAvg) -> FunctionEventAvg:
        """Count `other` in too."""
        for name in _SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self

    def __repr__(self) -> str:
        return f"<{self.key}: {self.count} calls, {self.cpu_time_total_str}>"


_SUMS = [f.name for f in dataclasses.fields(FunctionEventAvg) if f.type in ("int", "float")]


@dataclasses.dataclass(eq=False, repr=False)
class FunctionEvent(FunctionEventAvg):
    """One call of an operator, one step of backward, or one `record_function` block."""

    id: int = 0
    thread: int = 0
    time_range: Interval = dataclasses.field(default=Interval(0, 0))
    cpu_children: list[FunctionEvent] = dataclasses.field(default_factory=list)
    _category: str = "cpu_op"
    _note: str | None = None

    name = property(lambda self: self.key)


def _write(path: str | os.PathLike[str], text: str) -> None:
    name, content = os.fspath(path), text.encode()
    with replacing(name) as file:
        file.write(gzip.compress(content) if name.endswith(".gz") else content)


class EventList(list[Any]):
    """Events in the order in which they began, or their sums."""

    def __init__(self, events: Iterable[Any] = (), columns: Iterable[str] = ()) -> None:
        super().__init__(events)
        self._columns = frozenset(columns)  # the optional ones; see `Recorder`

    @property
    def self_cpu_time_total(self) -> float:
        """All the time that was recorded, in microseconds."""
        return sum(event.self_cpu_time_total for event in self)

    def key_averages(
        self,
        group_by_input_shapes: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """One sum for each name; or for each name and input shapes, or innermost calling lines.

        Operators have no overloads here, so `group_by_overload_name` makes no further groups.
        """
        sums: dict[Any, FunctionEventAvg] = {}
        for event in self:
            shapes = event.input_shapes if group_by_input_shapes else ""
            stack = event.stack[:group_by_stack_n]
            key = (event.key, str(shapes), *stack)
            if key not in sums:
                sums[key] = FunctionEventAvg(event.key, input_shapes=shapes, stack=stack)
                sums[key].is_user_annotation = event.is_user_annotation
                sums[key].cpu_parent = event.cpu_parent
            if event.cpu_parent is None:
                sums[key].cpu_parent = None
            sums[key].add(event)
        merged = {"shapes": not group_by_input_shapes, "stack": not group_by_stack_n}
        return EventList(sums.values(), (c for c in self._columns if not merged.get(c)))

    def total_average(self) -> FunctionEventAvg:
        """The sum of everything."""
        total = FunctionEventAvg("Total")
        for event in self:
            total.add(event)
        return total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """The events as text, largest first by an attribute such as "self_cpu_time_total".

        A negative `row_limit` means every row. `time_unit` is "s", "ms" or "us".
        """
        rows = [e for e in self if e.cpu_parent is None or not top_level_events_only]
        if sort_by is not None:
            attribute = sort_by.replace("cuda", "device")
            if attribute not in (known := [*_SUMS, "cpu_time", "device_time"]):
                raise AttributeError(f"table: cannot sort by {sort_by!r}; use one of {known}")
            rows.sort(key=lambda event: getattr(event, attribute), reverse=True)
        widths = (max_name_column_width, max_shapes_column_width, max_src_column_width)
        rows = rows if row_limit < 0 else rows[:row_limit]
        text = format_table(rows, self.total_average(), self._columns, widths, time_unit)
        return "" if not self else text if header is None else f"{header}\n{text}"

    def export_chrome_trace(
        self, path: str | os.PathLike[str], metadata: dict[str, Any] | None = None
    ) -> None:
        """Write a timeline for Perfetto or chrome://tracing. A name ending in .gz is compressed."""
        records = []
        for event in self:
            details = {"note": event._note, "FLOPs": event.flops, "Call stack": event.stack}
            details |= {"Input Dims": event.input_shapes, "Bytes": event.cpu_memory_usage}
            records.append(
                {
                    "ph": "X",
                    "cat": event._category,
                    "name": event.key,
                    "pid": os.getpid(),
                    "tid": event.thread,
                    "ts": event.time_range.start,
                    "dur": event.time_range.elapsed_us(),
                    "args": {name: value for name, value in details.items() if value},
                }
            )
        _write(path, json.dumps({**(metadata or {}), "traceEvents": records}))

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        """Write a line for each call stack, in the folded form that flame graph tools read."""
        attribute = metric.replace("cuda", "device")
        if attribute not in ("self_cpu_time_total", "self_device_time_total"):
            raise ValueError(f"export_stacks: expected a self time as 'metric', got {metric!r}")
        if "stack" not in self._columns:
            raise RuntimeError("export_stacks: needs a profile made with with_stack=True")
        totals: Counter[str] = Counter()
        for event in self:
            frames = [*reversed(event.stack), event.key]
            totals[";".join("_".join(f.replace(";", " ").split()) for f in frames)] += getattr(
                event, attribute
            )
        _write(path, "".join(f"{stack} {round(time)}\n" for stack, time in totals.items()))

    def __str__(self) -> str:
        return self.table()
