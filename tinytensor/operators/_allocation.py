"""What all factories share: the options that say what kind of tensor to make."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor import _types
from tinytensor._cext import transfer, views
from tinytensor._cext.dtypes import DType, get_default_dtype
from tinytensor._cext.layout import allocate, allocate_like
from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor
from tinytensor.devices import Backend, OutOfMemoryError, get_backend

Device = _types.device | str | int | None
Layout = _types.layout | None
Format = _types.memory_format | None

# The factories that take a sparse layout, and then store nothing.
_SPARSE_MAKERS = ("empty", "empty_like", "new_empty", "new_zeros", "zeros", "zeros_like")


def backend_for(name: str, layout: Layout, device: Device, model: Tensor | None = None) -> Backend:
    """The back end that the options ask for. With no device, that of `model` or the default."""
    if layout is not None and layout is not _types.strided:
        raise TypeError(f"{name}: 'layout' must be tinytensor.strided, got {layout!r}")
    if device is not None:
        return get_backend(device)
    return get_backend(_types.default.device) if model is None else model._backend


def set_default_device(device: Device) -> None:
    """Make this thread's factories use `device` when a call names none. None means the cpu."""
    _types.default.device = None if device is None else _types.device(device)


def get_default_device() -> _types.device:
    """Where this thread's factories put a tensor when the call names no device."""
    return get_backend(_types.default.device).device


def or_default(device: Device) -> Device:
    """`device`, or else the default that the program has set, if any."""
    return _types.default.device if device is None else device


def blank(
    name: str,
    size: Sequence[int],
    dtype: DType | None,
    layout: Layout,
    device: Device,
    model: Tensor | None = None,
    memory_format: Format = None,
) -> Tensor:
    """An uninitialised tensor. Options that are None follow `model`, if there is one."""
    is_sparse = layout is not None and layout in _types.SPARSE_LAYOUTS and name in _SPARSE_MAKERS
    backend = backend_for(name, None if is_sparse else layout, device, model)
    if dtype is None:
        dtype = get_default_dtype() if model is None else model.dtype
    if is_sparse:
        constructors = first_use(f"{__package__}.sparse.constructors")
        return constructors.sparse_zeros(name, size, layout, dtype, backend.device)
    try:
        return allocate(backend, size, dtype, memory_format)
    except (RuntimeError, OverflowError) as error:
        if type(error) not in (RuntimeError, OverflowError, OutOfMemoryError):
            raise  # a plugin's own, whose author needs the traceback
        kind = OutOfMemoryError if isinstance(error, OutOfMemoryError) else RuntimeError
        raise kind(f"{name}: {error}") from None


def blank_like(
    name: str,
    model: Tensor,
    dtype: DType | None,
    layout: Layout,
    device: Device,
    memory_format: Format,
) -> Tensor:
    """An uninitialised tensor with the shape of `model`, and by default its order in memory."""
    keeps_order = memory_format is None or memory_format is _types.preserve_format
    if keeps_order and (layout is None or layout is _types.strided):
        return allocate_like(model, dtype, backend_for(name, layout, device, model))
    return blank(name, model.shape, dtype, layout, device, model, memory_format)


def can_pin() -> bool:
    """Whether there is a GPU. Without one, `pin_memory=True` gives ordinary memory."""
    try:
        get_backend("cuda")
    except (RuntimeError, ImportError):
        return False
    return True


def pinned_copy(input: Tensor, device: Device) -> Tensor:
    if input._backend is not get_backend("cpu"):
        raise RuntimeError(
            f"pin_memory: only a cpu tensor can be pinned, not one on {input.device}"
        )
    strides = input.stride()
    nbytes = views.elements_needed(input.shape, strides, 0) * input.dtype.itemsize
    memory = get_backend(device).allocate_pinned(nbytes)
    result = views.from_storage(memory, input.dtype, input.shape, strides, 0)
    transfer.copy_into(result, input)
    return result


def as_leaf(result: Tensor, requires_grad: bool, pin_memory: bool = False) -> Tensor:
    if pin_memory and can_pin():
        is_dense = result.layout is _types.strided
        result = pinned_copy(result, "cuda") if is_dense else result.pin_memory()
    if requires_grad:
        result.requires_grad = True
    return result
