"""Tracing: records the operators that a model calls, as a graph that prints, replays and saves.

`script` and the other hints for a compiler come from `compat`, and leave the code as it is.
"""

from tinytensor._lazy import offer as _offer
from tinytensor.jit._files import load, save
from tinytensor.jit._modules import (
    RecursiveScriptModule,
    ScriptModule,
    freeze,
    optimize_for_inference,
)
from tinytensor.jit._replay import ScriptFunction
from tinytensor.jit._tracer import TracerWarning
from tinytensor.jit._tracing import TracingCheckError, is_tracing, trace, trace_module

__all__ = [
    "RecursiveScriptModule",
    "ScriptFunction",
    "ScriptModule",
    "TracerWarning",
    "TracingCheckError",
    "freeze",
    "is_tracing",
    "load",
    "optimize_for_inference",
    "save",
    "trace",
    "trace_module",
]

_offer(globals())
