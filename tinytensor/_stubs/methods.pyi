# Written by tools/generate_stubs.py from the declared operators; run `make stubs` to update it.
# mypy: disable-error-code="override, overload-overlap, misc"

from builtins import bool as _bool
from builtins import int as _int
from collections.abc import Callable
from typing import Any, overload

from tinytensor._cext.dtypes import DType
from tinytensor._cext.tensor import TensorBase
from tinytensor._numpy import Array
from tinytensor._tensor import Tensor
from tinytensor._types import memory_format
from tinytensor.autograd import _backward
from tinytensor.autograd._hooks import RemovableHandle
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._allocation import Device, Format, Layout
from tinytensor.operators.declare import Ints

class TensorMethods(TensorBase):
    def __add__(self, other: Operand) -> Tensor: ...
    def __array__(self, dtype: Any = None, copy: _bool | None = None) -> Array: ...
    __array_priority__: Any
    def __array_wrap__(
        self, array: Array, context: Any = None, return_scalar: _bool = False
    ) -> Tensor:
        """The result of a NumPy ufunc on a tensor is a tensor again."""
    def __bool__(self) -> _bool:
        """Whether the only element differs from zero."""
    def __complex__(self) -> Any: ...
    def __float__(self) -> Any: ...
    def __iadd__(self, other: Operand) -> Tensor: ...
    def __imul__(self, other: Operand) -> Tensor: ...
    def __index__(self) -> _int: ...
    def __int__(self) -> Any: ...
    def __mul__(self, other: Operand) -> Tensor: ...
    def __neg__(self) -> Tensor:
        """Each element with its sign turned."""
    def __radd__(self, other: Operand) -> Tensor: ...
    def __rmul__(self, other: Operand) -> Tensor: ...
    __torch_function__: Any
    _make_subclass: Any
    def _restride(
        self, size: _int | Ints, stride: _int | Ints, offset: _int, dtype: DType | None = None
    ) -> Tensor:
        """Any geometry over the storage. `dtype` may only switch between real and complex."""
    def add(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`input + alpha * other`."""
    def add_(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`add`, stored in place."""
    def as_subclass(self, cls: type[Tensor]) -> Tensor:
        """A view of the whole tensor that has the class `cls`. Gradients flow through it."""
    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: _bool | None = None,
        create_graph: _bool = False,
        inputs: _backward.Tensors | None = None,
    ) -> None:
        """Add the gradient of this tensor to the `.grad` of the leaves; see `autograd.backward`."""
    def bfloat16(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as bfloat16."""
    def bool(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as bool."""
    def byte(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as uint8."""
    def cdouble(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as complex128."""
    def cfloat(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as complex64."""
    def char(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int8."""
    def clone(self, *, memory_format: memory_format | None = None) -> Tensor:
        """A copy with memory of its own, through which gradients still flow."""
    def contiguous(self, *, memory_format: memory_format = ...) -> Tensor:
        """The tensor itself if it lies in memory as `memory_format` says, and otherwise such a copy."""
    def copy_(self, src: Operand, non_blocking: _bool = False) -> Tensor:
        """Overwrite the elements with `src`, broadcast, converted and moved as needed."""
    def cpu(self, memory_format: Format = None) -> Tensor:
        """The tensor on the cpu."""
    data: Tensor
    def detach(self) -> Tensor:
        """The same memory and version counter, cut off from the tape."""
    def double(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as float64."""
    def fill_(self, value: Operand) -> Tensor:
        """Set every element to `value`, a number or a 0-d tensor."""
    def float(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as float32."""
    def half(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as float16."""
    def int(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int32."""
    def is_nonzero(self) -> _bool:
        """Whether the only element differs from zero."""
    def item(self) -> Any:
        """The only element, as a Python number."""
    def long(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int64."""
    def mul(self, other: Operand) -> Tensor:
        """The product of each pair of elements."""
    def mul_(self, other: Operand) -> Tensor:
        """`mul`, stored in place."""
    def multiply(self, other: Operand) -> Tensor:
        """The product of each pair of elements."""
    def multiply_(self, other: Operand) -> Tensor:
        """`mul`, stored in place."""
    def neg(self) -> Tensor:
        """Each element with its sign turned."""
    def neg_(self) -> Tensor:
        """`neg`, stored in place."""
    def negative(self) -> Tensor:
        """Each element with its sign turned."""
    def negative_(self) -> Tensor:
        """`neg`, stored in place."""
    @overload
    def new_empty(
        self,
        size: _int | Ints,
        *,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """An uninitialised tensor, by default of this dtype and on this device."""
    @overload
    def new_empty(
        self,
        *size: _int,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """An uninitialised tensor, by default of this dtype and on this device."""
    def new_empty_strided(
        self,
        size: _int | Ints,
        stride: _int | Ints,
        *,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """`empty_strided`, by default of this dtype and on this device."""
    def new_full(
        self,
        size: _int | Ints,
        fill_value: Number,
        *,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """`fill_value` everywhere, by default of this dtype and on this device."""
    @overload
    def new_ones(
        self,
        size: _int | Ints,
        *,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """Ones, by default of this dtype and on this device."""
    @overload
    def new_ones(
        self,
        *size: _int,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """Ones, by default of this dtype and on this device."""
    def new_tensor(
        self,
        data: Any,
        *,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """A new leaf with a copy of `data`, by default of this dtype and on this device."""
    @overload
    def new_zeros(
        self,
        size: _int | Ints,
        *,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """Zeros, by default of this dtype and on this device."""
    @overload
    def new_zeros(
        self,
        *size: _int,
        dtype: DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """Zeros, by default of this dtype and on this device."""
    def numpy(self, *, force: _bool = False) -> Array:
        """An array over the same memory. `force` first detaches the tensor and moves it to the cpu."""
    def register_hook(self, hook: Callable[[Tensor], Any]) -> RemovableHandle:
        """Call `hook(grad)` with each gradient of this tensor. It may return one to use instead."""
    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook(leaf)` each time that `backward` has updated the `.grad` of this leaf."""
    def retain_grad(self) -> None:
        """Have `backward` fill in `.grad` here too, although this tensor is not a leaf."""
    @property
    def retains_grad(self) -> _bool: ...
    def short(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int16."""
    def to(
        self,
        *args: Any,
        device: Device = None,
        dtype: DType | None = None,
        non_blocking: _bool = False,
        copy: _bool = False,
        memory_format: Format = None,
    ) -> Tensor:
        """The tensor on another device or in another dtype; itself if nothing would change."""
    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers; a 0-d tensor gives one number."""
    def type_as(self, other: Tensor) -> Tensor:
        """The tensor with the dtype and the device of `other`."""
    def zero_(self) -> Tensor:
        """Set every element to zero."""
