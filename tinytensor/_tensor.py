"""The Tensor class. Its state is in the compiled base, and the operators attach its methods."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tinytensor import _types
from tinytensor._cext.tensor import TensorBase, install_tensor_class
from tinytensor._lazy import first_use

if TYPE_CHECKING:
    from typing_extensions import Self

    from tinytensor._stubs.methods import TensorMethods as _Base
else:
    _Base = TensorBase


def _is_on(device_type: str) -> property:
    return property(
        lambda self: self.device.type == device_type,
        doc=f"Whether the elements are stored on a {device_type} device.",
    )


class Tensor(_Base):
    """A strided view of typed elements on one device, which can record how it was computed."""

    if TYPE_CHECKING:  # `_legacy.py` and `_display.py` attach these

        def __new__(cls, *args: Any, device: _types.device | str | None = None) -> Self: ...
        def __repr__(self) -> str: ...

    __hash__ = object.__hash__

    layout = _types.strided
    is_sparse = is_sparse_csr = is_quantized = is_nested = is_mkldnn = volatile = False
    is_cpu, is_cuda, is_meta = _is_on("cpu"), _is_on("cuda"), _is_on("meta")
    is_mps, is_xpu, is_xla = _is_on("mps"), _is_on("xpu"), _is_on("xla")

    ndimension = dense_dim = TensorBase.dim
    nelement = TensorBase.numel

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements, gaps not counted."""
        return self.numel() * self.dtype.itemsize

    def element_size(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    def is_floating_point(self) -> bool:
        """Whether the dtype is a real floating-point one."""
        return self.dtype.is_floating_point

    def is_complex(self) -> bool:
        """Whether the dtype is a complex one."""
        return self.dtype.is_complex

    def is_signed(self) -> bool:
        """Whether the dtype can hold negative numbers."""
        return self.dtype.is_signed

    def to_dense(self, dtype: Any = None, *, masked_grad: bool | None = None) -> Tensor:
        """The tensor with all of its elements stored; converted, if `dtype` is given.

        A sparse tensor gets a gradient for those that it stores, unless `masked_grad` is False.
        """
        dense = self._filled_in(masked_grad is not False)
        return dense if dtype is None else dense.to(dtype)

    def _filled_in(self, is_masked: bool) -> Tensor:
        return self

    def to_padded_tensor(self, padding: float, output_size: Any = None) -> Tensor:
        """A nested tensor as a dense one; see `nested.to_padded_tensor`."""
        return first_use("tinytensor.nested").to_padded_tensor(self, padding, output_size)

    def sparse_dim(self) -> int:
        """How many dimensions are sparse: none."""
        return 0

    def get_device(self) -> int:
        """The index of the device, or -1 if it has none, as the cpu does not."""
        return -1 if self.device.index is None else self.device.index

    def requires_grad_(self, requires_grad: bool = True) -> Tensor:
        """Set `requires_grad`, and return the tensor."""
        self.requires_grad = requires_grad
        return self


def attach(**members: Any) -> None:
    """Give Tensor methods and attributes that are written in the layers above it."""
    for name, member in members.items():
        setattr(Tensor, name, member)


def is_tensor(obj: Any, /) -> bool:
    """Whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


install_tensor_class(Tensor)
