"""Small private helpers and type names of PyTorch that libraries have come to rely on."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import tinytensor
from tinytensor import Tensor, _overrides, _types
from tinytensor._cext.state import thread_state
from tinytensor.autograd.function import _transform
from tinytensor.compat.registry import borrow, defer, provide, provided

_Message = Callable[[], str] | None


@provided("")
def _assert(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


@provided("")
def _check_with(error_type: type[Exception], cond: Any, message: _Message = None) -> None:
    if not cond:
        raise error_type("a checked condition does not hold" if message is None else message())


@provided("")
def _check_tensor_all_with(error_type: type, cond: Tensor, message: _Message = None) -> None:
    _check_with(error_type, cond.all(), message)


provide(
    "",
    _check=lambda cond, message=None: _check_with(RuntimeError, cond, message),
    _check_value=lambda cond, message=None: _check_with(ValueError, cond, message),
    _check_is_size=lambda size, message=None: _check_with(RuntimeError, size >= 0, message),
    _check_tensor_all=lambda cond, message=None: _check_with(RuntimeError, cond.all(), message),
    _assert_async=lambda cond, message="failed": _check_with(RuntimeError, cond, lambda: message),
    _is_functional_tensor=lambda tensor: False,
    sym_int=int,
    sym_float=float,
    sym_max=max,
    sym_min=min,
    sym_not=lambda value: not value,
    legacy_contiguous_format=_types.contiguous_format,
    TensorType=type("TensorType", (), {}),
)


@provided("")
def _softmax_backward_data(grad: Tensor, output: Tensor, dim: int, input_dtype: Any) -> Tensor:
    return (output * (grad - (grad * output).sum(dim, keepdim=True))).to(input_dtype)


@provided("")
def _shape_as_tensor(input: Tensor) -> Tensor:
    return tinytensor.tensor(input.shape, dtype=tinytensor.int64)


@provided("_C._nn")
def _parse_to(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """The device, dtype, `non_blocking` and memory format in the arguments of `Tensor.to`."""
    for value in (*args, kwargs.pop("tensor", None)):
        if isinstance(value, Tensor):
            kwargs.update(device=value.device, dtype=value.dtype)
        elif isinstance(value, (bool, tinytensor.dtype)):
            kwargs["non_blocking" if isinstance(value, bool) else "dtype"] = value
        elif value is not None:
            kwargs["device"] = value
    named = Tensor.to.bind(tinytensor.empty(0), **kwargs)  # type: ignore[attr-defined]
    device = None if named["device"] is None else _types.device(named["device"])
    return device, named["dtype"], named["non_blocking"], named["memory_format"]


@provided("utils")
def swap_tensors(t1: Tensor, t2: Tensor) -> None:
    """Exchange all that two leaves hold, and keep their identities."""
    if not (t1.is_leaf and t2.is_leaf):
        raise RuntimeError("swap_tensors: tinytensor can swap only tensors with no history")
    held = [(type(t), vars(t), t.data, t.requires_grad, t.grad) for t in (t2, t1)]
    for tensor, (kind, attributes, data, requires_grad, grad) in zip((t1, t2), held, strict=True):
        tensor.grad, tensor.requires_grad = None, False
        tensor.__class__, tensor.__dict__, tensor.data = kind, attributes, data
        tensor.requires_grad, tensor.grad = requires_grad, grad


@provided("__config__")
def show() -> str:
    from tinytensor import _info  # slow to import

    return "\n".join(_info.lines())


@contextlib.contextmanager
def _without_overrides() -> Iterator[None]:
    state = thread_state()
    before, state.overrides_enabled = state.overrides_enabled, False
    try:
        yield
    finally:
        state.overrides_enabled = before


provide(
    "_C",
    DisableTorchFunction=_without_overrides,
    DisableTorchFunctionSubclass=_without_overrides,
    _disabled_torch_function_impl=_overrides.disabled,
    _log_api_usage_once=lambda event: None,  # tinytensor reports nothing to anyone
    _are_functorch_transforms_active=lambda: _transform() is not None,
    _len_torch_dispatch_stack=lambda: 0,
    _get_privateuse1_backend_name=lambda: "privateuseone",
    _get_default_device=lambda: tinytensor.get_default_device().type,
    _TensorMeta=type,
    TensorBase=Tensor,
    _TensorBase=Tensor,
)
provide("_utils", _element_size=lambda dtype: dtype.itemsize)
provide("utils._python_dispatch", is_traceable_wrapper_subclass=lambda tensor: False)
provide("_prims_common", is_contiguous_or_false=Tensor.is_contiguous)
provide("onnx.operators", shape_as_tensor=_shape_as_tensor)
# What PyTorch's modules happen to import, and programs then take from them.
provide(", nn.functional, functional", torch=tinytensor)
provide("nn.functional, functional", Tensor=Tensor)
provide("nn.functional", math=math)
defer("functional", F=lambda: tinytensor.nn.functional)
borrow("nn.functional", "nn", "grad")
borrow("nn.functional", "overrides", "handle_torch_function has_torch_function")
borrow("nn.functional", "overrides", "has_torch_function_unary has_torch_function_variadic")
borrow(
    "functional",
    "",
    """atleast_1d atleast_2d atleast_3d block_diag broadcast_shapes broadcast_tensors cartesian_prod
    cdist einsum istft meshgrid norm split stft tensordot unique unique_consecutive""",
)
borrow("", "_C", "DisableTorchFunction DisableTorchFunctionSubclass")
borrow("_C", "", "Size Generator device dtype")
provide("serialization", MAP_LOCATION=Any, FILE_LIKE=Any)
borrow("utils._foreach_utils", "optim.optimizer", "_group_tensors_by_device_and_dtype")
borrow("utils.model_zoo", "hub", "tqdm load_url")

provide(
    "types",
    Number=int | float | bool,
    Device=_types.device | str | int | None,
    Storage=tinytensor.UntypedStorage,
    Tensor=Tensor,
    _bool=bool,
    _int=int,
    _float=float,
    _device=_types.device,
    _dtype=tinytensor.dtype,
    _layout=_types.layout,
    _size=_types.Size | list[int] | tuple[int, ...],
)
