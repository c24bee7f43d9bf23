"""A checkpoint calls things by PyTorch's names. This file translates them, both ways."""

from __future__ import annotations

import functools
import importlib
import re
import sys
from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from typing import Any

import tinytensor
from tinytensor import _types, _utils
from tinytensor._cext import dtypes
from tinytensor._cext.dispatch import Operator
from tinytensor._pickling import package_of
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import FUNCTIONS, NN_FUNCTIONS
from tinytensor.serialization._errors import Unreadable

Name = tuple[str, str]  # a module, and a name in it


def _get_layout(name: str) -> Any:
    """A layout from its printed form."""
    return _types.CONSTANTS[name.removeprefix("torch.")]


# What the record of a jagged tensor names.
JAGGED: dict[Name, Any] = {
    ("torch.nested._internal.nested_tensor", "_rebuild_njt"): _utils._rebuild_njt,
    ("torch.nested._internal.nested_tensor", "NestedTensor"): _utils._CompilerNote,
    ("torch._dynamo.decorators", "_DimRange"): _utils._CompilerNote,
}

# What PyTorch keeps in another place than we do.
_ELSEWHERE: dict[Name, Any] = {
    ("torch._tensor", "_rebuild_from_type_v2"): _utils._rebuild_from_type_v2,
    ("torch.serialization", "_get_layout"): _get_layout,
    ("torch.storage", "UntypedStorage"): tinytensor.UntypedStorage,
    ("torch", "dtype"): dtypes.DType,
    ("torch", "Tensor"): Tensor,
    ("torch", "ScriptObject"): _utils._PackedRecord,
    ("torch._C", "Generator"): tinytensor.Generator,
    ("torch._C", "TensorBase"): Tensor,
    ("torch._C", "_TensorBase"): Tensor,
    ("torch", "_VariableFunctionsClass"): tinytensor,
    **JAGGED,
    ("torch._C", "_VariableFunctionsClass"): tinytensor,
}
_NAMES = {id(value): name for name, value in reversed(_ELSEWHERE.items())}
_COMPILED = {"_nn": "nn.functional", "_fft": "fft", "_linalg": "linalg", "_special": "special"}

_MISSING_DTYPE = re.compile(r"u?int\d.*|quint\dx\d|float[48]_.*|bits\d.*|complex32|QUInt\dx.*")


def is_inside(module: str, package: str) -> bool:
    return module == package or module.startswith(package + ".")


def modern(module: str, name: str) -> Name:
    """Pickle's protocol 2 uses the names of Python 2."""
    return NAME_MAPPING.get((module, name)) or (IMPORT_MAPPING.get(module, module), name)


def name_for(value: Any) -> Name | None:
    """The name under which a checkpoint holds one of our constants, classes or functions."""
    if id(value) in _NAMES:
        return _NAMES[id(value)]
    if isinstance(value, (dtypes.DType, _types.memory_format, _types.qscheme)):
        return "torch", value._name
    if isinstance(value, Operator):
        tables = {"torch.nn.functional": NN_FUNCTIONS, "torch": FUNCTIONS}
        homes = [module for module, table in tables.items() if table.get(value.name) is value]
        if homes:
            return homes[0], value.name
        place = package_of(value)
        return place and (f"torch.{place[0]}", place[1])
    module, name = getattr(value, "__module__", None) or "", value.__qualname__
    if not is_inside(module, "tinytensor") or is_inside(module, "tinytensor.contrib"):
        return None
    if not name.startswith("_rebuild"):  # PyTorch has none of our private modules
        module = module.partition("._")[0]
    if getattr(sys.modules.get(module), name, None) is not value:
        return None
    return "torch" + module.removeprefix("tinytensor"), name


def refuse_missing_kinds(module: str, name: str) -> None:
    """Raise if the name is that of a dtype or layout that we lack."""
    if module == "torch" and name not in dtypes.BY_NAME and _MISSING_DTYPE.fullmatch(name):
        kind = name.removesuffix("Storage").lower()
    elif module == "torch._utils" and name == "_rebuild_wrapper_subclass":
        kind = "wrapper subclass"
    else:
        return
    raise NotImplementedError(
        f"load: the file holds {kind} tensors, which tinytensor lacks; convert them with PyTorch"
    )


def find(module: str, name: str) -> Any:
    """Our own object for a name in the package `torch`, which is never imported."""
    if (module, name) in _ELSEWHERE:
        return _ELSEWHERE[module, name]
    refuse_missing_kinds(module, name)
    if module == "torch.return_types":  # PyTorch's take a dict of unnamed fields too, always empty
        return lambda items, unnamed=None: getattr(tinytensor.return_types, name)(items)
    path = module.split(".")[1:]
    if path[:1] == ["_C"] and path[-1] in _COMPILED:
        name, path = name.removeprefix(path[-1][1:] + "_"), _COMPILED[path[-1]].split(".")
    elif path == ["cuda"] and name.endswith("Storage"):  # the device is recorded apart
        path = []
    if path == ["nn", "functional"]:
        name = {"log_sigmoid": "logsigmoid", "_threshold": "threshold"}.get(name, name)
    for depth in range(len(path), min(len(path), 1) - 1, -1):  # we may keep it in a parent package
        ours = ".".join(["tinytensor", *path[:depth]])
        try:
            return functools.reduce(getattr, name.split("."), importlib.import_module(ours))
        except AttributeError:
            pass
        except ModuleNotFoundError as error:
            if not is_inside(ours, error.name or ""):
                raise
    raise Unreadable(f"the file needs {module}.{name}, which tinytensor lacks")
