"""Carries tensors between the libraries as raw bytes, so that no operator under test takes part."""

import ctypes

import torch

import tinytensor
from tinytensor import _types
from tinytensor._cext import layout, transfer, views
from tinytensor.devices import get_backend


def name_of(constant):
    """A dtype's, layout's or memory format's name, which both libraries print alike."""
    return str(constant).removeprefix("torch.")


def from_torch(tensor, device="cpu"):
    """A tinytensor leaf with the same geometry over a copy of the whole storage."""
    tensor = tensor.detach().resolve_conj().resolve_neg()
    storage = tensor.untyped_storage()
    memory = layout.allocate(get_backend(), (storage.nbytes(),), tinytensor.uint8)
    ctypes.memmove(memory.data_ptr(), storage.data_ptr(), storage.nbytes())
    if device != "cpu":
        host, memory = memory, layout.allocate(get_backend(device), memory.shape, memory.dtype)
        transfer.copy_into(memory, host)
    geometry = tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
    dtype = getattr(tinytensor, name_of(tensor.dtype))
    return views.from_storage(memory.untyped_storage(), dtype, *geometry)


def to_torch(tensor):
    """The reverse of `from_torch`; the result is on the cpu."""
    dtype = getattr(torch, name_of(tensor.dtype))
    if tensor.numel() == 0:
        return torch.empty(tuple(tensor.shape), dtype=dtype)
    storage = tensor.untyped_storage()
    host = transfer.to_host(views.from_storage(storage, tinytensor.uint8, (len(storage),), (1,), 0))
    memory = torch.UntypedStorage(len(storage))
    ctypes.memmove(memory.data_ptr(), host.data_ptr(), len(storage))
    geometry = tensor.storage_offset(), tuple(tensor.shape), tensor.stride()
    return torch.empty(0, dtype=dtype).set_(memory, *geometry)


def bytes_of(tensor):
    """A cpu tensor's whole storage. By address: a memoryview would stop it from being resized."""
    storage = tensor.untyped_storage()
    return ctypes.string_at(storage.data_ptr(), storage.nbytes())


def map_leaves(function, value):
    """Apply `function` to everything inside nested lists, tuples and dicts."""
    if type(value) in (list, tuple):
        return type(value)(map_leaves(function, item) for item in value)
    if type(value) is dict:
        return {key: map_leaves(function, item) for key, item in value.items()}
    return function(value)


def tensors_in(value):
    """The tensors of either library inside nested lists, tuples and dicts, in order."""
    if isinstance(value, (torch.Tensor, tinytensor.Tensor)):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


def translate(arguments, device="cpu"):
    """PyTorch's arguments as tinytensor's."""

    def convert(value):
        if isinstance(value, torch.Tensor):
            return from_torch(value, device)
        if isinstance(value, (torch.memory_format, torch.layout)):
            return getattr(_types, name_of(value))
        if isinstance(value, torch.dtype):
            return getattr(tinytensor, name_of(value))
        return value

    return map_leaves(convert, arguments)
