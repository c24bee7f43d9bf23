"""Module, the base of every layer and model: making it, converting it and printing it.

Its other parts are beside this file: `_members.py` keeps the tree of parameters, buffers and
submodules, `_state.py` saves and loads it, and `_calling.py` runs `forward` and the hooks.
"""

# ruff: noqa: F401 (programs and pickles look here for the names of those parts)

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import tinytensor
from tinytensor._cext import modules as shortcuts
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.autograd import no_grad
from tinytensor.nn.modules._calling import Calling, _forward_unimplemented
from tinytensor.nn.modules._global_hooks import (
    CALL_HOOKS,
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_buffer_registration_hooks,
    _global_forward_hooks,
    _global_forward_hooks_always_called,
    _global_forward_hooks_with_kwargs,
    _global_forward_pre_hooks,
    _global_module_registration_hooks,
    _global_parameter_registration_hooks,
    _has_any_global_hook,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from tinytensor.nn.modules._state import (
    _EXTRA_STATE_KEY_SUFFIX,
    Stateful,
    _IncompatibleKeys,
    _WrappedHook,
)
from tinytensor.nn.parameter import Buffer, Parameter
from tinytensor.utils._gradients import clear_gradients
from tinytensor.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Module"]

T = TypeVar("T", bound="Module")

_HOOK_TABLES = (
    "_backward_pre_hooks",
    "_backward_hooks",
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_state_dict_pre_hooks",
    "_state_dict_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)


def _blank_attributes() -> dict[str, Any]:
    return {
        "training": True,
        "_parameters": {},
        "_buffers": {},
        "_non_persistent_buffers_set": set(),
        "_modules": {},
        "_is_full_backward_hook": None,
        **{table: OrderedDict() for table in _HOOK_TABLES},
    }


def _conversion_target(
    device: Any = None, dtype: Any = None, non_blocking: bool = False, *, memory_format: Any = None
) -> tuple[Any, DType | None, Any]:
    """Reads the forms of `to`, whose first argument is a device, a dtype or a tensor to imitate."""
    if isinstance(device, Tensor):
        return device.device, device.dtype, memory_format
    if isinstance(device, DType):
        return None, device, memory_format
    return device, dtype, memory_format


def _addindent(s_: str, numSpaces: int) -> str:
    """Indent all lines but the first, as other libraries do in their own `__repr__`."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def _repr_block(name: str, lines: Iterable[str]) -> str:
    body = _addindent("\n".join(["", *lines]), 2)
    return f"{name}({body}\n)"


class Module(Calling, Stateful):
    """A function with state. Subclass it, assign its members in `__init__`, and write `forward`.

    Assigning a Parameter, a Buffer or another Module to an attribute registers it, so that
    `parameters()`, `state_dict()` and `to()` reach it. Call the module itself, not `forward`.
    """

    training: bool
    call_super_init = False  # whether `__init__` goes on to the next base of a subclass
    dump_patches = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            raise TypeError(f"{self._get_name()}: Module.__init__ takes no arguments")
        self.__dict__.update(_blank_attributes())
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__getattr__ is _GETATTR and cls.__getattribute__ is object.__getattribute__:
            shortcuts.shorten_attribute_access(cls)
        if (cls.__call__, cls._call_impl) == _CALLS:
            shortcuts.shorten_calls(cls)

    def __getstate__(self) -> dict[str, Any]:
        return dict(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_blank_attributes() | state)

    def train(self, mode: bool = True) -> Self:
        """Set `training` here and below, which dropout and batch normalisation read."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: 'mode' must be True or False, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or fill it with zeros."""
        clear_gradients(self.parameters(), set_to_none)

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module, children before their parent."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Convert every tensor. Parameters stay the same objects, so ties and optimizers hold."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for parameter in self._parameters.values():
                if parameter is not None:
                    _convert_in_place(parameter, fn)
        for name, buffer in self._buffers.items():
            self._buffers[name] = None if buffer is None else fn(buffer)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Change device, dtype or memory format in place. Takes what `Tensor.to` takes.

        Integer tensors keep their dtype, and only those of rank 4 or 5 take a memory format.
        """
        device, dtype, memory_format = _conversion_target(*args, **kwargs)
        probe = tinytensor.empty(0, device="cpu").to(device=device, dtype=dtype)
        if not (probe.is_floating_point() or probe.is_complex()):
            raise TypeError(f"to: a module's dtype must be floating-point or complex, got {dtype}")
        ranks = {tinytensor.channels_last: (4,), tinytensor.channels_last_3d: (5,)}

        def convert(tensor: Tensor) -> Tensor:
            inexact = tensor.is_floating_point() or tensor.is_complex()
            tensor = tensor.to(device=device, dtype=dtype if inexact else None)
            if memory_format is not None and tensor.dim() in ranks.get(memory_format, (4, 5)):
                return tensor.to(memory_format=memory_format)
            return tensor

        return self._apply(convert)

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        """Move to `device` without copying values, as a model built on `meta` must."""
        return self._apply(lambda tensor: tinytensor.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        """`to("cpu")`."""
        return self.to("cpu")

    def _to_accelerator(self, kind: str, device: Any) -> Self:
        return self.to(f"{kind}:{device}" if isinstance(device, int) else device or kind)

    def cuda(self, device: Any = None) -> Self:
        """Move to a CUDA device, given by name or number."""
        return self._to_accelerator("cuda", device)

    def xpu(self, device: Any = None) -> Self:
        """Move to an XPU device, for which a plugin must be installed."""
        return self._to_accelerator("xpu", device)

    def ipu(self, device: Any = None) -> Self:
        """As `xpu`, for an IPU."""
        return self._to_accelerator("ipu", device)

    def mtia(self, device: Any = None) -> Self:
        """As `xpu`, for an MTIA device."""
        return self._to_accelerator("mtia", device)

    def share_memory(self) -> Self:
        """Move every tensor to memory that other processes can map."""
        return self._apply(lambda tensor: tensor.share_memory_())

    def type(self, dst_type: DType | str) -> Self:
        """Convert every tensor, integer ones too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def _cast_floats(self, dtype: DType) -> Self:
        return self._apply(
            lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor
        )

    def float(self) -> Self:
        """Convert the floating-point tensors to float32."""
        return self._cast_floats(tinytensor.float32)

    def double(self) -> Self:
        """Convert the floating-point tensors to float64."""
        return self._cast_floats(tinytensor.float64)

    def half(self) -> Self:
        """Convert the floating-point tensors to float16."""
        return self._cast_floats(tinytensor.float16)

    def bfloat16(self) -> Self:
        """Convert the floating-point tensors to bfloat16."""
        return self._cast_floats(tinytensor.bfloat16)

    def extra_repr(self) -> str:
        """The settings to show when the module is printed."""
        return ""

    def _settings(self, *names: str, **defaults: object) -> str:
        """`name=value` for each of `names`, and for each of `defaults` that has been changed."""
        changed = [name for name, default in defaults.items() if getattr(self, name) != default]
        return ", ".join(f"{name}={getattr(self, name)}" for name in (*names, *changed))

    def __repr__(self) -> str:
        settings = self.extra_repr()
        if not self._modules and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        children = [f"({name}): {child!r}" for name, child in self._modules.items()]
        return _repr_block(self._get_name(), [settings, *children] if settings else children)


def _convert_in_place(parameter: Tensor, convert: Callable[[Tensor], Tensor]) -> None:
    pairs = [(old, convert(old)) for old in (parameter, parameter.grad) if old is not None]
    for old, new in pairs:
        if new is not old:
            old.data = new


_GETATTR, _CALLS = Module.__getattr__, (Module.__call__, Module._call_impl)
shortcuts.watch_hooks(CALL_HOOKS)
