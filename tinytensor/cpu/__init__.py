"""The cpu under the names that `cuda` has, for programs that take either.

An operator on the cpu has finished when it returns, so there is one stream and nothing to wait for.
"""

from __future__ import annotations

import contextlib
from typing import Any

from tinytensor._lazy import offer as _offer


def is_available() -> bool:
    """True."""
    return True


def is_initialized() -> bool:
    """True."""
    return True


def device_count() -> int:
    """1, however many cores there are."""
    return 1


def current_device() -> str:
    """The name of the only one."""
    return "cpu"


def set_device(device: Any) -> None:
    """There is only one to choose."""


def synchronize(device: Any = None) -> None:
    """Returns at once."""


class Event:
    """A point in a stream, which has always been reached."""

    def query(self) -> bool:
        return True

    def record(self, stream: Stream | None = None) -> None:
        pass

    def synchronize(self) -> None:
        pass

    def wait(self, stream: Stream | None = None) -> None:
        pass


class Stream:
    """A queue of work, which is always empty."""

    def __init__(self, priority: int = -1) -> None:
        pass

    def wait_stream(self, stream: Stream) -> None:
        pass

    def record_event(self) -> Event:
        return Event()

    def wait_event(self, event: Event) -> None:
        pass


_streams = [Stream()]


def current_stream(device: Any = None) -> Stream:
    """The stream of the innermost `stream` block."""
    return _streams[-1]


class StreamContext(contextlib.AbstractContextManager[None]):
    """Makes a stream the current one for a block."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        _streams.append(self.stream or current_stream())

    def __exit__(self, *exception: object) -> None:
        _streams.pop()


stream = StreamContext

_offer(globals(), modules=("amp",))
