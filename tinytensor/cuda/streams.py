"""Streams, which are queues of work on a GPU, and events, which mark a place in one."""

from __future__ import annotations

from typing import Any

from tinytensor.cuda._devices import backend_of, current_device, is_initialized, set_device
from tinytensor.operators._allocation import Device

__all__ = [
    "Event",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "is_current_stream_capturing",
    "set_stream",
    "stream",
]


class Stream:
    """Its work runs in order, and beside that of other streams. A lower `priority` goes first."""

    def __init__(self, device: Device = None, priority: int = 0) -> None:
        backend = backend_of(device)
        self._wrap(backend, backend.gpu.new_stream(priority))

    def _wrap(self, backend: Any, native: Any) -> Stream:
        self._backend, self._native, self._blocks = backend, native, list[StreamContext]()
        self.device, self.device_index = backend.device, backend.device.index
        self.cuda_stream: int = native.ptr
        return self

    @property
    def priority(self) -> int:
        return self._backend.gpu.priority_of(self.cuda_stream)

    def query(self) -> bool:
        """Whether all its work is done."""
        return self._backend.gpu.is_stream_done(self.cuda_stream)

    def synchronize(self) -> None:
        """Wait until all its work is done."""
        self._backend.finish(self.cuda_stream)

    def record_event(self, event: Event | None = None) -> Event:
        """Put an event, by default a new one, after its work so far."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Have its later work wait for `event`. The host does not wait."""
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        """Have its later work wait for the work that `stream` has now."""
        self.wait_event(stream.record_event())

    def __enter__(self) -> Stream:
        self._blocks.append(StreamContext(self))
        self._blocks[-1].__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._blocks.pop().__exit__()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __eq__(self, other: object) -> bool:
        same_device = isinstance(other, Stream) and self.device == other.device
        return same_device and self.cuda_stream == getattr(other, "cuda_stream", None)

    def __hash__(self) -> int:
        return hash((self.device, self.cuda_stream))

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class Event:
    """A place in a stream. It belongs to the device that first records it."""

    def __init__(
        self,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> None:
        if interprocess or external:
            raise NotImplementedError("Event: cannot be shared with another process or a graph")
        self._timed, self._blocking = enable_timing, blocking
        self._backend: Any = backend_of()
        self._native: Any = None

    @property
    def device(self) -> Any:
        return None if self._native is None else self._backend.device

    @property
    def cuda_event(self) -> int:
        return 0 if self._native is None else self._native.ptr

    def record(self, stream: Stream | None = None) -> None:
        """Put it after the work so far of `stream`, by default the current one."""
        stream = stream or current_stream()
        if self._native is None:
            self._backend = stream._backend
            self._native = self._backend.gpu.new_event(self._timed, self._blocking)
        elif stream.device != self.device:
            raise RuntimeError(f"record: the event is on {self.device}, not {stream.device}")
        self._backend.gpu.record(self._native, stream.cuda_stream)

    def wait(self, stream: Stream | None = None) -> None:
        """Have the later work of `stream`, by default the current one, wait for it."""
        if self._native is not None:
            stream = stream or current_stream()
            stream._backend.gpu.make_wait(stream.cuda_stream, self._native)

    def query(self) -> bool:
        """Whether the work before it is done."""
        return self._native is None or self._backend.gpu.is_event_done(self._native)

    def synchronize(self) -> None:
        """Wait until the work before it is done."""
        if self._native is not None:
            self._backend.gpu.finish_event(self._native)
            self._backend.faults.check()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to a later one."""
        for event in (self, end_event):
            if not event._timed or event._native is None:
                raise ValueError("elapsed_time: record both events, with enable_timing=True")
            if not event.query():
                raise RuntimeError("elapsed_time: an event has not been reached; synchronize first")
        return self._backend.gpu.milliseconds(self._native, end_event._native)


def current_stream(device: Device = None) -> Stream:
    """The stream that this thread's work on a GPU goes to. CuPy's work goes there too."""
    backend = backend_of(device)
    return Stream.__new__(Stream)._wrap(backend, backend.gpu.current_stream())


def default_stream(device: Device = None) -> Stream:
    """The stream that each thread starts with."""
    backend = backend_of(device)
    return Stream.__new__(Stream)._wrap(backend, backend.gpu.default_stream())


def set_stream(stream: Stream | None) -> None:
    """Make `stream` and its device the current ones."""
    if stream is not None:
        set_device(stream.device)
        stream._backend.gpu.use_stream(stream._native)


class StreamContext:
    """`set_stream` for a block."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        if self.stream is not None:
            self._before = current_stream(self.stream.device), current_device()
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            set_stream(self._before[0])
            set_device(self._before[1])


def stream(stream: Stream | None) -> StreamContext:
    """Send the work of a `with` block to `stream`. None changes nothing."""
    return StreamContext(stream)


def is_current_stream_capturing() -> bool:
    """Whether another library is recording the current stream as a CUDA graph."""
    return is_initialized() and backend_of().gpu.is_capturing()
