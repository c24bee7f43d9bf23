"""`profile`: starts and stops the recorder, by hand or on a schedule."""

from __future__ import annotations

import contextlib
import enum
import json
import os
import socket
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import tinytensor
from tinytensor.profiler._events import EventList, FunctionEventAvg
from tinytensor.profiler._recorder import Recorder, running
from tinytensor.profiler._schedule import ProfilerAction

_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


class ProfilerActivity(enum.Enum):
    """A kind of device to take times on."""

    CPU = 0
    XPU = 1
    CUDA = 2


def supported_activities() -> set[ProfilerActivity]:
    """The cpu, and CUDA if there is a GPU."""
    return {ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * tinytensor.cuda.is_available()}


def kineto_available() -> bool:
    """True, since programs ask this to learn whether `profile` works."""
    return True


def _times_gpu(activities: Iterable[ProfilerActivity] | None) -> bool:
    if activities is None:
        return ProfilerActivity.CUDA in supported_activities()
    wanted = list(activities)
    if not wanted or not all(isinstance(activity, ProfilerActivity) for activity in wanted):
        raise TypeError(f"profile: 'activities' must list ProfilerActivity values, got {wanted}")
    devices = set(wanted) - {ProfilerActivity.CPU}
    absent = devices and devices - supported_activities()
    for activity in absent:
        warnings.warn(f"profile: there is no {activity.name} device to time", stacklevel=3)
    return ProfilerActivity.CUDA in devices - absent


class _ExperimentalConfig:
    """PyTorch needs `verbose` to keep call stacks. Here `with_stack` alone keeps them."""

    def __init__(self, *, verbose: bool = False) -> None:
        self.verbose = verbose


class profile:
    """Records the operators that this thread runs inside a `with` block.

    With a `schedule`, call `step()` after each step of the loop. `on_trace_ready(profiler)` is
    called at the end of each recording, and `acc_events` keeps the events of the earlier ones.
    """

    __module__ = "tinytensor.profiler"

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], Any] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        experimental_config: _ExperimentalConfig | None = None,
        execution_trace_observer: None = None,
        acc_events: bool = False,
        use_cuda: bool | None = None,
    ) -> None:
        is_known = isinstance(experimental_config, (_ExperimentalConfig, type(None)))
        if not is_known or execution_trace_observer is not None:
            raise NotImplementedError("profile: has no experimental options or execution traces")
        if use_cuda is not None:
            activities = [ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * bool(use_cuda)]
        chosen = {"device": _times_gpu(activities), "memory": profile_memory, "flops": with_flops}
        chosen |= {"shapes": record_shapes, "stack": with_stack, "modules": with_modules}
        self._options = {name for name, wanted in chosen.items() if wanted}
        self.schedule, self.on_trace_ready, self.acc_events = schedule, on_trace_ready, acc_events
        self.step_num, self.current_action = 0, ProfilerAction.NONE
        self._is_started = False
        self._recorder: Recorder | None = None
        self._events: EventList | None = None
        self._metadata: dict[str, Any] = {}

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin, as entering the block does."""
        if self._is_started or running.recorder is not None:
            raise RuntimeError("profile: this thread is being profiled already")
        self._begin_step()
        self._is_started = True

    def stop(self) -> None:
        """End, as leaving the block does."""
        self._is_started = False
        self._finish()

    def step(self) -> None:
        """Tell the schedule that the loop has done one more step."""
        if self._recorder is not None and self.schedule is not None:
            self._recorder.end(self._step_event)
        self.step_num += 1
        if self.current_action is ProfilerAction.RECORD_AND_SAVE:
            self._finish()
        if self._is_started:
            self._begin_step()

    def _begin_step(self) -> None:
        action = ProfilerAction.RECORD if self.schedule is None else self.schedule(self.step_num)
        self.current_action = ProfilerAction(action)
        if self.current_action not in _RECORDING:
            return self._finish()
        if self._recorder is None:
            self._recorder = Recorder(self._options)
            self._recorder.start()
        if self.schedule is not None:
            self._step_event = self._recorder.begin("ProfilerStep*", "user_annotation")
            self._step_event._note = f"step {self.step_num}"

    def _finish(self) -> None:
        if (recorder := self._recorder) is None:
            return
        if recorder is not running.recorder:
            raise RuntimeError("profile: must be stopped by the thread that started it")
        self._recorder = None
        recorder.stop()
        earlier = self._events if self.acc_events and self._events else ()
        self._events = EventList([*earlier, *recorder.events], self._options)
        if self.on_trace_ready is not None:
            self.on_trace_ready(self)

    def events(self) -> EventList:
        """The events of the latest recording that has ended."""
        if self._events is None and self._is_started:
            raise RuntimeError("profile: no recording has ended yet; leave the `with` block first")
        return self._events or EventList()

    function_events = property(events)

    @property
    def self_cpu_time_total(self) -> float:
        """All the time that was recorded, in microseconds."""
        return self.events().self_cpu_time_total

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """The events summed by name. Its `table()` is the usual report."""
        groups = (group_by_input_shape, group_by_stack_n, group_by_overload_name)
        return self.events().key_averages(*groups)

    def total_average(self) -> FunctionEventAvg:
        """The sum of all events."""
        return self.events().total_average()

    def table(self, *args: Any, **options: Any) -> str:
        """A row for each single event; see `EventList.table`."""
        return self.events().table(*args, **options)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a timeline for Perfetto or chrome://tracing. A name ending in .gz is compressed."""
        self.events().export_chrome_trace(path, self._metadata)

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        """Write the input for a flame graph. It needs `with_stack`."""
        self.events().export_stacks(path, metric)

    def add_metadata(self, key: str, value: str) -> None:
        """Put a string in the Chrome trace."""
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        """Put a value, written as JSON, in the Chrome trace."""
        self._metadata[key] = json.loads(value)

    def __str__(self) -> str:
        return "<a profile that has not ended>" if self._events is None else self.table()


def plain_profile(enabled: bool = True, **options: Any) -> Any:
    """`profile` as `autograd.profiler` spells it. Unless `enabled`, the block gives None."""
    device = options.pop("use_device", None)
    if device not in (None, "cpu", "cuda") or not options.pop("use_cpu", True):
        raise NotImplementedError("profile: times the cpu, and with it a CUDA device")
    options.pop("use_kineto", None)  # chooses between two of PyTorch's recorders; we have one
    options["use_cuda"] = options.get("use_cuda", False) or device == "cuda"
    return profile(**options) if enabled else contextlib.nullcontext()


def tensorboard_trace_handler(
    dir_name: str | os.PathLike[str], worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes each Chrome trace to a new file in a folder."""

    def write(profiler: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        worker = worker_name or f"{socket.gethostname()}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' if use_gzip else ''}"
        profiler.export_chrome_trace(os.path.join(dir_name, name))

    return write
