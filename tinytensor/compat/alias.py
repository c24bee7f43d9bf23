"""Makes `import torch` give tinytensor, in this process and in the workers that it starts."""

from __future__ import annotations

import importlib
import importlib.util
import multiprocessing
import multiprocessing.spawn
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import tinytensor
from tinytensor._lazy import LazyModule
from tinytensor.compat.registry import KeepsFunctions
from tinytensor.compat.version import TORCH_VERSION


class _Alias:
    """Finds and loads `torch` and its submodules. `torch.nn` is the very module `tinytensor.nn`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "torch":
            return None
        if _real_name(name) not in sys.modules and not importlib.util.find_spec(_real_name(name)):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, origin=tinytensor.__file__, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name == "torch":
            _fill_top_module(module)
            return
        real = sys.modules[name] = importlib.import_module(_real_name(name))
        parent, _, child = _real_name(name).rpartition(".")
        if getattr(sys.modules[parent], child, real) is not real:
            sys.modules[parent].__class__ = KeepsFunctions

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        """Answers `importlib.metadata.version("torch")`, and adds nothing to listings."""
        if getattr(context, "name", None) == "torch":
            yield importlib.import_module("tinytensor.compat.distribution").Record()


def _real_name(name: str) -> str:
    return "tinytensor" + name.removeprefix("torch")


def _fill_top_module(module: ModuleType) -> None:
    """`torch` is a module of its own only because its version is not tinytensor's."""

    namespace = vars(module)

    def find(name: str) -> Any:
        return namespace.setdefault(name, getattr(tinytensor, name))

    module.__class__ = LazyModule
    namespace.update(
        _lazy_names=lambda: list(vars(tinytensor)),
        __doc__=tinytensor.__doc__,
        __file__=tinytensor.__file__,
        __version__=TORCH_VERSION,
        __getattr__=find,
        __dir__=tinytensor.__dir__,
    )


class _InWorker:
    """Unpickling this turns the alias on."""

    def __reduce__(self) -> tuple[Any, ...]:
        return as_torch, ()


def _reach_workers() -> None:
    """A spawned worker unpickles these data before it imports the main script again."""
    usual_data = multiprocessing.spawn.get_preparation_data
    vars(multiprocessing.spawn)["get_preparation_data"] = lambda name: {
        **usual_data(name),
        "tinytensor": _InWorker(),
    }
    if "forkserver" in multiprocessing.get_all_start_methods():
        # By default the server imports the main script, and it would do so without the alias.
        multiprocessing.set_forkserver_preload(["tinytensor"])


def as_torch() -> ModuleType:
    """Make `import torch` give tinytensor from now on, and return that module.

    Call it before anything imports PyTorch. It installs nothing, and lasts as long as the process.
    """
    if not any(isinstance(finder, _Alias) for finder in sys.meta_path):
        if sys.modules.get("torch") is not None:
            raise RuntimeError(
                "as_torch: PyTorch is imported already, and its objects cannot mix with ours. Call "
                "as_torch() before any import of torch; in a notebook, restart the kernel first"
            )
        sys.modules.pop("torch", None)
        sys.meta_path.insert(0, _Alias())
        # Libraries that must not import torch recognise its tensors by the name of their class.
        tinytensor.Tensor.__module__ = "torch"
        _reach_workers()
    return importlib.import_module("torch")
