"""Time and memory by operator, forward and backward, as a table or a Chrome trace."""

from tinytensor._lazy import offer as _offer
from tinytensor.profiler._events import DeviceType
from tinytensor.profiler._profile import (
    ProfilerActivity,
    kineto_available,
    profile,
    supported_activities,
    tensorboard_trace_handler,
)
from tinytensor.profiler._recorder import record_function
from tinytensor.profiler._schedule import ProfilerAction, schedule

__all__ = [
    "DeviceType", "ProfilerAction", "ProfilerActivity", "kineto_available", "profile",
    "record_function", "schedule", "supported_activities", "tensorboard_trace_handler",
]  # fmt: skip

_offer(globals())
