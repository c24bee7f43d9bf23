"""Autocast's switches, which belong to a thread, and the handler that casts arguments.

The handler is on the thread's stack only while some switch is on, so autocast costs nothing when
it is off.
"""

from __future__ import annotations

import threading
from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.dtypes import DType
from tinytensor._cext.state import thread_state
from tinytensor._hollow import Hollow
from tinytensor._intercept import Resident
from tinytensor._tensor import Tensor
from tinytensor.amp._policy import ACCUMULATE, CONTRACTING, LOW, OPEN, RULES, UNSAFE, WIDEST

_CASTABLE = (dtypes.float32, dtypes.bfloat16, dtypes.float16)  # float64 was asked for on purpose
_GOVERNED = {name for rules in RULES.values() for name in rules}

# Libraries ask about these too. They have switches, but no back end whose tensors could be cast.
DEVICE_TYPES = (*RULES, "mps", "xpu", "hpu", "xla", "ipu", "mtia", "maia")


class _Switches(threading.local):
    def __init__(self) -> None:
        self.enabled: set[str] = set()
        self.dtypes = dict.fromkeys(DEVICE_TYPES, dtypes.float16)
        self.dtypes |= dict.fromkeys(("cpu", "reference"), dtypes.bfloat16)
        self.caches, self.nesting = True, 0
        # A weight that is used many times is cast once. Holding it keeps its id from being reused.
        self.cache: dict[tuple[int, DType], tuple[Tensor, tuple[int, int], Tensor]] = {}


switches = _Switches()


def tensors_in(values: Any) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif type(value) in (tuple, list):
            found += tensors_in(value)
    return found


def _cast_weight(weight: Tensor, dtype: DType) -> Tensor:
    key, stamp = (id(weight), dtype), (weight._version, weight.data_ptr())
    if key not in switches.cache or switches.cache[key][1] != stamp:
        switches.cache[key] = weight, stamp, weight.to(dtype)
    return switches.cache[key][2]


def cast(value: Any, device_type: str, dtype: DType) -> Any:
    """`value` with each floating-point tensor on that type of device converted, except float64."""
    if isinstance(value, Tensor):
        if value.dtype is dtype or value.dtype not in _CASTABLE or value.device.type != device_type:
            return value
        is_weight = value.requires_grad and value.is_leaf and thread_state().grad_enabled
        if is_weight and switches.caches and switches.nesting and not isinstance(value, Hollow):
            return _cast_weight(value, dtype)
        return value.to(dtype)
    if type(value) in (tuple, list):
        return type(value)([cast(item, device_type, dtype) for item in value])
    if type(value) is dict:
        return {key: cast(item, device_type, dtype) for key, item in value.items()}
    return value


def _sums_products(args: tuple[Any, ...]) -> bool:
    """Whether an einsum drops a label that two operands have. An outer product keeps its digits."""
    kept: Any
    if isinstance(args[0], str):
        left, arrow, right = args[0].replace(" ", "").replace("...", "").partition("->")
        inputs, kept = left.split(","), right if arrow else ""
    else:  # each operand is followed by a list of labels, and the result's may come last
        inputs, kept = list(args[1::2]), args[-1] if len(args) % 2 else ()
    labels = [label for labels in inputs for label in set(labels) if label is not Ellipsis]
    return any(labels.count(label) > 1 and label not in kept for label in labels)


class _Caster(Resident):
    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operator.name not in _GOVERNED or kwargs.get("out") is not None:
            return operator(*args, **kwargs)
        tensors = [t for t in tensors_in((*args, *kwargs.values())) if t.dtype in _CASTABLE]
        for place in switches.enabled.intersection(RULES, [t.device.type for t in tensors]):
            rule = RULES[place].get(operator.name)
            if rule == OPEN and operator.is_composite and not any(t.is_nested for t in tensors):
                return self.decompose(operator, args, kwargs)
            if rule == CONTRACTING:
                rule = LOW if _sums_products(args) else None
            if rule == UNSAFE:
                raise RuntimeError(
                    f"{operator.name}: is unsafe under autocast; use the form that takes logits"
                )
            names_dtype = any(isinstance(value, DType) for value in (*args, *kwargs.values()))
            if rule is None or (rule == ACCUMULATE and names_dtype):
                continue
            if rule != WIDEST or len({tensor.dtype for tensor in tensors}) > 1:
                dtype = switches.dtypes[place] if rule in (LOW, OPEN) else dtypes.float32
                args, kwargs = cast((args, kwargs), place, dtype)
        return operator(*args, **kwargs)


_caster = _Caster()


def _known(caller: str, device_type: str) -> str:
    if not isinstance(device_type, str):
        raise TypeError(f"{caller}: expected a device type such as 'cpu', got {device_type!r}")
    if (name := device_type.partition(":")[0]) not in DEVICE_TYPES:
        raise RuntimeError(f"{caller}: the device type {device_type!r} has no autocast")
    return name


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread casts operators on a type of device."""
    return _known("is_autocast_enabled", device_type) in switches.enabled


def set_autocast_enabled(device_type: str | bool, enabled: bool | None = None) -> None:
    """Turn casting on or off in this thread. With the flag alone, the device type is "cuda"."""
    if isinstance(device_type, bool):
        return set_autocast_enabled("cuda", device_type)
    if not isinstance(enabled, bool):
        raise TypeError(f"set_autocast_enabled: expected True or False, got {enabled!r}")
    change = switches.enabled.add if enabled else switches.enabled.discard
    change(_known("set_autocast_enabled", device_type))
    _caster.switch(bool(switches.enabled))


def get_autocast_dtype(device_type: str) -> DType:
    """The dtype that matrix products and convolutions run in under autocast."""
    return switches.dtypes[_known("get_autocast_dtype", device_type)]


def set_autocast_dtype(device_type: str, dtype: DType) -> None:
    """Choose what `get_autocast_dtype` gives in this thread."""
    if not isinstance(dtype, DType):
        raise TypeError(f"set_autocast_dtype: expected a dtype, got {dtype!r}")
    switches.dtypes[_known("set_autocast_dtype", device_type)] = dtype


def is_autocast_cpu_enabled() -> bool:
    """`is_autocast_enabled("cpu")`."""
    return is_autocast_enabled("cpu")


def set_autocast_cpu_enabled(enabled: bool) -> None:
    """`set_autocast_enabled("cpu", enabled)`."""
    set_autocast_enabled("cpu", enabled)


def get_autocast_cpu_dtype() -> DType:
    """`get_autocast_dtype("cpu")`."""
    return get_autocast_dtype("cpu")


def set_autocast_cpu_dtype(dtype: DType) -> None:
    """`set_autocast_dtype("cpu", dtype)`."""
    set_autocast_dtype("cpu", dtype)


def get_autocast_gpu_dtype() -> DType:
    """`get_autocast_dtype("cuda")`."""
    return get_autocast_dtype("cuda")


def set_autocast_gpu_dtype(dtype: DType) -> None:
    """`set_autocast_dtype("cuda", dtype)`."""
    set_autocast_dtype("cuda", dtype)


def is_autocast_cache_enabled() -> bool:
    """Whether the cast of a weight is kept until the outermost `autocast` block ends."""
    return switches.caches


def set_autocast_cache_enabled(enabled: bool) -> None:
    """Choose what `is_autocast_cache_enabled` gives in this thread."""
    switches.caches = enabled


def clear_autocast_cache() -> None:
    """Forget the casts of weights."""
    switches.cache.clear()


def autocast_increment_nesting() -> int:
    """Count one more open `autocast` block, and return the count."""
    switches.nesting += 1
    return switches.nesting


def autocast_decrement_nesting() -> int:
    """Count one open `autocast` block fewer, and return the count."""
    switches.nesting -= 1
    return switches.nesting
