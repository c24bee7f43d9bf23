"""What a file may do under `weights_only=True`: the allow-list, and the limits on its size."""

from __future__ import annotations

import codecs
import importlib
import pickle
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

from tinytensor import _legacy, _types, _utils
from tinytensor._cext import dtypes
from tinytensor._cext.storage import Storage
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import Generator
from tinytensor.serialization import _names
from tinytensor.serialization._errors import Unreadable
from tinytensor.storage import CLASSES, TypedStorage

DEEPEST = 1000  # containers in containers; pickle itself writes at most half as many
MOST_ITEMS = 10**8  # plus the pickle's length; a container counts once for each place that holds it
WORK_PER_BYTE, WORK_ALLOWANCE = 16, 10**6  # items that may be copied or hashed

_CONTAINERS = frozenset({tuple, list, set, frozenset, dict, OrderedDict, Counter, _types.Size})
_SIZED = _CONTAINERS | {str, bytes, bytearray}

_BUILT_IN: dict[str, Any] = {
    **{f"builtins.{kind.__name__}": kind for kind in (set, frozenset, bytes, bytearray, complex)},
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": Counter,
    "_codecs.encode": codecs.encode,
    "torch.Size": _types.Size,
    "torch.device": _types.device,
    "torch.serialization._get_layout": _names._get_layout,
    "torch._C.Generator": Generator,
    "torch.ScriptObject": _utils._PackedRecord,
    **{".".join(name): value for name, value in _names.JAGGED.items()},
    "torch._tensor._rebuild_from_type_v2": _utils._rebuild_from_type_v2,
    **{f"torch._utils.{name}": f for name, f in vars(_utils).items() if name[:8] == "_rebuild"},
}

# These may be named, but not called.
_MARKS: dict[str, Any] = {
    "torch.Tensor": Tensor,
    "torch.storage.UntypedStorage": Storage,
    "torch.storage.TypedStorage": TypedStorage,
    **{f"torch.{name}": value for name, value in (dtypes.BY_NAME | _types.CONSTANTS).items()},
    **{f"torch.{name}": kind for name, kind in _legacy.TENSOR_TYPES.items()},
    **{f"torch{at}.{kind.__name__}": kind for kind in CLASSES.values() for at in ("", ".cuda")},
}
_PARAMETER = "torch.nn.parameter.Parameter"

added: list[Any] = []  # by the program: a class or function, or one with the name that files use


def _added_by_name() -> dict[str, Any]:
    table = {}
    for entry in added:
        if isinstance(entry, tuple):
            table[entry[1]] = entry[0]
        else:
            table[f"{entry.__module__}.{entry.__qualname__}"] = entry
            table[".".join(_names.name_for(entry) or ())] = entry
    return table


def is_allowed(name: str) -> bool:
    return name in _BUILT_IN or name in _MARKS or name == _PARAMETER or name in _added_by_name()


def _refusal(action: str, name: str = "") -> pickle.UnpicklingError:
    remedy = f"allow it with tinytensor.serialization.add_safe_globals([{name}]), or " * bool(name)
    return pickle.UnpicklingError(
        f"load: weights_only=True does not let a file {action}. If you trust the file, {remedy}"
        "pass weights_only=False, which lets it run any code"
    )


def measure(root: Any, strings: bool = False) -> int:
    """The number of items in nested containers, as a walk without a memory would meet them."""
    known: dict[int, tuple[int, int]] = {}  # a container's items and depth
    waiting: list[tuple[Any, list[Any] | None]] = [(root, None)]
    kinds = _SIZED if strings else _CONTAINERS
    while waiting:
        value, inner = waiting.pop()
        if inner is not None:
            items = len(value) + sum([known[id(part)][0] for part in inner])
            depth = 1 + max([known[id(part)][1] for part in inner])
            if depth > DEEPEST or items > 2**62:
                limit = f"nesting ({DEEPEST} levels)" if depth > DEEPEST else "expansion"
                raise Unreadable(f"the file passes the limit on {limit}")
            known[id(value)] = items, depth
        elif id(value) not in known:
            known[id(value)] = len(value), 1  # which is also what a cycle back to it counts
            if type(value) in _CONTAINERS:
                parts = [*value, *dict.values(value)] if isinstance(value, dict) else value
                if inner := [part for part in parts if type(part) in kinds]:
                    waiting += [(value, inner), *[(part, None) for part in inner]]
    return known[id(root)][0]


def _suits(function: Any, args: tuple[Any, ...]) -> bool:
    """Whether a built-in gets what pickle itself gives it. `bytearray(10**12)` does not pass."""
    kinds = tuple(map(type, args))
    if function is codecs.encode:
        return kinds == (str, str) and args[1] in ("latin1", "latin-1")
    if function in (bytes, bytearray):
        return kinds in ((), (bytes,)) or _suits(codecs.encode, args)
    if function in (OrderedDict, Counter) and kinds == (list,):  # as Python 2 wrote them
        return all(type(pair) in (list, tuple) for pair in args[0])
    if function in (OrderedDict, Counter, set, frozenset, _types.Size):
        return kinds in ((), (list,), (dict,)) or (
            kinds == (tuple,) and function is not OrderedDict
        )
    return not any(isinstance(arg, Tensor) for arg in args) or function is not complex


class WeightsOnly:
    """The `Policy` for one pickle of `length` bytes."""

    def __init__(self, length: int, persistent: Callable[[Any], Any]) -> None:
        self.length, self.persistent = length, persistent
        self.work_left = WORK_ALLOWANCE + WORK_PER_BYTE * length
        self.added = _added_by_name()
        self.trusted = {id(value) for value in self.added.values()}
        self.callable = {id(value) for value in _BUILT_IN.values()}
        self.copied: dict[int, Storage] = {}
        self.hashed: dict[int, list[Any]] = {}
        self.found: dict[tuple[str, str], Any] = {}

    def spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise Unreadable("the file passes the limit on expansion: it repeats its contents")

    def spend_on(self, values: Iterable[Any], strings: bool = False) -> None:
        """Account for values that are about to be hashed, copied or shown in a message."""
        for value in values:
            if type(value) in (_SIZED if strings else _CONTAINERS):
                self.spend(measure(value, strings))

    def spend_on_keys(self, keys: Iterable[Any]) -> None:
        """Different keys with one hash make a table quadratic. Only a string's hash is secret."""
        for key in keys:
            if type(key) in _CONTAINERS:
                self.spend(measure(key))
            if type(key) is int and abs(key) < 2**30:  # each of these is its own hash
                continue
            if type(key) in (int, float, complex, tuple, frozenset, _types.Size):
                twins = self.hashed.setdefault(hash(key), [])
                if twins:
                    self.spend(len(twins) * measure((key,)))
                if key not in twins:
                    twins.append(key)

    def spend_on_signs(self, fields: tuple[Any, ...]) -> None:
        """A tensor with a lazy sign copies its storage. That is free once for each storage."""
        if isinstance(fields[-1], dict) and len(fields) > 6:
            storage = fields[0].untyped()
            if id(storage) in self.copied:
                self.spend(len(storage) // 256)
            self.copied[id(storage)] = storage

    def check_result(self, result: Any) -> Any:
        if measure((result,)) > MOST_ITEMS + self.length:
            raise Unreadable(f"the file passes the limit on expansion ({MOST_ITEMS} items)")
        return result

    def find(self, module: str, name: str) -> Any:
        if (module, name) not in self.found:
            self.found[module, name] = self.look_up(*_names.modern(module, name))
        return self.found[module, name]

    def look_up(self, module: str, name: str) -> Any:
        full = f"{module}.{name}"
        for table in (self.added, _BUILT_IN, _MARKS):
            if full in table:
                return table[full]
        if full == _PARAMETER:
            parameter = importlib.import_module("tinytensor.nn.parameter").Parameter
            self.callable.add(id(parameter))
            return parameter
        _names.refuse_missing_kinds(module, name)
        raise _refusal(f"use {full}", full)

    def call(self, function: Any, args: Any) -> Any:
        if not isinstance(args, tuple):
            raise ValueError("the arguments of a call are not a tuple")
        if function is OrderedDict and not args:
            return OrderedDict()
        if function is _utils._rebuild_from_type_v2 and type(args[2]) is tuple:
            self.spend_on_signs(args[2])
        elif function is _utils._rebuild_tensor_v2 or function is _utils._rebuild_tensor_v3:
            self.spend_on_signs(args)
            return function(*args)  # the commonest call, whose other work is bounded
        if id(function) not in self.trusted:
            if id(function) not in self.callable:
                raise _refusal(f"call a {type(function).__name__} that is not on the allow-list")
            if not _suits(function, args):
                raise _refusal(f"call {function.__name__} with these arguments")
        self.spend_on([args], strings=True)
        if function in (set, frozenset, Counter, OrderedDict) and args:
            are_pairs = function is OrderedDict and type(args[0]) is list
            self.spend_on_keys([pair[0] for pair in args[0]] if are_pairs else args[0])
        return function(*args)

    def create(self, kind: Any, args: Any, kwargs: Any) -> Any:
        if id(kind) not in self.trusted:
            return self.call(kind, args)
        if not (isinstance(args, tuple) and type(kwargs) is dict):
            raise ValueError("the arguments of a constructor are not a tuple and a dict")
        self.spend_on([args])
        return kind.__new__(kind, *args, **kwargs)

    def check_change(self, target: Any, *kinds: type) -> None:
        if type(target) not in kinds and not self.trusted & set(map(id, type(target).__mro__)):
            raise _refusal(f"alter a {type(target).__name__}")

    def build(self, target: Any, state: Any) -> None:
        if not isinstance(target, (Tensor, _utils._CompilerNote)):
            self.check_change(target, OrderedDict, Generator, _utils._PackedRecord)
        parts = state if type(state) is tuple else (state,)
        self.spend_on([list(part) for part in parts if isinstance(part, dict)])
        _utils.set_state(target, state)

    def extend(self, target: Any, items: list[Any]) -> None:
        self.check_change(target, list, set)
        if isinstance(target, set):
            self.spend_on_keys(items)
            target.update(items)
        else:
            type(target).extend(target, items)

    def assign(self, target: Any, keys_and_values: list[Any]) -> None:
        self.check_change(target, dict, OrderedDict, Counter)
        keys = keys_and_values[::2]
        self.spend_on_keys(keys)
        for key, value in zip(keys, keys_and_values[1::2], strict=True):
            target[key] = value


class Survey:
    """A `Policy` that builds nothing, and notes the names and storages that a pickle asks for."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.storages: list[Any] = []

    def find(self, module: str, name: str) -> str:
        self.names.add(full := ".".join(_names.modern(module, name)))
        return full

    def persistent(self, fields: Any) -> None:
        self.storages.append(fields)

    def _skip(self, *operands: Any) -> None:
        pass

    call = create = build = extend = assign = _skip
