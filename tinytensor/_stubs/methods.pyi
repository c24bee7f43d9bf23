# Written by tools/generate_stubs.py from the declared operators; run `make stubs` to update it.
# mypy: disable-error-code="override, overload-overlap, misc"

from builtins import bool as _bool
from builtins import float as _float
from builtins import int as _int
from builtins import type as _type
from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload

from tinytensor import _types
from tinytensor._cext.dtypes import DType
from tinytensor._cext.tensor import TensorBase
from tinytensor._numpy import Array
from tinytensor._pickling import Recipe
from tinytensor._tensor import Tensor
from tinytensor._types import memory_format
from tinytensor.autograd import _backward
from tinytensor.autograd._hooks import RemovableHandle
from tinytensor.devices.generator import Generator
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._allocation import Device, Format, Layout
from tinytensor.operators.declare import Ints, StrictBool
from tinytensor.operators.summaries.histograms import _Range

class TensorMethods(TensorBase):
    @property
    def H(self) -> Tensor: ...
    @property
    def T(self) -> Tensor: ...
    def __abs__(self) -> Tensor:
        """The distance of each element from zero."""
    def __add__(self, other: Operand) -> Tensor: ...
    def __and__(self, other: Operand) -> Tensor: ...
    def __array__(self, dtype: Any = None, copy: _bool | None = None) -> Array: ...
    __array_priority__: Any
    def __array_wrap__(
        self, array: Array, context: Any = None, return_scalar: _bool = False
    ) -> Tensor:
        """The result of a NumPy ufunc on a tensor is a tensor again."""
    def __bool__(self) -> _bool:
        """Whether the only element differs from zero."""
    def __complex__(self) -> Any: ...
    def __contains__(self, element: Any) -> _bool:
        """Whether any element equals `element`, which is broadcast if it is a tensor."""
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def __deepcopy__(self, memo: dict[_int, Any]) -> Tensor:
        """As a pickle would copy it, but with `grad` too."""
    def __delitem__(self, index: Any) -> None: ...
    def __div__(self, other: Operand) -> Tensor: ...
    def __dlpack__(
        self,
        *,
        stream: _int | None = None,
        max_version: tuple[_int, _int] | None = None,
        dl_device: tuple[_int, _int] | None = None,
        copy: _bool | None = None,
    ) -> Any:
        """A capsule for another library's `from_dlpack`."""
    def __dlpack_device__(self) -> tuple[_int, _int]: ...
    def __eq__(self, other: Operand) -> Tensor: ...
    def __float__(self) -> Any: ...
    def __floordiv__(self, other: Operand) -> Tensor: ...
    def __format__(self, format_spec: str) -> str:
        """A 0-d tensor formats as its number. So does any other of one element, given a format."""
    def __ge__(self, other: Operand) -> Tensor: ...
    def __getitem__(self, index: Any) -> Tensor:
        """A view for ints, slices, None and `...`. Tensors, lists and masks make it a copy."""
    def __gt__(self, other: Operand) -> Tensor: ...
    def __iadd__(self, other: Operand) -> Tensor: ...
    def __iand__(self, other: Operand) -> Tensor: ...
    def __idiv__(self, other: Operand) -> Tensor: ...
    def __ifloordiv__(self, other: Operand) -> Tensor: ...
    def __ilshift__(self, other: Operand) -> Tensor: ...
    def __imod__(self, other: Operand) -> Tensor: ...
    def __imul__(self, other: Operand) -> Tensor: ...
    def __index__(self) -> _int: ...
    def __int__(self) -> Any: ...
    def __invert__(self) -> Tensor:
        """`bitwise_not`, with the error that Python gives for an operand that `~` does not take."""
    def __ior__(self, other: Operand) -> Tensor: ...
    def __ipow__(self, other: Operand) -> Tensor: ...
    def __irshift__(self, other: Operand) -> Tensor: ...
    def __isub__(self, other: Operand) -> Tensor: ...
    def __iter__(self) -> Iterator[Tensor]:
        """The entries along dimension 0."""
    def __itruediv__(self, other: Operand) -> Tensor: ...
    def __ixor__(self, other: Operand) -> Tensor: ...
    def __le__(self, other: Operand) -> Tensor: ...
    def __lshift__(self, other: Operand) -> Tensor: ...
    def __lt__(self, other: Operand) -> Tensor: ...
    def __matmul__(self, other: Tensor) -> Tensor: ...
    def __mod__(self, other: Operand) -> Tensor: ...
    def __mul__(self, other: Operand) -> Tensor: ...
    def __ne__(self, other: Operand) -> Tensor: ...
    def __neg__(self) -> Tensor:
        """Each element with its sign turned."""
    def __or__(self, other: Operand) -> Tensor: ...
    def __pos__(self) -> Tensor:
        """The tensor itself."""
    def __pow__(self, other: Operand) -> Tensor: ...
    def __radd__(self, other: Operand) -> Tensor: ...
    def __rand__(self, other: Operand) -> Tensor: ...
    def __rdiv__(self, other: Operand) -> Tensor: ...
    def __reduce__(self) -> Recipe:
        """The values, the class, the attributes and `requires_grad`; neither `grad` nor history."""
    def __reversed__(self) -> Tensor:
        """A copy with the entries along dimension 0 in reverse order."""
    def __rfloordiv__(self, other: Operand) -> Tensor: ...
    def __rlshift__(self, other: Operand) -> Tensor: ...
    def __rmatmul__(self, other: Tensor) -> Tensor: ...
    def __rmod__(self, other: Operand) -> Tensor: ...
    def __rmul__(self, other: Operand) -> Tensor: ...
    def __ror__(self, other: Operand) -> Tensor: ...
    def __rpow__(self, other: Operand) -> Tensor: ...
    def __rrshift__(self, other: Operand) -> Tensor: ...
    def __rshift__(self, other: Operand) -> Tensor: ...
    def __rsub__(self, other: Operand) -> Tensor: ...
    def __rtruediv__(self, other: Operand) -> Tensor: ...
    def __rxor__(self, other: Operand) -> Tensor: ...
    def __setitem__(self, index: Any, value: Any) -> None:
        """Write a number, or a tensor that broadcasts, to the elements that `input[index]` reads."""
    def __sub__(self, other: Operand) -> Tensor: ...
    __torch_function__: Any
    def __truediv__(self, other: Operand) -> Tensor: ...
    def __xor__(self, other: Operand) -> Tensor: ...
    def _coalesced_(self, coalesced: _bool) -> Tensor:
        """Set what `is_coalesced` answers. The caller vouches for it."""
    def _indices(self) -> Tensor:
        """A COO tensor's indices as they are, coalesced or not."""
    _make_subclass: Any
    def _nnz(self) -> _int:
        """The number of stored entries; in a batch of compressed matrices, of each."""
    def _restride(
        self,
        size: _int | Ints,
        stride: _int | Ints,
        offset: _int,
        dtype: _type | DType | None = None,
    ) -> Tensor:
        """Any geometry over the storage. `dtype` may only switch between real and complex."""
    def _typed_storage(self) -> Any:
        """The memory behind this tensor, as a `TypedStorage` of its dtype."""
    def _values(self) -> Tensor:
        """The stored values as they are, coalesced or not, and cut off from the tape."""
    def abs(self) -> Tensor:
        """The distance of each element from zero."""
    def abs_(self) -> Tensor:
        """`abs`, stored in place."""
    def absolute(self) -> Tensor:
        """The distance of each element from zero."""
    def absolute_(self) -> Tensor:
        """`abs`, stored in place."""
    def acos(self) -> Tensor:
        """The angle, from 0 to pi, whose cosine is each element."""
    def acos_(self) -> Tensor:
        """`acos`, stored in place."""
    def acosh(self) -> Tensor:
        """The inverse of `cosh` that is not negative."""
    def acosh_(self) -> Tensor:
        """`acosh`, stored in place."""
    def add(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`input + alpha * other`."""
    def add_(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`add`, stored in place."""
    def addbmm(
        self, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
    ) -> Tensor:
        """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""
    def addbmm_(
        self, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
    ) -> Tensor:
        """`addbmm`, stored in place."""
    def addcdiv(self, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
        """`input + value * tensor1 / tensor2`, in one pass."""
    def addcdiv_(self, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
        """`addcdiv`, stored in place."""
    def addcmul(self, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
        """`input + value * tensor1 * tensor2`, in one pass."""
    def addcmul_(self, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
        """`addcmul`, stored in place."""
    def addmm(self, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
        """`beta * input + alpha * mm(mat1, mat2)`."""
    def addmm_(self, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
        """`addmm`, stored in place."""
    def addmv(self, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
        """`beta * input + alpha * mv(mat, vec)`."""
    def addmv_(self, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
        """`addmv`, stored in place."""
    def addr(self, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
        """`beta * input + alpha * outer(vec1, vec2)`."""
    def addr_(self, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
        """`addr`, stored in place."""
    def adjoint(self) -> Tensor:
        """The conjugate transpose of each matrix in the last two dimensions."""
    def all(self, dim: _int | Ints | None = None, keepdim: StrictBool = False) -> Tensor:
        """Whether no element is zero. The answer is bool, but uint8 for a uint8 input."""
    def allclose(
        self, other: Tensor, rtol: _float = 1e-05, atol: _float = 1e-08, equal_nan: _bool = False
    ) -> _bool:
        """Whether `isclose` holds for every pair of elements."""
    def amax(self, dim: _int | Ints | None = ..., keepdim: StrictBool = False) -> Tensor:
        """The largest element along `dim`, or of all. Ties share the gradient evenly."""
    def amin(self, dim: _int | Ints | None = ..., keepdim: StrictBool = False) -> Tensor:
        """The smallest element along `dim`, or of all. Ties share the gradient evenly."""
    def aminmax(self, *, dim: _int | None = None, keepdim: StrictBool = False) -> Any:
        """`amin` and `amax` together, as a named tuple (min, max)."""
    def angle(self) -> Tensor:
        """The angle of each element from the positive real axis, from -pi to pi."""
    def any(self, dim: _int | Ints | None = None, keepdim: StrictBool = False) -> Tensor:
        """Whether some element is not zero. The answer is bool, but uint8 for a uint8 input."""
    def apply_(self, callable: Callable[..., Any]) -> Tensor:
        """Replace each element `x` with `callable(x)`."""
    def arccos(self) -> Tensor:
        """The angle, from 0 to pi, whose cosine is each element."""
    def arccos_(self) -> Tensor:
        """`acos`, stored in place."""
    def arccosh(self) -> Tensor:
        """The inverse of `cosh` that is not negative."""
    def arccosh_(self) -> Tensor:
        """`acosh`, stored in place."""
    def arcsin(self) -> Tensor:
        """The angle, from -pi/2 to pi/2, whose sine is each element."""
    def arcsin_(self) -> Tensor:
        """`asin`, stored in place."""
    def arcsinh(self) -> Tensor:
        """The inverse of `sinh`."""
    def arcsinh_(self) -> Tensor:
        """`asinh`, stored in place."""
    def arctan(self) -> Tensor:
        """The angle, from -pi/2 to pi/2, whose tangent is each element."""
    def arctan2(self, other: Tensor) -> Tensor:
        """The angle, from -pi to pi, of the point whose x is `other` and whose y is `input`."""
    def arctan2_(self, other: Tensor) -> Tensor:
        """`atan2`, stored in place."""
    def arctan_(self) -> Tensor:
        """`atan`, stored in place."""
    def arctanh(self) -> Tensor:
        """The inverse of `tanh`."""
    def arctanh_(self) -> Tensor:
        """`atanh`, stored in place."""
    def argmax(self, dim: _int | None = None, keepdim: StrictBool = False) -> Tensor:
        """The index of the first largest element along `dim`, or in the flattened tensor."""
    def argmin(self, dim: _int | None = None, keepdim: StrictBool = False) -> Tensor:
        """The index of the first smallest element along `dim`, or in the flattened tensor."""
    def argsort(
        self, dim: _int = -1, descending: StrictBool = False, *, stable: _bool = False
    ) -> Tensor:
        """The indices that `sort` gives."""
    def argwhere(self) -> Tensor:
        """NumPy's name for `nonzero`."""
    def as_strided(
        self, size: _int | Ints, stride: _int | Ints, storage_offset: _int | None = None
    ) -> Tensor:
        """Any geometry that fits the storage. The offset counts from the start of that storage."""
    def as_strided_(
        self, size: _int | Ints, stride: _int | Ints, storage_offset: _int | None = None
    ) -> Tensor:
        """`as_strided`, stored in place."""
    def as_strided_scatter(
        self,
        src: Tensor,
        size: _int | Ints,
        stride: _int | Ints,
        storage_offset: _int | None = None,
    ) -> Tensor:
        """A copy of `input` with `src` in place of `input.as_strided(size, stride, storage_offset)`."""
    def as_subclass(self, cls: _type[Tensor]) -> Tensor:
        """A view of the whole tensor that has the class `cls`. Gradients flow through it."""
    def asin(self) -> Tensor:
        """The angle, from -pi/2 to pi/2, whose sine is each element."""
    def asin_(self) -> Tensor:
        """`asin`, stored in place."""
    def asinh(self) -> Tensor:
        """The inverse of `sinh`."""
    def asinh_(self) -> Tensor:
        """`asinh`, stored in place."""
    def atan(self) -> Tensor:
        """The angle, from -pi/2 to pi/2, whose tangent is each element."""
    def atan2(self, other: Tensor) -> Tensor:
        """The angle, from -pi to pi, of the point whose x is `other` and whose y is `input`."""
    def atan2_(self, other: Tensor) -> Tensor:
        """`atan2`, stored in place."""
    def atan_(self) -> Tensor:
        """`atan`, stored in place."""
    def atanh(self) -> Tensor:
        """The inverse of `tanh`."""
    def atanh_(self) -> Tensor:
        """`atanh`, stored in place."""
    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: _bool | None = None,
        create_graph: _bool = False,
        inputs: _backward.Tensors | None = None,
    ) -> None:
        """Add the gradient of this tensor to the `.grad` of the leaves; see `autograd.backward`."""
    def baddbmm(
        self, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
    ) -> Tensor:
        """`beta * input + alpha * bmm(batch1, batch2)`."""
    def baddbmm_(
        self, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
    ) -> Tensor:
        """`baddbmm`, stored in place."""
    def bernoulli(self, p: _float | None = None, *, generator: Generator | None = None) -> Tensor:
        """Ones with the probabilities in `input`, and zeros. With `p`, `input` gives only the form."""
    def bernoulli_(self, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
        """Set each element to 1 with probability `p`, and otherwise to 0."""
    def bfloat16(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as bfloat16."""
    def bincount(self, weights: Tensor | None = None, minlength: _int = 0) -> Tensor:
        """How often each of 0, 1, 2 and so on occurs in a vector, or the total of its `weights`."""
    def bitwise_and(self, other: Operand) -> Tensor:
        """The bits that are set in both elements."""
    def bitwise_and_(self, other: Operand) -> Tensor:
        """`bitwise_and`, stored in place."""
    def bitwise_left_shift(self, other: Operand) -> Tensor:
        """`input` moved up by `other` bits. A negative or too large count gives 0."""
    def bitwise_left_shift_(self, other: Operand) -> Tensor:
        """`bitwise_left_shift`, stored in place."""
    def bitwise_not(self) -> Tensor:
        """Each element with every bit flipped."""
    def bitwise_not_(self) -> Tensor:
        """`bitwise_not`, stored in place."""
    def bitwise_or(self, other: Operand) -> Tensor:
        """The bits that are set in either element."""
    def bitwise_or_(self, other: Operand) -> Tensor:
        """`bitwise_or`, stored in place."""
    def bitwise_right_shift(self, other: Operand) -> Tensor:
        """`input` moved down by `other` bits. A negative or too large count leaves only the sign."""
    def bitwise_right_shift_(self, other: Operand) -> Tensor:
        """`bitwise_right_shift`, stored in place."""
    def bitwise_xor(self, other: Operand) -> Tensor:
        """The bits in which the two elements differ."""
    def bitwise_xor_(self, other: Operand) -> Tensor:
        """`bitwise_xor`, stored in place."""
    def bmm(self, mat2: Tensor) -> Tensor:
        """The products of two equally long batches of matrices."""
    def bool(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as bool."""
    @overload
    def broadcast_to(self, size: _int | Ints) -> Tensor:
        """NumPy's name for `expand`."""
    @overload
    def broadcast_to(self, *size: _int) -> Tensor:
        """NumPy's name for `expand`."""
    def byte(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as uint8."""
    def cauchy_(
        self, median: _float = 0, sigma: _float = 1, *, generator: Generator | None = None
    ) -> Tensor:
        """Fill from a Cauchy distribution, which has half its mass within `sigma` of `median`."""
    def ccol_indices(self) -> Tensor:
        """The entry at which each column starts, in CSC or BSC."""
    def cdouble(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as complex128."""
    def ceil(self) -> Tensor:
        """Each element rounded upwards."""
    def ceil_(self) -> Tensor:
        """`ceil`, stored in place."""
    def cfloat(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as complex64."""
    def char(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int8."""
    def cholesky(self, upper: _bool = False) -> Tensor:
        """The older `linalg.cholesky`."""
    def cholesky_inverse(self, upper: _bool = False) -> Tensor:
        """The inverse of the matrix whose Cholesky factor is `input`."""
    def cholesky_solve(self, input2: Tensor, upper: _bool = False) -> Tensor:
        """The X for which `A @ X = input`, where `input2` is the Cholesky factor of A."""
    def chunk(self, chunks: _int, dim: _int = 0) -> tuple[Tensor, ...]:
        """At most `chunks` views along `dim`, of one length but for a shorter last."""
    def clamp(self, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        """Each element raised to at least `min`, and then lowered to at most `max`."""
    def clamp_(self, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        """`clamp`, stored in place."""
    def clamp_max(self, max: Operand) -> Tensor:
        """Each element lowered to at most `max`."""
    def clamp_max_(self, max: Operand) -> Tensor:
        """`clamp_max`, stored in place."""
    def clamp_min(self, min: Operand) -> Tensor:
        """Each element raised to at least `min`."""
    def clamp_min_(self, min: Operand) -> Tensor:
        """`clamp_min`, stored in place."""
    def clip(self, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        """Each element raised to at least `min`, and then lowered to at most `max`."""
    def clip_(self, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        """`clamp`, stored in place."""
    def clone(self, *, memory_format: memory_format | None = None) -> Tensor:
        """A copy with memory of its own, through which gradients still flow."""
    def coalesce(self) -> Tensor:
        """A COO tensor with its indices in ascending order, and the values at one place added up."""
    def col_indices(self) -> Tensor:
        """The column of each entry, in CSR or BSR."""
    def conj(self) -> Tensor:
        """The complex conjugate of each element. A real tensor is returned as it is."""
    def conj_physical(self) -> Tensor:
        """The same as `conj`."""
    def conj_physical_(self) -> Tensor:
        """`conj_physical`, stored in place."""
    def contiguous(self, *, memory_format: memory_format = ...) -> Tensor:
        """The tensor itself if it lies in memory as `memory_format` says, and otherwise such a copy."""
    def copy_(self, src: Operand, non_blocking: _bool = False) -> Tensor:
        """Overwrite the elements with `src`, broadcast, converted and moved as needed."""
    def copysign(self, other: Operand) -> Tensor:
        """The magnitude of `input` with the sign of `other`, which may be that of a zero."""
    def copysign_(self, other: Operand) -> Tensor:
        """`copysign`, stored in place."""
    def corrcoef(self) -> Tensor:
        """Pearson's correlation of each pair of rows."""
    def cos(self) -> Tensor:
        """The cosine of each element, an angle in radians."""
    def cos_(self) -> Tensor:
        """`cos`, stored in place."""
    def cosh(self) -> Tensor:
        """The hyperbolic cosine of each element."""
    def cosh_(self) -> Tensor:
        """`cosh`, stored in place."""
    def count_nonzero(self, dim: _int | Ints | None = None) -> Tensor:
        """How many elements are not zero, along `dim` or in all."""
    def cov(
        self,
        *,
        correction: _int = 1,
        fweights: Tensor | None = None,
        aweights: Tensor | None = None,
    ) -> Tensor:
        """The covariance of each pair of rows, with `correction` taken from the number of columns."""
    def cpu(self, memory_format: Format = None) -> Tensor:
        """The tensor on the cpu."""
    def cross(self, other: Tensor, dim: _int | None = None) -> Tensor:
        """As `linalg.cross`, but by default along the first dimension of size 3."""
    def crow_indices(self) -> Tensor:
        """The entry at which each row starts, in CSR or BSR."""
    def cuda(
        self, device: Device = None, non_blocking: _bool = False, memory_format: Format = None
    ) -> Tensor:
        """The tensor on a GPU, by default the current one."""
    def cummax(self, dim: _int) -> Any:
        """The largest element so far along `dim` and where it last stood, as (values, indices)."""
    def cummin(self, dim: _int) -> Any:
        """The smallest element so far along `dim` and where it last stood, as (values, indices)."""
    def cumprod(self, dim: _int, *, dtype: _type | DType | None = None) -> Tensor:
        """The product so far at each place along `dim`. The elements are converted to `dtype` first."""
    def cumprod_(self, dim: _int, *, dtype: _type | DType | None = None) -> Tensor:
        """`cumprod`, stored in place."""
    def cumsum(self, dim: _int, *, dtype: _type | DType | None = None) -> Tensor:
        """The total so far at each place along `dim`. The elements are converted to `dtype` first."""
    def cumsum_(self, dim: _int, *, dtype: _type | DType | None = None) -> Tensor:
        """`cumsum`, stored in place."""
    data: Tensor
    def deg2rad(self) -> Tensor:
        """Each angle in degrees as radians."""
    def deg2rad_(self) -> Tensor:
        """`deg2rad`, stored in place."""
    def dequantize(self) -> Any:
        """The float32 values that a quantized tensor stands for; a tuple of them for a list."""
    def det(self) -> Tensor:
        """The determinant of each matrix."""
    def detach(self) -> Tensor:
        """The same memory and version counter, cut off from the tape."""
    def detach_(self) -> Tensor:
        """Cut the tensor off from the tape, making it a leaf that needs no gradient."""
    def diag(self, diagonal: _int = 0) -> Tensor:
        """A matrix with a vector on a diagonal, or a copy of that diagonal of a matrix."""
    def diag_embed(self, offset: _int = 0, dim1: _int = -2, dim2: _int = -1) -> Tensor:
        """Square matrices across `dim1` and `dim2` of the result, with `input` on one diagonal."""
    def diagflat(self, offset: _int = 0) -> Tensor:
        """A square matrix with all the elements, in row-major order, on one diagonal."""
    def diagonal(self, offset: _int = 0, dim1: _int = 0, dim2: _int = 1) -> Tensor:
        """The diagonal across two dimensions, as a new last one. A positive `offset` lies above it."""
    def diagonal_scatter(
        self, src: Tensor, offset: _int = 0, dim1: _int = 0, dim2: _int = 1
    ) -> Tensor:
        """A copy of `input` with `src` in place of `input.diagonal(offset, dim1, dim2)`."""
    def diff(
        self,
        n: _int = 1,
        dim: _int = -1,
        prepend: Tensor | None = None,
        append: Tensor | None = None,
    ) -> Tensor:
        """Each element minus the one before it along `dim`, `n` times over. Booleans give xor."""
    def digamma(self) -> Tensor:
        """The derivative of `lgamma`."""
    def digamma_(self) -> Tensor:
        """`digamma`, stored in place."""
    def dim_order(
        self, *, ambiguity_check: _bool | Sequence[_types.memory_format] = False
    ) -> tuple[_int, ...]:
        """The dimensions in the order of memory, outermost first."""
    def dist(self, other: Tensor, p: _float = 2) -> Tensor:
        """The p-norm of `input - other`."""
    def div(self, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        """The quotient: exact, or rounded towards zero ("trunc") or downwards ("floor")."""
    def div_(self, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        """`div`, stored in place."""
    def divide(self, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        """The quotient: exact, or rounded towards zero ("trunc") or downwards ("floor")."""
    def divide_(self, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        """`div`, stored in place."""
    def dot(self, tensor: Tensor) -> Tensor:
        """The sum of the products of two vectors' elements."""
    def double(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as float64."""
    def dsplit(
        self,
        indices_or_sections: Any = None,
        *,
        sections: _int | None = None,
        indices: _int | Ints | None = None,
    ) -> tuple[Tensor, ...]:
        """`tensor_split` along dimension 2. Sections must come out equal."""
    def eq(self, other: Operand) -> Tensor:
        """Where `input == other`."""
    def eq_(self, other: Operand) -> Tensor:
        """`eq`, stored in place."""
    def equal(self, other: Tensor) -> _bool:
        """Whether two tensors have the same shape and the same values."""
    def erf(self) -> Tensor:
        """The error function of each element."""
    def erf_(self) -> Tensor:
        """`erf`, stored in place."""
    def erfc(self) -> Tensor:
        """`1 - erf(input)`, with all its digits for large elements."""
    def erfc_(self) -> Tensor:
        """`erfc`, stored in place."""
    def erfinv(self) -> Tensor:
        """The inverse of `erf`."""
    def erfinv_(self) -> Tensor:
        """`erfinv`, stored in place."""
    def exp(self) -> Tensor:
        """e to the power of each element."""
    def exp2(self) -> Tensor:
        """2 to the power of each element."""
    def exp2_(self) -> Tensor:
        """`exp2`, stored in place."""
    def exp_(self) -> Tensor:
        """`exp`, stored in place."""
    @overload
    def expand(self, size: _int | Ints, *, implicit: _bool = False) -> Tensor:
        """Repeat dimensions of size 1, and add leading ones, without a copy. -1 keeps a size."""
    @overload
    def expand(self, *size: _int, implicit: _bool = False) -> Tensor:
        """Repeat dimensions of size 1, and add leading ones, without a copy. -1 keeps a size."""
    def expand_as(self, other: Tensor) -> Tensor:
        """`expand` to the shape of `other`."""
    def expm1(self) -> Tensor:
        """`exp(input) - 1`, with all its digits near 0."""
    def expm1_(self) -> Tensor:
        """`expm1`, stored in place."""
    def exponential_(self, lambd: _float = 1, *, generator: Generator | None = None) -> Tensor:
        """Fill with numbers drawn from the exponential distribution of rate `lambd`."""
    def fill_(self, value: Operand) -> Tensor:
        """Set every element to `value`, a number or a 0-d tensor."""
    def fill_diagonal_(self, fill_value: Number, wrap: StrictBool = False) -> Tensor:
        """Fill the places whose indices are all equal."""
    def fix(self) -> Tensor:
        """Each element rounded towards zero."""
    def fix_(self) -> Tensor:
        """`trunc`, stored in place."""
    def flatten(self, start_dim: _int = 0, end_dim: _int = -1) -> Tensor:
        """Merge the dimensions from `start_dim` to `end_dim`, both included, as `reshape` would."""
    @overload
    def flip(self, dims: _int | Ints) -> Tensor:
        """A copy with the order reversed along each of `dims`."""
    @overload
    def flip(self, *dims: _int) -> Tensor:
        """A copy with the order reversed along each of `dims`."""
    def fliplr(self) -> Tensor:
        """`flip` along dimension 1."""
    def flipud(self) -> Tensor:
        """`flip` along dimension 0."""
    def float(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as float32."""
    def float_power(self, exponent: Operand) -> Tensor:
        """`pow` in float64, or in complex128 if an operand is complex."""
    def float_power_(self, exponent: Operand) -> Tensor:
        """`float_power`, stored in place. `input` must have the dtype of the result already."""
    def floor(self) -> Tensor:
        """Each element rounded downwards."""
    def floor_(self) -> Tensor:
        """`floor`, stored in place."""
    def floor_divide(self, other: Operand) -> Tensor:
        """The quotient rounded downwards, as by Python's `//`."""
    def floor_divide_(self, other: Operand) -> Tensor:
        """`floor_divide`, stored in place."""
    def fmax(self, other: Tensor) -> Tensor:
        """The larger of each pair of elements. NaN loses to any number."""
    def fmin(self, other: Tensor) -> Tensor:
        """The smaller of each pair of elements. NaN loses to any number."""
    def fmod(self, other: Operand) -> Tensor:
        """What division towards zero leaves over. It has the sign of `input`."""
    def fmod_(self, other: Operand) -> Tensor:
        """`fmod`, stored in place."""
    def frac(self) -> Tensor:
        """What `trunc` drops from each element, with its sign."""
    def frac_(self) -> Tensor:
        """`frac`, stored in place."""
    def frexp(self) -> tuple[Tensor, Tensor]:
        """A mantissa of magnitude in [0.5, 1) and an int32 exponent, which `ldexp` joins again."""
    def gather(self, dim: _int, index: Tensor, *, sparse_grad: _bool = False) -> Tensor:
        """`result[i, j] = input[index[i, j], j]` for dimension 0, and likewise for the others."""
    def gcd(self, other: Tensor) -> Tensor:
        """The greatest common divisor of each pair. That of 0 and 0 is 0."""
    def gcd_(self, other: Tensor) -> Tensor:
        """`gcd`, stored in place."""
    def ge(self, other: Operand) -> Tensor:
        """Where `input >= other`."""
    def ge_(self, other: Operand) -> Tensor:
        """`ge`, stored in place."""
    def geometric_(self, p: _float, *, generator: Generator | None = None) -> Tensor:
        """Fill with the number of trials up to the first success, when each has the chance `p`."""
    def geqrf(self) -> Any:
        """QR as LAPACK packs it: R with the reflections' vectors below it, and their scales."""
    def ger(self, vec2: Tensor) -> Tensor:
        """The matrix of all products of an element of `input` and an element of `vec2`."""
    def greater(self, other: Operand) -> Tensor:
        """Where `input > other`."""
    def greater_(self, other: Operand) -> Tensor:
        """`gt`, stored in place."""
    def greater_equal(self, other: Operand) -> Tensor:
        """Where `input >= other`."""
    def greater_equal_(self, other: Operand) -> Tensor:
        """`ge`, stored in place."""
    def gt(self, other: Operand) -> Tensor:
        """Where `input > other`."""
    def gt_(self, other: Operand) -> Tensor:
        """`gt`, stored in place."""
    def half(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as float16."""
    def hardshrink(self, lambd: _float = 0.5) -> Tensor:
        """0 in place of each element that is within `lambd` of 0."""
    def heaviside(self, values: Tensor) -> Tensor:
        """1 for each positive element, `values` for each zero, and otherwise 0."""
    def heaviside_(self, values: Tensor) -> Tensor:
        """`heaviside`, stored in place."""
    def histc(self, bins: _int = 100, min: _float = 0, max: _float = 0) -> Tensor:
        """The counts in `bins` equal bins from `min` to `max`. If those are equal, the data's own."""
    def histogram(
        self,
        bins: Any = 100,
        *,
        range: _Range = None,
        weight: Tensor | None = None,
        density: StrictBool = False,
    ) -> Any:
        """The counts, or total `weight`, of the elements in each bin, as (hist, bin_edges)."""
    def hsplit(
        self,
        indices_or_sections: Any = None,
        *,
        sections: _int | None = None,
        indices: _int | Ints | None = None,
    ) -> tuple[Tensor, ...]:
        """`tensor_split` along dimension 1, or along a vector. Sections must come out equal."""
    def hypot(self, other: Tensor) -> Tensor:
        """`sqrt(input ** 2 + other ** 2)`, without overflow on the way."""
    def hypot_(self, other: Tensor) -> Tensor:
        """`hypot`, stored in place."""
    def i0(self) -> Tensor:
        """The modified Bessel function of the first kind, of order 0."""
    def i0_(self) -> Tensor:
        """`i0`, stored in place."""
    def igamma(self, other: Tensor) -> Tensor:
        """The chance that a gamma variable of shape `input` is below `other`. Needs SciPy."""
    def igamma_(self, other: Tensor) -> Tensor:
        """`igamma`, stored in place."""
    def igammac(self, other: Tensor) -> Tensor:
        """`1 - igamma(input, other)`, with all its digits in the tail. Needs SciPy."""
    def igammac_(self, other: Tensor) -> Tensor:
        """`igammac`, stored in place."""
    imag: Tensor
    def index_add(self, dim: _int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Tensor:
        """`index_add_` on a copy."""
    def index_add_(self, dim: _int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Tensor:
        """Add `alpha` times each slice of `source` to the slice that `index` names for it."""
    def index_copy(self, dim: _int, index: Tensor, source: Tensor) -> Tensor:
        """`index_copy_` on a copy."""
    def index_copy_(self, dim: _int, index: Tensor, source: Tensor) -> Tensor:
        """Put each slice of `source` in place of the slice that `index` names for it."""
    def index_fill(self, dim: _int, index: Tensor, value: Operand) -> Tensor:
        """`index_fill_` on a copy."""
    def index_fill_(self, dim: _int, index: Tensor, value: Operand) -> Tensor:
        """Fill the slices that `index` names with a number or a 0-d tensor."""
    def index_put(self, indices: Any, values: Tensor, accumulate: _bool = False) -> Tensor:
        """`index_put_` on a copy."""
    def index_put_(self, indices: Any, values: Tensor, accumulate: _bool = False) -> Tensor:
        """`input[indices] = values` for a tuple of tensors. With `accumulate`, every value is added."""
    def index_reduce(
        self,
        dim: _int,
        index: Tensor,
        source: Tensor,
        reduce: str,
        *,
        include_self: StrictBool = True,
    ) -> Tensor:
        """`index_reduce_` on a copy."""
    def index_reduce_(
        self,
        dim: _int,
        index: Tensor,
        source: Tensor,
        reduce: str,
        *,
        include_self: StrictBool = True,
    ) -> Tensor:
        """`scatter_reduce_` with one index for each whole slice. For a sum, use `index_add_`."""
    def index_select(self, dim: _int, index: Tensor) -> Tensor:
        """The slices along `dim` that the vector `index` names, in its order."""
    def indices(self) -> Tensor:
        """A view of a coalesced COO tensor's indices, with a column for each value."""
    def inner(self, other: Tensor) -> Tensor:
        """The dot products of all vectors along the last dimensions. A 0-d tensor just scales."""
    def int(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int32."""
    def int_repr(self) -> Tensor:
        """A copy of the integers that a quantized tensor stores."""
    def inverse(self) -> Tensor:
        """The inverse of each matrix."""
    def is_coalesced(self) -> _bool:
        """Whether a COO tensor's indices are known to be distinct and in ascending order."""
    def is_conj(self) -> _bool:
        """False, since no conjugation or negation is ever left pending."""
    def is_distributed(self) -> _bool:
        """False: all of a tensor is on one device."""
    def is_neg(self) -> _bool:
        """False, since no conjugation or negation is ever left pending."""
    def is_nonzero(self) -> _bool:
        """Whether the only element differs from zero."""
    def is_pinned(self, device: Device = None) -> _bool:
        """Whether the tensor is in memory from `pin_memory`."""
    def is_same_size(self, other: Tensor) -> _bool:
        """Whether two tensors have one shape."""
    def is_set_to(self, tensor: Tensor) -> _bool:
        """Whether two tensors have the same storage, offset, shape and strides."""
    def is_shared(self) -> Any: ...
    def isclose(
        self, other: Tensor, rtol: _float = 1e-05, atol: _float = 1e-08, equal_nan: _bool = False
    ) -> Tensor:
        """Where the elements are equal, or finite and at most `atol + rtol * abs(other)` apart."""
    def isfinite(self) -> Tensor:
        """Where an element is neither infinite nor NaN."""
    def isinf(self) -> Tensor:
        """Where an element is infinite, or has a part that is."""
    def isnan(self) -> Tensor:
        """Where an element is NaN, or has a part that is."""
    def isneginf(self) -> Tensor:
        """Where an element is negative infinity."""
    def isposinf(self) -> Tensor:
        """Where an element is positive infinity."""
    def isreal(self) -> Tensor:
        """Where an element has no imaginary part."""
    def istft(
        self,
        n_fft: _int,
        hop_length: _int | None = None,
        win_length: _int | None = None,
        window: Tensor | None = None,
        center: _bool = True,
        normalized: _bool = False,
        onesided: _bool | None = None,
        length: _int | None = None,
        return_complex: _bool = False,
    ) -> Tensor:
        """The signal whose `stft`, with the same arguments, is closest to `input`."""
    def item(self) -> Any:
        """The only element, as a Python number."""
    def kron(self, other: Tensor) -> Tensor:
        """The Kronecker product: a copy of `other` in place of each element of `input`, times it."""
    def kthvalue(self, k: _int, dim: _int = -1, keepdim: StrictBool = False) -> Any:
        """The `k`th smallest element along `dim`, counting from 1, as (values, indices)."""
    def lcm(self, other: Tensor) -> Tensor:
        """The least common multiple of each pair, or 0 if either is 0."""
    def lcm_(self, other: Tensor) -> Tensor:
        """`lcm`, stored in place."""
    def ldexp(self, other: Tensor) -> Tensor:
        """`input * 2 ** other`. With integers in `other`, the power alone may be out of range."""
    def ldexp_(self, other: Tensor) -> Tensor:
        """`ldexp`, stored in place."""
    def le(self, other: Operand) -> Tensor:
        """Where `input <= other`."""
    def le_(self, other: Operand) -> Tensor:
        """`le`, stored in place."""
    def lerp(self, end: Tensor, weight: Operand) -> Tensor:
        """`input + weight * (end - input)`, which is exact at the weights 0 and 1."""
    def lerp_(self, end: Tensor, weight: Operand) -> Tensor:
        """`lerp`, stored in place."""
    def less(self, other: Operand) -> Tensor:
        """Where `input < other`."""
    def less_(self, other: Operand) -> Tensor:
        """`lt`, stored in place."""
    def less_equal(self, other: Operand) -> Tensor:
        """Where `input <= other`."""
    def less_equal_(self, other: Operand) -> Tensor:
        """`le`, stored in place."""
    def lgamma(self) -> Tensor:
        """The logarithm of the magnitude of the gamma function."""
    def lgamma_(self) -> Tensor:
        """`lgamma`, stored in place."""
    def log(self) -> Tensor:
        """The natural logarithm of each element."""
    def log10(self) -> Tensor:
        """The logarithm of each element to base 10."""
    def log10_(self) -> Tensor:
        """`log10`, stored in place."""
    def log1p(self) -> Tensor:
        """`log(1 + input)`, with all its digits near 0."""
    def log1p_(self) -> Tensor:
        """`log1p`, stored in place."""
    def log2(self) -> Tensor:
        """The logarithm of each element to base 2."""
    def log2_(self) -> Tensor:
        """`log2`, stored in place."""
    def log_(self) -> Tensor:
        """`log`, stored in place."""
    def log_normal_(
        self, mean: _float = 1, std: _float = 2, *, generator: Generator | None = None
    ) -> Tensor:
        """Fill with numbers whose logarithm is normal, with this `mean` and `std`."""
    def log_softmax(self, dim: _int, dtype: _type | DType | None = None) -> Tensor:
        """The logarithm of `softmax`, accurate also where that would round to 0."""
    def logaddexp(self, other: Tensor) -> Tensor:
        """`log(exp(input) + exp(other))`, without overflow on the way."""
    def logaddexp2(self, other: Tensor) -> Tensor:
        """`log2(2 ** input + 2 ** other)`, without overflow on the way."""
    def logcumsumexp(self, dim: _int) -> Tensor:
        """`log(cumsum(exp(input)))` along `dim`, even where `exp` alone would overflow."""
    def logdet(self) -> Tensor:
        """The logarithm of each determinant: NaN for a negative one."""
    def logical_and(self, other: Tensor) -> Tensor:
        """Where both elements are nonzero."""
    def logical_and_(self, other: Tensor) -> Tensor:
        """`logical_and`, stored in place."""
    def logical_not(self) -> Tensor:
        """Where an element is zero."""
    def logical_not_(self) -> Tensor:
        """`logical_not`, stored in place."""
    def logical_or(self, other: Tensor) -> Tensor:
        """Where at least one of the two elements is nonzero."""
    def logical_or_(self, other: Tensor) -> Tensor:
        """`logical_or`, stored in place."""
    def logical_xor(self, other: Tensor) -> Tensor:
        """Where exactly one of the two elements is nonzero."""
    def logical_xor_(self, other: Tensor) -> Tensor:
        """`logical_xor`, stored in place."""
    def logit(self, eps: _float | None = None) -> Tensor:
        """The inverse of `sigmoid`. With `eps`, the input is first clamped to [eps, 1 - eps]."""
    def logit_(self, eps: _float | None = None) -> Tensor:
        """`logit`, stored in place."""
    def logsumexp(self, dim: _int | Ints, keepdim: StrictBool = False) -> Tensor:
        """`log(sum(exp(input)))` along `dim`, even where `exp` alone would overflow."""
    def long(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int64."""
    def lt(self, other: Operand) -> Tensor:
        """Where `input < other`."""
    def lt_(self, other: Operand) -> Tensor:
        """`lt`, stored in place."""
    def lu(self, pivot: _bool = True, get_infos: _bool = False) -> tuple[Tensor, ...]:
        """The older `linalg.lu_factor_ex`, whose last result comes only with `get_infos`."""
    def lu_solve(self, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
        """The older `linalg.lu_solve`, with the right-hand side first."""
    @property
    def mH(self) -> Tensor: ...
    @property
    def mT(self) -> Tensor: ...
    def map2_(self, x: Tensor, y: Tensor, callable: Callable[..., Any]) -> Tensor:
        """`map_` with the elements of two other tensors."""
    def map_(self, other: Tensor, callable: Callable[..., Any]) -> Tensor:
        """Replace each element `a` with `callable(a, b)`, where `b` is that of `other`."""
    def masked_fill(self, mask: Tensor, value: Operand) -> Tensor:
        """`input` with `value`, a number or a 0-d tensor, wherever `mask` holds."""
    def masked_fill_(self, mask: Tensor, value: Operand) -> Tensor:
        """`masked_fill`, stored in place."""
    def masked_scatter(self, mask: Tensor, source: Tensor) -> Tensor:
        """A copy that takes the elements of `source`, one after another, where `mask` is true."""
    def masked_scatter_(self, mask: Tensor, source: Tensor) -> Tensor:
        """`masked_scatter`, stored in place."""
    def masked_select(self, mask: Tensor) -> Tensor:
        """A vector of the elements where `mask` is true. The two broadcast together."""
    def matmul(self, other: Tensor) -> Tensor:
        """The matrix product. Leading dimensions broadcast, and a vector is one row or one column."""
    def matrix_exp(self) -> Tensor:
        """The sum of `matrix_power(input, n) / n!` over all n."""
    def matrix_power(self, n: _int) -> Tensor:
        """The product of `n` copies of each matrix, or for a negative `n` of its inverse."""
    def max(
        self, dim: Any = None, keepdim: StrictBool = False, *, other: Tensor | None = None
    ) -> Any:
        """The largest element; with `dim`, (values, indices) along it; with a tensor, `maximum`."""
    def maximum(self, other: Tensor) -> Tensor:
        """The larger of each pair of elements, or NaN if either is."""
    def mean(
        self,
        dim: _int | Ints | None = None,
        keepdim: StrictBool = False,
        *,
        dtype: _type | DType | None = None,
    ) -> Tensor:
        """The average along `dim`, or of everything. That of no elements is NaN."""
    def median(self, dim: _int | None = None, keepdim: StrictBool = False) -> Any:
        """The middle element, or the lower of the two; with `dim`, (values, indices) along it."""
    def min(
        self, dim: Any = None, keepdim: StrictBool = False, *, other: Tensor | None = None
    ) -> Any:
        """The smallest element; with `dim`, (values, indices) along it; with a tensor, `minimum`."""
    def minimum(self, other: Tensor) -> Tensor:
        """The smaller of each pair of elements, or NaN if either is."""
    def mm(self, mat2: Tensor) -> Tensor:
        """The product of two matrices."""
    def mode(self, dim: _int = -1, keepdim: StrictBool = False) -> Any:
        """The commonest element along `dim` and where it last stands, as (values, indices)."""
    def module_load(self, other: Tensor, assign: _bool = False) -> Tensor:
        """The tensor that a module keeps on loading `other`: `input` overwritten, unless `assign`."""
    def moveaxis(self, source: _int | Ints, destination: _int | Ints) -> Tensor:
        """Move dimensions to new places. The others keep their order."""
    def movedim(self, source: _int | Ints, destination: _int | Ints) -> Tensor:
        """Move dimensions to new places. The others keep their order."""
    def msort(self) -> Tensor:
        """The values that `sort` gives along the first dimension."""
    def mul(self, other: Operand) -> Tensor:
        """The product of each pair of elements."""
    def mul_(self, other: Operand) -> Tensor:
        """`mul`, stored in place."""
    def multinomial(
        self, num_samples: _int, replacement: _bool = False, *, generator: Generator | None = None
    ) -> Tensor:
        """Indices into each row of `input`, drawn with probabilities in proportion to its weights."""
    def multiply(self, other: Operand) -> Tensor:
        """The product of each pair of elements."""
    def multiply_(self, other: Operand) -> Tensor:
        """`mul`, stored in place."""
    def mv(self, vec: Tensor) -> Tensor:
        """The product of a matrix and a vector."""
    def mvlgamma(self, p: _int) -> Tensor:
        """The logarithm of the gamma function of `p` dimensions, for elements above (p - 1) / 2."""
    def mvlgamma_(self, p: _int) -> Tensor:
        """`mvlgamma`, stored in place."""
    def nan_to_num(
        self, nan: _float | None = None, posinf: _float | None = None, neginf: _float | None = None
    ) -> Tensor:
        """NaN and the infinities replaced: by default with 0 and the dtype's extreme finite values."""
    def nan_to_num_(
        self, nan: _float | None = None, posinf: _float | None = None, neginf: _float | None = None
    ) -> Tensor:
        """`nan_to_num`, stored in place."""
    def nanmean(
        self,
        dim: _int | Ints | None = None,
        keepdim: StrictBool = False,
        *,
        dtype: _type | DType | None = None,
    ) -> Tensor:
        """`mean`, with each NaN left out."""
    def nanmedian(self, dim: _int | None = None, keepdim: StrictBool = False) -> Any:
        """`median`, with each NaN left out."""
    def nanquantile(
        self,
        q: Operand,
        dim: _int | None = None,
        keepdim: StrictBool = False,
        *,
        interpolation: str = "linear",
    ) -> Tensor:
        """`quantile`, with each NaN left out."""
    def nansum(
        self,
        dim: _int | Ints | None = None,
        keepdim: StrictBool = False,
        *,
        dtype: _type | DType | None = None,
    ) -> Tensor:
        """`sum`, with each NaN left out."""
    def narrow(self, dim: _int, start: _int | Tensor, length: _int) -> Tensor:
        """A view of `length` entries along `dim`, beginning at `start`."""
    def narrow_copy(self, dim: _int, start: _int, length: _int) -> Tensor:
        """A copy of what `narrow` shows."""
    def ne(self, other: Operand) -> Tensor:
        """Where `input != other`."""
    def ne_(self, other: Operand) -> Tensor:
        """`ne`, stored in place."""
    def neg(self) -> Tensor:
        """Each element with its sign turned."""
    def neg_(self) -> Tensor:
        """`neg`, stored in place."""
    def negative(self) -> Tensor:
        """Each element with its sign turned."""
    def negative_(self) -> Tensor:
        """`neg`, stored in place."""
    def new(self, *args: Any, device: Device = None) -> Tensor:
        """A tensor of this dtype and on this device, from sizes or from data."""
    @overload
    def new_empty(
        self,
        size: _int | Ints,
        *,
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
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
        dtype: _type | DType | None = None,
        layout: Layout = None,
        device: Device = None,
        requires_grad: _bool = False,
        pin_memory: _bool = False,
    ) -> Tensor:
        """Zeros, by default of this dtype and on this device."""
    def nextafter(self, other: Tensor) -> Tensor:
        """The float next to `input` in the direction of `other`."""
    def nextafter_(self, other: Tensor) -> Tensor:
        """`nextafter`, stored in place."""
    def nonzero(self, *, as_tuple: _bool = False) -> Any:
        """A row of indices for each element that is not zero, or with `as_tuple` the columns."""
    def nonzero_static(self, *, size: _int, fill_value: _int = -1) -> Tensor:
        """`nonzero` with exactly `size` rows: cut short, or filled up with `fill_value`."""
    def norm(
        self,
        p: Any = "fro",
        dim: _int | Ints | None = None,
        keepdim: StrictBool = False,
        dtype: _type | DType | None = None,
    ) -> Tensor:
        """`sum(abs(input) ** p) ** (1 / p)` along `dim`, or of everything. "fro" means 2."""
    def normal_(
        self, mean: _float = 0, std: _float = 1, *, generator: Generator | None = None
    ) -> Tensor:
        """Fill with numbers drawn from a normal distribution."""
    def not_equal(self, other: Operand) -> Tensor:
        """Where `input != other`."""
    def not_equal_(self, other: Operand) -> Tensor:
        """`ne`, stored in place."""
    def numpy(self, *, force: _bool = False) -> Array:
        """An array over the same memory. `force` first detaches the tensor and moves it to the cpu."""
    def orgqr(self, input2: Tensor) -> Tensor:
        """The older `linalg.householder_product`."""
    def ormqr(
        self, input2: Tensor, input3: Tensor, left: _bool = True, transpose: _bool = False
    ) -> Tensor:
        """`Q @ input3`, or unless `left`, `input3 @ Q`, from what `geqrf` gave."""
    def outer(self, vec2: Tensor) -> Tensor:
        """The matrix of all products of an element of `input` and an element of `vec2`."""
    @overload
    def permute(self, dims: _int | Ints) -> Tensor:
        """Reorder the dimensions: number `i` of the result is number `dims[i]` of the input."""
    @overload
    def permute(self, *dims: _int) -> Tensor:
        """Reorder the dimensions: number `i` of the result is number `dims[i]` of the input."""
    def pin_memory(self, device: Device = None) -> Tensor:
        """The tensor in cpu memory that a GPU can copy from and to while the host goes on."""
    def pinverse(self, rcond: _float = 1e-15) -> Tensor:
        """The older `linalg.pinv`."""
    def polygamma(self, n: _int) -> Tensor:
        """Derivative number `n` of `digamma`. Those past the first need SciPy."""
    def polygamma_(self, n: _int) -> Tensor:
        """`polygamma`, stored in place."""
    def positive(self) -> Tensor:
        """The tensor itself."""
    def pow(self, exponent: Operand) -> Tensor:
        """Each element of `input` raised to the power of `exponent`."""
    def pow_(self, exponent: Operand) -> Tensor:
        """`pow`, stored in place."""
    def prelu(self, weight: Tensor) -> Tensor:
        """`leaky_relu` whose slope is `weight`: one number, or one for each index of dimension 1."""
    def prod(
        self,
        dim: _int | None = None,
        keepdim: StrictBool = False,
        *,
        dtype: _type | DType | None = None,
    ) -> Tensor:
        """The product along `dim`, or of everything. The elements are converted to `dtype` first."""
    def put(self, index: Tensor, source: Tensor, accumulate: StrictBool = False) -> Tensor:
        """`put_` on a copy."""
    def put_(self, index: Tensor, source: Tensor, accumulate: StrictBool = False) -> Tensor:
        """Write or add the elements of `source` at row-major positions: the reverse of `take`."""
    def q_per_channel_axis(self) -> _int:
        """The dimension along which the scales vary."""
    def q_per_channel_scales(self) -> Tensor:
        """The scale of each channel."""
    def q_per_channel_zero_points(self) -> Tensor:
        """The zero point of each channel."""
    def q_scale(self) -> _float:
        """The step between the values of a tensor that is quantized per tensor."""
    def q_zero_point(self) -> _int:
        """The integer that stands for 0 in a tensor that is quantized per tensor."""
    def qr(self, some: _bool = True) -> Any:
        """The older `linalg.qr`. Unless `some`, Q is square."""
    def qscheme(self) -> Any:
        """How a quantized tensor shares its scales and zero points."""
    def quantile(
        self,
        q: Operand,
        dim: _int | None = None,
        keepdim: StrictBool = False,
        *,
        interpolation: str = "linear",
    ) -> Tensor:
        """The value a fraction `q` of the way through the sorted elements, along `dim` or of all."""
    def rad2deg(self) -> Tensor:
        """Each angle in radians as degrees."""
    def rad2deg_(self) -> Tensor:
        """`rad2deg`, stored in place."""
    def random_(
        self,
        from_: _int | None = None,
        to: _int | None = ...,
        *,
        generator: Generator | None = None,
    ) -> Tensor:
        """Fill with integers drawn uniformly from range(from_, to)."""
    def ravel(self) -> Tensor:
        """The elements as one contiguous vector, copied only if they must be."""
    real: Tensor
    def reciprocal(self) -> Tensor:
        """One over each element."""
    def reciprocal_(self) -> Tensor:
        """`reciprocal`, stored in place."""
    def record_stream(self, stream: Any) -> None:
        """Say that `stream` uses the tensor, so that its memory is not reused before that is done."""
    def register_hook(self, hook: Callable[[Tensor], Any]) -> RemovableHandle:
        """Call `hook(grad)` with each gradient of this tensor. It may return one to use instead."""
    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook(leaf)` each time that `backward` has updated the `.grad` of this leaf."""
    def relu(self) -> Tensor:
        """Each element if it is positive or NaN, and otherwise 0."""
    def relu_(self) -> Tensor:
        """`relu`, stored in place."""
    def remainder(self, other: Operand) -> Tensor:
        """What `floor_divide` leaves over, as by Python's `%`. It has the sign of `other`."""
    def remainder_(self, other: Operand) -> Tensor:
        """`remainder`, stored in place."""
    def renorm(self, p: Number, dim: _int, maxnorm: Number) -> Tensor:
        """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, until it is that."""
    def renorm_(self, p: Number, dim: _int, maxnorm: Number) -> Tensor:
        """`renorm`, stored in place."""
    @overload
    def repeat(self, repeats: _int | Ints) -> Tensor:
        """Copies of the whole tensor side by side, so many along each dimension."""
    @overload
    def repeat(self, *repeats: _int) -> Tensor:
        """Copies of the whole tensor side by side, so many along each dimension."""
    def repeat_interleave(
        self, repeats: Any = None, dim: _int | None = None, *, output_size: _int | None = None
    ) -> Tensor:
        """Each entry along `dim` several times in a row. `repeats` is one count, or one for each."""
    @overload
    def reshape(self, shape: _int | Ints) -> Tensor:
        """The elements in row-major order under a new shape: a view if possible, and else a copy."""
    @overload
    def reshape(self, *shape: _int) -> Tensor:
        """The elements in row-major order under a new shape: a view if possible, and else a copy."""
    def reshape_as(self, other: Tensor) -> Tensor:
        """`reshape` to the shape of `other`."""
    def resize(self, *sizes: Any) -> Tensor:
        """The old name of `reshape`."""
    @overload
    def resize_(self, size: _int | Ints, *, memory_format: Format = None) -> Tensor:
        """See the storage in another shape, without gaps. It grows if it must, uninitialised."""
    @overload
    def resize_(self, *size: _int, memory_format: Format = None) -> Tensor:
        """See the storage in another shape, without gaps. It grows if it must, uninitialised."""
    def resize_as(self, tensor: Tensor) -> Tensor:
        """The old name of `reshape_as`."""
    def resize_as_(self, the_template: Tensor, *, memory_format: Format = None) -> Tensor:
        """`resize_` to the shape of another tensor."""
    def resize_as_sparse_(self, the_template: Tensor) -> Tensor:
        """`sparse_resize_` to the shape of another tensor, which has the same layout."""
    def resolve_conj(self) -> Tensor:
        """The tensor itself, since no conjugation or negation is ever left pending."""
    def resolve_neg(self) -> Tensor:
        """The tensor itself, since no conjugation or negation is ever left pending."""
    def retain_grad(self) -> None:
        """Have `backward` fill in `.grad` here too, although this tensor is not a leaf."""
    @property
    def retains_grad(self) -> _bool: ...
    def roll(self, shifts: _int | Ints, dims: _int | Ints = ...) -> Tensor:
        """Shift the entries along `dims`; those that leave at one end return at the other."""
    def rot90(self, k: _int = 1, dims: _int | Ints = ...) -> Tensor:
        """`k` quarter turns in the plane of `dims`, from the first of them towards the second."""
    def round(self, *, decimals: _int = 0) -> Tensor:
        """Each element rounded to `decimals` places, with ties going to the even digit."""
    def round_(self, *, decimals: _int = 0) -> Tensor:
        """`round`, stored in place."""
    def row_indices(self) -> Tensor:
        """The row of each entry, in CSC or BSC."""
    def rsqrt(self) -> Tensor:
        """One over the square root of each element."""
    def rsqrt_(self) -> Tensor:
        """`rsqrt`, stored in place."""
    def scatter(
        self,
        dim: _int,
        index: Tensor,
        src: Operand | None = None,
        *,
        value: Number | None = None,
        reduce: str | None = None,
    ) -> Tensor:
        """`scatter_` on a copy."""
    def scatter_(
        self,
        dim: _int,
        index: Tensor,
        src: Operand | None = None,
        *,
        value: Number | None = None,
        reduce: str | None = None,
    ) -> Tensor:
        """`input[index[i, j], j] = src[i, j]` for dimension 0, and likewise for the others."""
    def scatter_add(self, dim: _int, index: Tensor, src: Tensor) -> Tensor:
        """`scatter_add_` on a copy."""
    def scatter_add_(self, dim: _int, index: Tensor, src: Tensor) -> Tensor:
        """`input[index[i, j], j] += src[i, j]` for dimension 0, and likewise for the others."""
    def scatter_reduce(
        self, dim: _int, index: Tensor, src: Tensor, reduce: str, *, include_self: StrictBool = True
    ) -> Tensor:
        """`scatter_reduce_` on a copy."""
    def scatter_reduce_(
        self, dim: _int, index: Tensor, src: Tensor, reduce: str, *, include_self: StrictBool = True
    ) -> Tensor:
        """`scatter_`, in which all that meets in one place is reduced."""
    def select(self, dim: _int, index: _int) -> Tensor:
        """Entry `index` along `dim`, without that dimension."""
    def select_scatter(self, src: Tensor, dim: _int, index: _int) -> Tensor:
        """A copy of `input` with `src` in place of `input.select(dim, index)`."""
    def set_(
        self,
        source: Any = None,
        storage_offset: _int = 0,
        size: _int | Ints | None = None,
        stride: _int | Ints | None = None,
    ) -> Tensor:
        """View the memory of `source`: all of it, or the part that a size and strides pick out."""
    def sgn(self) -> Tensor:
        """`sign`, extended to complex numbers: each element over its magnitude, and 0 for 0."""
    def sgn_(self) -> Tensor:
        """`sgn`, stored in place."""
    def share_memory_(self) -> Tensor:
        """Move the storage to memory that child processes share, and return the tensor."""
    def short(self, *, memory_format: Format = None) -> Tensor:
        """The tensor as int16."""
    def sigmoid(self) -> Tensor:
        """`1 / (1 + exp(-input))`."""
    def sigmoid_(self) -> Tensor:
        """`sigmoid`, stored in place."""
    def sign(self) -> Tensor:
        """1 for each positive element, -1 for each negative one, and otherwise 0."""
    def sign_(self) -> Tensor:
        """`sign`, stored in place."""
    def signbit(self) -> Tensor:
        """Where an element has its sign bit set, as -0.0 has."""
    def sin(self) -> Tensor:
        """The sine of each element, an angle in radians."""
    def sin_(self) -> Tensor:
        """`sin`, stored in place."""
    def sinc(self) -> Tensor:
        """`sin(pi * input) / (pi * input)`, and 1 at 0."""
    def sinc_(self) -> Tensor:
        """`sinc`, stored in place."""
    def sinh(self) -> Tensor:
        """The hyperbolic sine of each element."""
    def sinh_(self) -> Tensor:
        """`sinh`, stored in place."""
    def slice_scatter(
        self,
        src: Tensor,
        dim: _int = 0,
        start: _int | None = None,
        end: _int | None = None,
        step: _int = 1,
    ) -> Tensor:
        """A copy of `input` with `src` in place of the slice `start:end:step` along `dim`."""
    def slogdet(self) -> Any:
        """The sign of each determinant, and the logarithm of its size, which cannot overflow."""
    def smm(self, mat2: Tensor) -> Tensor:
        """A COO matrix times a dense one, as a COO matrix."""
    def softmax(self, dim: _int, dtype: _type | DType | None = None) -> Tensor:
        """`exp(input)`, scaled to sum to 1 along `dim`. The input is first converted to `dtype`."""
    def sort(
        self, dim: _int = -1, descending: StrictBool = False, *, stable: _bool | None = False
    ) -> Any:
        """The elements in order along `dim` and where each came from, as (values, indices)."""
    def sparse_mask(self, mask: Tensor) -> Tensor:
        """The elements of `input` at the places that `mask` stores, in the layout of `mask`."""
    def sparse_resize_(self, size: _int | Ints, sparse_dim: _int, dense_dim: _int) -> Tensor:
        """Give a COO tensor another shape. One that has entries keeps them, and can only grow."""
    def sparse_resize_and_clear_(
        self, size: _int | Ints, sparse_dim: _int, dense_dim: _int
    ) -> Tensor:
        """Drop all the entries of a COO tensor, and give it any other shape."""
    def split(self, split_size: _int | Ints, dim: _int = 0) -> tuple[Tensor, ...]:
        """Views along `dim` of the given lengths, or all of one length but for a shorter last."""
    def split_with_sizes(self, split_sizes: _int | Ints, dim: _int = 0) -> tuple[Tensor, ...]:
        """Views of consecutive stretches along `dim`, whose lengths must add up to its size."""
    def sqrt(self) -> Tensor:
        """The square root of each element."""
    def sqrt_(self) -> Tensor:
        """`sqrt`, stored in place."""
    def square(self) -> Tensor:
        """Each element times itself."""
    def square_(self) -> Tensor:
        """`square`, stored in place."""
    @overload
    def squeeze(self, dim: _int | Ints = ...) -> Tensor:
        """Drop the dimensions of size 1: all of them, or those among `dim`."""
    @overload
    def squeeze(self, *dim: _int) -> Tensor:
        """Drop the dimensions of size 1: all of them, or those among `dim`."""
    @overload
    def squeeze_(self, dim: _int | Ints = ...) -> Tensor:
        """`squeeze`, stored in place."""
    @overload
    def squeeze_(self, *dim: _int) -> Tensor:
        """`squeeze`, stored in place."""
    def sspaddmm(
        self, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
    ) -> Tensor:
        """`beta * input + alpha * smm(mat1, mat2)`, for a COO `input`."""
    def std(
        self,
        dim: Any = None,
        unbiased: StrictBool | None = None,
        keepdim: StrictBool = False,
        *,
        correction: _float | None = None,
    ) -> Tensor:
        """The square root of `var`."""
    def stft(
        self,
        n_fft: _int,
        hop_length: _int | None = None,
        win_length: _int | None = None,
        window: Tensor | None = None,
        center: _bool = True,
        pad_mode: str = "reflect",
        normalized: _bool = False,
        onesided: _bool | None = None,
        return_complex: _bool | None = None,
        align_to_window: _bool | None = None,
    ) -> Tensor:
        """The spectra of frames of `n_fft` samples, `hop_length` apart, as (batch, frequency, frame)."""
    def storage(self) -> Any:
        """The memory behind this tensor, as a `TypedStorage` of its dtype."""
    def storage_type(self) -> Any: ...
    def sub(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`input - alpha * other`."""
    def sub_(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`sub`, stored in place."""
    def subtract(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`input - alpha * other`."""
    def subtract_(self, other: Operand, *, alpha: Number = 1) -> Tensor:
        """`sub`, stored in place."""
    def sum(
        self,
        dim: _int | Ints | None = None,
        keepdim: StrictBool = False,
        *,
        dtype: _type | DType | None = None,
    ) -> Tensor:
        """The total along `dim`, or of everything. The elements are converted to `dtype` first."""
    @overload
    def sum_to_size(self, size: _int | Ints) -> Tensor:
        """Undo broadcasting: add up the elements that `size` would be stretched over."""
    @overload
    def sum_to_size(self, *size: _int) -> Tensor:
        """Undo broadcasting: add up the elements that `size` would be stretched over."""
    def svd(self, some: _bool = True, compute_uv: _bool = True) -> Any:
        """The older `linalg.svd`, which gives V in place of Vh. Unless `compute_uv`, U and V are 0."""
    def swapaxes(self, axis0: _int, axis1: _int) -> Tensor:
        """NumPy's name for `transpose`."""
    def swapaxes_(self, axis0: _int, axis1: _int) -> Tensor:
        """`swapaxes`, stored in place."""
    def swapdims(self, dim0: _int, dim1: _int) -> Tensor:
        """Exchange two dimensions."""
    def swapdims_(self, dim0: _int, dim1: _int) -> Tensor:
        """`transpose`, stored in place."""
    def t(self) -> Tensor:
        """The transpose of a matrix. A vector or a 0-d tensor stays as it is."""
    def t_(self) -> Tensor:
        """`t`, stored in place."""
    def take(self, index: Tensor) -> Tensor:
        """The elements at row-major positions `index`, in its shape."""
    def take_along_dim(self, indices: Tensor, dim: _int | None = None) -> Tensor:
        """`gather`, with the other dimensions broadcast. With no `dim`, both tensors are flattened."""
    def tan(self) -> Tensor:
        """The tangent of each element, an angle in radians."""
    def tan_(self) -> Tensor:
        """`tan`, stored in place."""
    def tanh(self) -> Tensor:
        """The hyperbolic tangent of each element."""
    def tanh_(self) -> Tensor:
        """`tanh`, stored in place."""
    def tensor_split(
        self,
        indices_or_sections: Any = None,
        dim: _int = 0,
        *,
        sections: _int | None = None,
        indices: _int | Ints | None = None,
        tensor_indices_or_sections: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """Views along `dim`: a number of nearly equal sections, or those between given indices."""
    @overload
    def tile(self, dims: _int | Ints) -> Tensor:
        """`repeat`, with a count of 1 for any leading dimensions that have none."""
    @overload
    def tile(self, *dims: _int) -> Tensor:
        """`repeat`, with a count of 1 for any leading dimensions that have none."""
    def to(
        self,
        *args: Any,
        device: Device = None,
        dtype: _type | DType | None = None,
        non_blocking: _bool = False,
        copy: _bool = False,
        memory_format: Format = None,
    ) -> Tensor:
        """The tensor on another device or in another dtype; itself if nothing would change."""
    def to_sparse(
        self,
        sparse_dim: _int | None = None,
        *,
        layout: Layout = None,
        blocksize: _int | Ints | None = None,
        dense_dim: _int | None = None,
    ) -> Tensor:
        """The tensor in a sparse layout, COO by default. A dense tensor stores what is not zero."""
    def to_sparse_bsc(self, blocksize: _int | Ints, dense_dim: _int | None = None) -> Tensor:
        """As `to_sparse_csc`, with whole blocks as the entries."""
    def to_sparse_bsr(self, blocksize: _int | Ints, dense_dim: _int | None = None) -> Tensor:
        """As `to_sparse_csr`, with whole blocks as the entries."""
    def to_sparse_coo(self) -> Tensor:
        """The tensor as a list of coordinates and values."""
    def to_sparse_csc(self, dense_dim: _int | None = None) -> Tensor:
        """As `to_sparse_csr`, in compressed columns."""
    def to_sparse_csr(self, dense_dim: _int | None = None) -> Tensor:
        """The tensor in compressed rows. Leading dimensions are a batch, and `dense_dim` trail."""
    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers; a 0-d tensor gives one number."""
    def topk(
        self, k: _int, dim: _int = -1, largest: StrictBool = True, sorted: StrictBool = True
    ) -> Any:
        """The `k` largest or smallest elements along `dim`, as (values, indices)."""
    def trace(self) -> Tensor:
        """The sum along the main diagonal of a matrix."""
    def transpose(self, dim0: _int, dim1: _int) -> Tensor:
        """Exchange two dimensions."""
    def transpose_(self, dim0: _int, dim1: _int) -> Tensor:
        """`transpose`, stored in place."""
    def triangular_solve(
        self, A: Tensor, upper: _bool = True, transpose: _bool = False, unitriangular: _bool = False
    ) -> Any:
        """The older `linalg.solve_triangular(A, input)`. It also returns a copy of `A`."""
    def tril(self, diagonal: _int = 0) -> Tensor:
        """Each matrix with zeros above a diagonal. Diagonal 0 is the main one, and 1 the next above."""
    def tril_(self, diagonal: _int = 0) -> Tensor:
        """`tril`, stored in place."""
    def triu(self, diagonal: _int = 0) -> Tensor:
        """Each matrix with zeros below a diagonal. Diagonal 0 is the main one, and 1 the next above."""
    def triu_(self, diagonal: _int = 0) -> Tensor:
        """`triu`, stored in place."""
    def true_divide(self, other: Operand) -> Tensor:
        """The quotient of each pair of elements. Integers give the default float dtype."""
    def true_divide_(self, other: Operand) -> Tensor:
        """`true_divide`, stored in place."""
    def trunc(self) -> Tensor:
        """Each element rounded towards zero."""
    def trunc_(self) -> Tensor:
        """`trunc`, stored in place."""
    def type(self, dtype: Any = None, non_blocking: _bool = False) -> Any:
        """The tensor converted to `dtype`; with none, the name of its type: "torch.FloatTensor"."""
    def type_as(self, other: Tensor) -> Tensor:
        """The tensor with the dtype and the device of `other`."""
    def unbind(self, dim: _int = 0) -> tuple[Tensor, ...]:
        """A view of every entry along `dim`, each without that dimension."""
    def unflatten(self, dim: _int, sizes: _int | Ints) -> Tensor:
        """Split one dimension into several. One of `sizes` may be -1."""
    def unfold(self, dimension: _int, size: _int, step: _int) -> Tensor:
        """Windows of `size` entries, `step` apart along `dimension`. A new last one runs along each."""
    def uniform_(
        self, from_: _float = 0, to: _float = 1, *, generator: Generator | None = None
    ) -> Tensor:
        """Fill with numbers drawn uniformly from [from_, to)."""
    def unique(
        self,
        sorted: _bool = True,
        return_inverse: _bool = False,
        return_counts: _bool = False,
        dim: _int | None = None,
    ) -> Any:
        """The distinct elements, or slices along `dim`, in rising order whatever `sorted` says."""
    def unique_consecutive(
        self, return_inverse: _bool = False, return_counts: _bool = False, dim: _int | None = None
    ) -> Any:
        """As `unique`, but nothing is sorted, so only equal neighbours become one."""
    def unsafe_chunk(self, chunks: _int, dim: _int = 0) -> tuple[Tensor, ...]:
        """The pieces of `chunk`, on the terms of `unsafe_split_with_sizes`."""
    def unsafe_split(self, split_size: _int, dim: _int = 0) -> tuple[Tensor, ...]:
        """The pieces of `split`, on the terms of `unsafe_split_with_sizes`."""
    def unsafe_split_with_sizes(
        self, split_sizes: _int | Ints, dim: _int = 0
    ) -> tuple[Tensor, ...]:
        """`split_with_sizes`, but the tape does not know that the pieces share the input's memory."""
    def unsqueeze(self, dim: _int) -> Tensor:
        """Insert a dimension of size 1, which is number `dim` of the result."""
    def unsqueeze_(self, dim: _int) -> Tensor:
        """`unsqueeze`, stored in place."""
    def values(self) -> Tensor:
        """A view of the stored values, through which gradients flow. COO must be coalesced."""
    def var(
        self,
        dim: Any = None,
        unbiased: StrictBool | None = None,
        keepdim: StrictBool = False,
        *,
        correction: _float | None = None,
    ) -> Tensor:
        """The squared distances from the mean, summed and divided by `n - correction`."""
    def vdot(self, other: Tensor) -> Tensor:
        """As `dot`, with the first vector conjugated."""
    def view(
        self, *shape: Any, size: _int | Ints | None = None, dtype: _type | DType | None = None
    ) -> Tensor:
        """The same memory under a new shape, in which one size may be -1, or under a new dtype."""
    def view_as(self, other: Tensor) -> Tensor:
        """A view with the shape of `other`."""
    def vsplit(
        self,
        indices_or_sections: Any = None,
        *,
        sections: _int | None = None,
        indices: _int | Ints | None = None,
    ) -> tuple[Tensor, ...]:
        """`tensor_split` along dimension 0. Sections must come out equal."""
    def where(self, condition: Tensor, other: Operand) -> Tensor:
        """`input` where `condition` holds, and `other` elsewhere."""
    def xlogy(self, other: Operand) -> Tensor:
        """`input * log(other)`, but 0 where `input` is 0 and `other` is not NaN."""
    def xlogy_(self, other: Operand) -> Tensor:
        """`xlogy`, stored in place."""
    def zero_(self) -> Tensor:
        """Set every element to zero."""
