# Written by tools/generate_stubs.py from the declared operators; run `make stubs` to update it.
# mypy: disable-error-code="override, overload-overlap, misc"

from builtins import bool as _bool
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor._types import Size, memory_format
from tinytensor.devices.generator import Generator
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._allocation import Device, Format, Layout
from tinytensor.operators.declare import Ints, StrictBool
from tinytensor.operators.summaries.histograms import _Range

BFloat16Storage: Any
BFloat16Tensor: Any
BoolStorage: Any
BoolTensor: Any
ByteStorage: Any
ByteTensor: Any
CharStorage: Any
CharTensor: Any
ComplexDoubleStorage: Any
ComplexFloatStorage: Any
DoubleStorage: Any
DoubleTensor: Any
FloatStorage: Any
FloatTensor: Any
HalfStorage: Any
HalfTensor: Any
IntStorage: Any
IntTensor: Any
LongStorage: Any
LongTensor: Any
QInt32Storage: Any
QInt8Storage: Any
QUInt8Storage: Any
ShortStorage: Any
ShortTensor: Any
Storage: Any

def _convert_indices_from_coo_to_csr(
    input: Tensor, size: int, *, out_int32: _bool = False, out: Any = None
) -> Tensor:
    """Where each of `size` rows starts, given the ascending row of each entry."""

def _convert_indices_from_csr_to_coo(
    crow_indices: Tensor,
    col_indices: Tensor,
    *,
    out_int32: _bool = False,
    transpose: _bool = False,
    out: Any = None,
) -> Tensor:
    """The row and the column of each entry of a CSR matrix, or with `transpose` the reverse."""

def _dirichlet_grad(x: Tensor, alpha: Tensor, total: Tensor, *, out: Any = None) -> Tensor:
    """The derivative by `alpha` of each sample `x` of Beta(alpha, total - alpha), over 1 - x."""

@overload
def _empty_affine_quantized(
    size: int | Ints,
    *,
    scale: float = 1.0,
    zero_point: int = 0,
    dtype: Any = None,
    device: Device = None,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """A quantized tensor whose codes are not initialised."""

@overload
def _empty_affine_quantized(
    *size: int,
    scale: float = 1.0,
    zero_point: int = 0,
    dtype: Any = None,
    device: Device = None,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """A quantized tensor whose codes are not initialised."""

def _foreach_abs(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`abs` of each tensor in a list."""

def _foreach_abs_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`abs_` of each tensor in a list."""

def _foreach_acos(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`acos` of each tensor in a list."""

def _foreach_acos_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`acos_` of each tensor in a list."""

def _foreach_add(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    alpha: Number = 1,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`add` of each tensor in a list."""

def _foreach_add_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    alpha: Number = 1,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`add_` of each tensor in a list."""

def _foreach_addcdiv(
    self: Sequence[Tensor],
    tensor1: Sequence[Tensor],
    tensor2: Sequence[Tensor],
    value: Any = 1,
    *,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`addcdiv` of each tensor in a list."""

def _foreach_addcdiv_(
    self: Sequence[Tensor],
    tensor1: Sequence[Tensor],
    tensor2: Sequence[Tensor],
    value: Any = 1,
    *,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`addcdiv_` of each tensor in a list."""

def _foreach_addcmul(
    self: Sequence[Tensor],
    tensor1: Sequence[Tensor],
    tensor2: Sequence[Tensor],
    value: Any = 1,
    *,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`addcmul` of each tensor in a list."""

def _foreach_addcmul_(
    self: Sequence[Tensor],
    tensor1: Sequence[Tensor],
    tensor2: Sequence[Tensor],
    value: Any = 1,
    *,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`addcmul_` of each tensor in a list."""

def _foreach_asin(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`asin` of each tensor in a list."""

def _foreach_asin_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`asin_` of each tensor in a list."""

def _foreach_atan(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`atan` of each tensor in a list."""

def _foreach_atan_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`atan_` of each tensor in a list."""

def _foreach_ceil(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`ceil` of each tensor in a list."""

def _foreach_ceil_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`ceil_` of each tensor in a list."""

def _foreach_clamp_max(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_max` of each tensor in a list."""

def _foreach_clamp_max_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_max_` of each tensor in a list."""

def _foreach_clamp_min(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_min` of each tensor in a list."""

def _foreach_clamp_min_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_min_` of each tensor in a list."""

def _foreach_clone(
    self: Sequence[Tensor], *, memory_format: Format = None, out: Any = None
) -> Sequence[Tensor]:
    """A copy of each tensor in a list."""

def _foreach_copy_(
    self: Sequence[Tensor], src: Sequence[Tensor], non_blocking: _bool = False, *, out: Any = None
) -> Sequence[Tensor]:
    """Copy each tensor of `src` to the one at its place in the first list."""

def _foreach_cos(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`cos` of each tensor in a list."""

def _foreach_cos_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`cos_` of each tensor in a list."""

def _foreach_cosh(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`cosh` of each tensor in a list."""

def _foreach_cosh_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`cosh_` of each tensor in a list."""

def _foreach_div(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`div` of each tensor in a list."""

def _foreach_div_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`div_` of each tensor in a list."""

def _foreach_erf(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`erf` of each tensor in a list."""

def _foreach_erf_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`erf_` of each tensor in a list."""

def _foreach_erfc(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`erfc` of each tensor in a list."""

def _foreach_erfc_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`erfc_` of each tensor in a list."""

def _foreach_exp(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`exp` of each tensor in a list."""

def _foreach_exp_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`exp_` of each tensor in a list."""

def _foreach_expm1(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`expm1` of each tensor in a list."""

def _foreach_expm1_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`expm1_` of each tensor in a list."""

def _foreach_floor(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`floor` of each tensor in a list."""

def _foreach_floor_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`floor_` of each tensor in a list."""

def _foreach_frac(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`frac` of each tensor in a list."""

def _foreach_frac_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`frac_` of each tensor in a list."""

def _foreach_lerp(
    self: Sequence[Tensor],
    tensors1: Sequence[Tensor],
    weight: Any = None,
    *,
    weights: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`lerp` of each tensor in a list."""

def _foreach_lerp_(
    self: Sequence[Tensor],
    tensors1: Sequence[Tensor],
    weight: Any = None,
    *,
    weights: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`lerp_` of each tensor in a list."""

def _foreach_lgamma(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`lgamma` of each tensor in a list."""

def _foreach_lgamma_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`lgamma_` of each tensor in a list."""

def _foreach_log(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log` of each tensor in a list."""

def _foreach_log10(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log10` of each tensor in a list."""

def _foreach_log10_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log10_` of each tensor in a list."""

def _foreach_log1p(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log1p` of each tensor in a list."""

def _foreach_log1p_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log1p_` of each tensor in a list."""

def _foreach_log2(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log2` of each tensor in a list."""

def _foreach_log2_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log2_` of each tensor in a list."""

def _foreach_log_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`log_` of each tensor in a list."""

def _foreach_max(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`max` of each tensor in a list."""

def _foreach_maximum(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_min` of each tensor in a list."""

def _foreach_maximum_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_min_` of each tensor in a list."""

def _foreach_minimum(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_max` of each tensor in a list."""

def _foreach_minimum_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`clamp_max_` of each tensor in a list."""

def _foreach_mm(
    self: Sequence[Tensor], mat2: Sequence[Tensor], *, out: Any = None
) -> Sequence[Tensor]:
    """The product of each pair of matrices."""

def _foreach_mul(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`mul` of each tensor in a list."""

def _foreach_mul_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`mul_` of each tensor in a list."""

def _foreach_neg(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`neg` of each tensor in a list."""

def _foreach_neg_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`neg_` of each tensor in a list."""

def _foreach_norm(
    self: Sequence[Tensor], ord: float = 2, dtype: type | DType | None = None, *, out: Any = None
) -> Sequence[Tensor]:
    """The norm of each tensor in a list, taken as one vector."""

def _foreach_pow(self: Any, exponent: Any, *, out: Any = None) -> Sequence[Tensor]:
    """`pow` of each tensor in a list."""

def _foreach_pow_(self: Any, exponent: Any, *, out: Any = None) -> Sequence[Tensor]:
    """`pow_` of each tensor in a list."""

def _foreach_powsum(
    self: Sequence[Tensor], ord: float = 2, dtype: type | DType | None = None, *, out: Any = None
) -> Sequence[Tensor]:
    """The sum of `abs(x) ** ord` for each tensor in a list: its norm before the root is taken."""

def _foreach_reciprocal(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`reciprocal` of each tensor in a list."""

def _foreach_reciprocal_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`reciprocal_` of each tensor in a list."""

def _foreach_round(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`round` of each tensor in a list."""

def _foreach_round_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`round_` of each tensor in a list."""

def _foreach_rsqrt(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`rsqrt` of each tensor in a list."""

def _foreach_rsqrt_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`rsqrt_` of each tensor in a list."""

def _foreach_sigmoid(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sigmoid` of each tensor in a list."""

def _foreach_sigmoid_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sigmoid_` of each tensor in a list."""

def _foreach_sign(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sign` of each tensor in a list."""

def _foreach_sign_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sign_` of each tensor in a list."""

def _foreach_sin(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sin` of each tensor in a list."""

def _foreach_sin_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sin_` of each tensor in a list."""

def _foreach_sinh(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sinh` of each tensor in a list."""

def _foreach_sinh_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sinh_` of each tensor in a list."""

def _foreach_sqrt(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sqrt` of each tensor in a list."""

def _foreach_sqrt_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`sqrt_` of each tensor in a list."""

def _foreach_sub(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    alpha: Number = 1,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`sub` of each tensor in a list."""

def _foreach_sub_(
    self: Sequence[Tensor],
    other: Any = None,
    *,
    alpha: Number = 1,
    scalar: Any = None,
    scalars: Any = None,
    out: Any = None,
) -> Sequence[Tensor]:
    """`sub_` of each tensor in a list."""

def _foreach_tan(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`tan` of each tensor in a list."""

def _foreach_tan_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`tan_` of each tensor in a list."""

def _foreach_tanh(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`tanh` of each tensor in a list."""

def _foreach_tanh_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`tanh_` of each tensor in a list."""

def _foreach_trunc(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`trunc` of each tensor in a list."""

def _foreach_trunc_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`trunc_` of each tensor in a list."""

def _foreach_zero_(self: Sequence[Tensor], *, out: Any = None) -> Sequence[Tensor]:
    """`zero_` of each tensor in a list."""

def _int_mm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """The int32 product of an int8 or uint8 matrix and an int8 one. It wraps as int32 does."""

def _make_per_channel_quantized_tensor(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int, *, out: Any = None
) -> Tensor:
    """The tensor, quantized per channel, whose `int_repr` is `input`."""

def _make_per_tensor_quantized_tensor(
    input: Tensor, scale: float, zero_point: int, *, out: Any = None
) -> Tensor:
    """The quantized tensor whose `int_repr` is `input`."""

def _pack_padded_sequence(
    input: Tensor, lengths: Tensor, batch_first: _bool, *, out: Any = None
) -> tuple[Tensor, Tensor]:
    """The steps that are not padding, time by time, and how many there are at each time."""

def _packed_layers(
    kind: str, data: Tensor, batch_sizes: Tensor, settings: Any, *, out: Any = None
) -> Any:
    """`lstm`, `gru` and their kin; `settings` are their arguments from `hx` on."""

def _pad_packed_sequence(
    data: Tensor,
    batch_sizes: Tensor,
    batch_first: _bool,
    padding_value: Number,
    total_length: int,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch, at least `total_length` long, and the length of each sequence."""

def _sample_dirichlet(
    input: Tensor, generator: Generator | None = None, *, out: Any = None
) -> Tensor:
    """Shares of 1 along the last dimension, from the Dirichlet distribution of each row."""

def _segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: StrictBool = False,
    initial: Number | None = None,
    out: Any = None,
) -> Tensor:
    """The "sum", "prod", "mean", "max" or "min" of consecutive stretches along `axis`."""

def _standard_gamma(
    input: Tensor, generator: Generator | None = None, *, out: Any = None
) -> Tensor:
    """A positive number from the gamma distribution of each shape in `input`, and of scale 1."""

def _standard_gamma_grad(input: Tensor, output: Tensor, *, out: Any = None) -> Tensor:
    """The derivative of each gamma sample in `output` by its shape in `input`."""

def _weight_norm(v: Tensor, g: Tensor, dim: int = 0, *, out: Any = None) -> Tensor:
    """`v`, with its slices along `dim` scaled to the lengths `g`."""

def abs(input: Tensor, *, out: Any = None) -> Tensor:
    """The distance of each element from zero."""

def abs_(input: Tensor) -> Tensor:
    """`abs`, stored in place."""

def absolute(input: Tensor, *, out: Any = None) -> Tensor:
    """The distance of each element from zero."""

def acos(input: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from 0 to pi, whose cosine is each element."""

def acos_(input: Tensor) -> Tensor:
    """`acos`, stored in place."""

def acosh(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of `cosh` that is not negative."""

def acosh_(input: Tensor) -> Tensor:
    """`acosh`, stored in place."""

def adaptive_avg_pool1d(
    input: Tensor, output_size: int | Sequence[int | None], *, out: Any = None
) -> Tensor:
    """Average over windows chosen to give `output_size`, in which None keeps a size."""

@overload
def adaptive_max_pool1d(
    input: Tensor, output_size: int | Ints, *, out: Any = None
) -> tuple[Tensor, Tensor]:
    """`nn.functional.adaptive_max_pool1d`, always with the positions of the maxima."""

@overload
def adaptive_max_pool1d(input: Tensor, *output_size: int, out: Any = None) -> tuple[Tensor, Tensor]:
    """`nn.functional.adaptive_max_pool1d`, always with the positions of the maxima."""

def add(input: Operand, other: Operand, *, alpha: Number = 1, out: Any = None) -> Tensor:
    """`input + alpha * other`."""

def addbmm(
    input: Tensor,
    batch1: Tensor,
    batch2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Any = None,
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""

def addcdiv(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1, out: Any = None
) -> Tensor:
    """`input + value * tensor1 / tensor2`, in one pass."""

def addcmul(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1, out: Any = None
) -> Tensor:
    """`input + value * tensor1 * tensor2`, in one pass."""

def addmm(
    input: Tensor,
    mat1: Tensor,
    mat2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Any = None,
) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`."""

def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1, out: Any = None
) -> Tensor:
    """`beta * input + alpha * mv(mat, vec)`."""

def addmv_(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`addmv`, stored in place."""

def addr(
    input: Tensor,
    vec1: Tensor,
    vec2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Any = None,
) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`."""

def adjoint(input: Tensor, *, out: Any = None) -> Tensor:
    """The conjugate transpose of each matrix in the last two dimensions."""

def affine_grid_generator(
    theta: Tensor, size: int | Ints, align_corners: _bool, *, out: Any = None
) -> Tensor:
    """Another name for `nn.functional.affine_grid`."""

def alias_copy(input: Tensor, *, out: Any = None) -> Tensor:
    """A copy of the whole tensor."""

def all(
    input: Tensor, dim: int | Ints | None = None, keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """Whether no element is zero. The answer is bool, but uint8 for a uint8 input."""

def allclose(
    input: Tensor,
    other: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: _bool = False,
    *,
    out: Any = None,
) -> _bool:
    """Whether `isclose` holds for every pair of elements."""

def alpha_dropout(input: Tensor, p: float, train: _bool, *, out: Any = None) -> Tensor:
    """`nn.functional.alpha_dropout`."""

def alpha_dropout_(input: Tensor, p: float, train: _bool) -> Tensor:
    """`alpha_dropout`, stored in place."""

def amax(
    input: Tensor, dim: int | Ints | None = ..., keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """The largest element along `dim`, or of all. Ties share the gradient evenly."""

def amin(
    input: Tensor, dim: int | Ints | None = ..., keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """The smallest element along `dim`, or of all. Ties share the gradient evenly."""

def aminmax(
    input: Tensor, *, dim: int | None = None, keepdim: StrictBool = False, out: Any = None
) -> Any:
    """`amin` and `amax` together, as a named tuple (min, max)."""

def angle(input: Tensor, *, out: Any = None) -> Tensor:
    """The angle of each element from the positive real axis, from -pi to pi."""

def any(
    input: Tensor, dim: int | Ints | None = None, keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """Whether some element is not zero. The answer is bool, but uint8 for a uint8 input."""

def arange(
    start: float | None = None,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """The numbers from `start` up to but not including `end`. `arange(end)` starts at 0."""

def arccos(input: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from 0 to pi, whose cosine is each element."""

def arccos_(input: Tensor) -> Tensor:
    """`acos`, stored in place."""

def arccosh(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of `cosh` that is not negative."""

def arccosh_(input: Tensor) -> Tensor:
    """`acosh`, stored in place."""

def arcsin(input: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from -pi/2 to pi/2, whose sine is each element."""

def arcsin_(input: Tensor) -> Tensor:
    """`asin`, stored in place."""

def arcsinh(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of `sinh`."""

def arcsinh_(input: Tensor) -> Tensor:
    """`asinh`, stored in place."""

def arctan(input: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from -pi/2 to pi/2, whose tangent is each element."""

def arctan2(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from -pi to pi, of the point whose x is `other` and whose y is `input`."""

def arctan_(input: Tensor) -> Tensor:
    """`atan`, stored in place."""

def arctanh(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of `tanh`."""

def arctanh_(input: Tensor) -> Tensor:
    """`atanh`, stored in place."""

def argmax(
    input: Tensor, dim: int | None = None, keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """The index of the first largest element along `dim`, or in the flattened tensor."""

def argmin(
    input: Tensor, dim: int | None = None, keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """The index of the first smallest element along `dim`, or in the flattened tensor."""

def argsort(
    input: Tensor,
    dim: int = -1,
    descending: StrictBool = False,
    *,
    stable: _bool = False,
    out: Any = None,
) -> Tensor:
    """The indices that `sort` gives."""

def argwhere(input: Tensor, *, out: Any = None) -> Tensor:
    """NumPy's name for `nonzero`."""

def as_strided(
    input: Tensor,
    size: int | Ints,
    stride: int | Ints,
    storage_offset: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Any geometry that fits the storage. The offset counts from the start of that storage."""

def as_strided_(
    input: Tensor, size: int | Ints, stride: int | Ints, storage_offset: int | None = None
) -> Tensor:
    """`as_strided`, stored in place."""

def as_strided_copy(
    input: Tensor,
    size: int | Ints,
    stride: int | Ints,
    storage_offset: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """A copy of what `as_strided` shows."""

def as_strided_scatter(
    input: Tensor,
    src: Tensor,
    size: int | Ints,
    stride: int | Ints,
    storage_offset: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """A copy of `input` with `src` in place of `input.as_strided(size, stride, storage_offset)`."""

def as_tensor(
    data: Any, dtype: type | DType | None = None, device: Device = None, *, out: Any = None
) -> Tensor:
    """`data` as a tensor. A tensor keeps its history, and memory is shared where it can be."""

def asarray(
    obj: Any,
    *,
    dtype: type | DType | None = None,
    device: Device = None,
    copy: _bool | None = None,
    requires_grad: _bool | None = None,
    out: Any = None,
) -> Tensor:
    """`as_tensor`, for buffers and DLPack objects too. `copy` demands or forbids a copy."""

def asin(input: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from -pi/2 to pi/2, whose sine is each element."""

def asin_(input: Tensor) -> Tensor:
    """`asin`, stored in place."""

def asinh(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of `sinh`."""

def asinh_(input: Tensor) -> Tensor:
    """`asinh`, stored in place."""

def atan(input: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from -pi/2 to pi/2, whose tangent is each element."""

def atan2(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The angle, from -pi to pi, of the point whose x is `other` and whose y is `input`."""

def atan_(input: Tensor) -> Tensor:
    """`atan`, stored in place."""

def atanh(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of `tanh`."""

def atanh_(input: Tensor) -> Tensor:
    """`atanh`, stored in place."""

def atleast_1d(*tensors: Any, out: Any = None) -> Any:
    """Each tensor with one dimension or more. Several tensors, or a list, give a tuple."""

def atleast_2d(*tensors: Any, out: Any = None) -> Any:
    """Each tensor with two dimensions or more: shape (n,) becomes (1, n)."""

def atleast_3d(*tensors: Any, out: Any = None) -> Any:
    """Each tensor with three dimensions or more: (n,) becomes (1, n, 1), and (m, n) (m, n, 1)."""

def autocast_decrement_nesting() -> int:
    """Count one open `autocast` block fewer, and return the count."""

def autocast_increment_nesting() -> int:
    """Count one more open `autocast` block, and return the count."""

def avg_pool1d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    ceil_mode: _bool = False,
    count_include_pad: _bool = True,
    divisor_override: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The mean of each window. Padding is zeros, which count unless told not to."""

def baddbmm(
    input: Tensor,
    batch1: Tensor,
    batch2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Any = None,
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""

def bartlett_window(
    window_length: int,
    periodic: _bool = True,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A triangle."""

def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: _bool,
    momentum: float,
    eps: float,
    cudnn_enabled: _bool,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.batch_norm` with the weights first. `cudnn_enabled` asks only for speed."""

def batch_norm_update_stats(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """Each channel's mean and variance, towards which the running ones move by `momentum`."""

def bernoulli(
    input: Tensor, p: float | None = None, *, generator: Generator | None = None, out: Any = None
) -> Tensor:
    """Ones with the probabilities in `input`, and zeros. With `p`, `input` gives only the form."""

bfloat16: DType

def bilinear(
    input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Any = None
) -> Tensor:
    """`x1 @ weight[k] @ x2 + bias[k]` for each k, over the last dimensions of the inputs."""

def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.binary_cross_entropy_with_logits`."""

def bincount(
    input: Tensor, weights: Tensor | None = None, minlength: int = 0, *, out: Any = None
) -> Tensor:
    """How often each of 0, 1, 2 and so on occurs in a vector, or the total of its `weights`."""

def binomial(
    count: Tensor, prob: Tensor, generator: Generator | None = None, *, out: Any = None
) -> Tensor:
    """The number of successes in `count` trials that each succeed with the chance `prob`."""

def bitwise_and(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The bits that are set in both elements."""

def bitwise_left_shift(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """`input` moved up by `other` bits. A negative or too large count gives 0."""

def bitwise_not(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element with every bit flipped."""

def bitwise_or(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The bits that are set in either element."""

def bitwise_right_shift(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """`input` moved down by `other` bits. A negative or too large count leaves only the sign."""

def bitwise_xor(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The bits in which the two elements differ."""

def blackman_window(
    window_length: int,
    periodic: _bool = True,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A sum of cosines with low side lobes."""

def block_diag(*tensors: Tensor, out: Any = None) -> Tensor:
    """A matrix with the tensors corner to corner along its diagonal. A vector is one row."""

def bmm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """The products of two equally long batches of matrices."""

bool: DType

def broadcast_shapes(*shapes: Any, out: Any = None) -> Size:
    """The shape that tensors of these shapes broadcast to. An int stands for a vector's length."""

def broadcast_tensors(*tensors: Tensor, out: Any = None) -> tuple[Tensor, ...]:
    """Views of the tensors, all expanded to one shape."""

@overload
def broadcast_to(input: Tensor, size: int | Ints, *, out: Any = None) -> Tensor:
    """NumPy's name for `expand`."""

@overload
def broadcast_to(input: Tensor, *size: int, out: Any = None) -> Tensor:
    """NumPy's name for `expand`."""

def bucketize(
    input: Operand | None = None,
    boundaries: Tensor | None = None,
    *,
    out_int32: StrictBool = False,
    right: StrictBool = False,
    self: Number | None = None,
    out: Any = None,
) -> Tensor:
    """How many of the rising `boundaries` are below each value, or with `right` not above it."""

def cartesian_prod(*tensors: Tensor, out: Any = None) -> Tensor:
    """A row for each way to take one element from every vector. One vector alone stays as it is."""

def cat(tensors: Sequence[Tensor], dim: int = 0, *, out: Any = None) -> Tensor:
    """Join tensors along a dimension that they have. Their other sizes must agree."""

def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    *,
    out: Any = None,
) -> Tensor:
    """The p-norm of `x1[..., i, :] - x2[..., j, :]` for every i and j."""

def ceil(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element rounded upwards."""

def ceil_(input: Tensor) -> Tensor:
    """`ceil`, stored in place."""

def celu(input: Tensor, alpha: float = 1.0, *, out: Any = None) -> Tensor:
    """Each element if it is positive, and otherwise `alpha * expm1(input / alpha)`."""

def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`celu`, stored in place."""

def chain_matmul(*matrices: Tensor, out: Any = None) -> Tensor:
    """The product of one or more matrices, in the cheapest order."""

def channel_shuffle(input: Tensor, groups: int, *, out: Any = None) -> Tensor:
    """Cut the channels into `groups`, and take one from each group in turn."""

def cholesky(input: Tensor, upper: _bool = False, *, out: Any = None) -> Tensor:
    """The older `linalg.cholesky`."""

def cholesky_inverse(input: Tensor, upper: _bool = False, *, out: Any = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `input`."""

def cholesky_solve(
    input: Tensor, input2: Tensor, upper: _bool = False, *, out: Any = None
) -> Tensor:
    """The X for which `A @ X = input`, where `input2` is the Cholesky factor of A."""

def chunk(input: Tensor, chunks: int, dim: int = 0, *, out: Any = None) -> tuple[Tensor, ...]:
    """At most `chunks` views along `dim`, of one length but for a shorter last."""

def clamp(
    input: Tensor, min: Operand | None = None, max: Operand | None = None, *, out: Any = None
) -> Tensor:
    """Each element raised to at least `min`, and then lowered to at most `max`."""

def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """`clamp`, stored in place."""

def clamp_max(input: Tensor, max: Operand, *, out: Any = None) -> Tensor:
    """Each element lowered to at most `max`."""

def clamp_max_(input: Tensor, max: Operand) -> Tensor:
    """`clamp_max`, stored in place."""

def clamp_min(input: Tensor, min: Operand, *, out: Any = None) -> Tensor:
    """Each element raised to at least `min`."""

def clamp_min_(input: Tensor, min: Operand) -> Tensor:
    """`clamp_min`, stored in place."""

def clear_autocast_cache() -> None:
    """Forget the casts of weights."""

def clip(
    input: Tensor, min: Operand | None = None, max: Operand | None = None, *, out: Any = None
) -> Tensor:
    """Each element raised to at least `min`, and then lowered to at most `max`."""

def clip_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """`clamp`, stored in place."""

def clone(input: Tensor, *, memory_format: memory_format | None = None, out: Any = None) -> Tensor:
    """A copy with memory of its own, through which gradients still flow."""

def column_stack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor:
    """Join along dimension 1, taking a vector as one column."""

def combinations(
    input: Tensor, r: int = 2, with_replacement: StrictBool = False, *, out: Any = None
) -> Tensor:
    """A row for each choice of `r` elements of a vector, in the order of `itertools`."""

def complex(real: Tensor, imag: Tensor, *, out: Any = None) -> Tensor:
    """The complex tensor with these real and imaginary parts."""

complex128: DType
complex64: DType

def concat(tensors: Sequence[Tensor], dim: int = 0, *, out: Any = None) -> Tensor:
    """Join tensors along a dimension that they have. Their other sizes must agree."""

def concatenate(tensors: Sequence[Tensor], dim: int = 0, *, out: Any = None) -> Tensor:
    """Join tensors along a dimension that they have. Their other sizes must agree."""

def conj(input: Tensor, *, out: Any = None) -> Tensor:
    """The complex conjugate of each element. A real tensor is returned as it is."""

def conj_physical(input: Tensor, *, out: Any = None) -> Tensor:
    """The same as `conj`."""

def conj_physical_(input: Tensor) -> Tensor:
    """`conj_physical`, stored in place."""

def constant_pad_nd(
    input: Tensor, pad: int | Ints, value: Number = 0, *, out: Any = None
) -> Tensor:
    """`nn.functional.pad` in its constant mode."""

def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints | str = 0,
    dilation: int | Ints = ...,
    groups: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """Slide the filters in `weight`, (filters, channels / groups, *kernel), over the input."""

def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints | str = 0,
    dilation: int | Ints = ...,
    groups: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """Slide the filters in `weight`, (filters, channels / groups, *kernel), over the input."""

def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints | str = 0,
    dilation: int | Ints = ...,
    groups: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """Slide the filters in `weight`, (filters, channels / groups, *kernel), over the input."""

def conv_tbc(
    input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0, *, out: Any = None
) -> Tensor:
    """`conv1d` of (time, batch, channels), with a weight of (taps, channels, filters)."""

def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints = ...,
    output_padding: int | Ints = ...,
    groups: int = 1,
    dilation: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """The gradient of a convolution for its input, which spreads values out by `stride`."""

def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints = ...,
    output_padding: int | Ints = ...,
    groups: int = 1,
    dilation: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """The gradient of a convolution for its input, which spreads values out by `stride`."""

def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints = ...,
    output_padding: int | Ints = ...,
    groups: int = 1,
    dilation: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """The gradient of a convolution for its input, which spreads values out by `stride`."""

def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: int | Ints,
    padding: int | Ints,
    dilation: int | Ints,
    transposed: _bool,
    output_padding: int | Ints,
    groups: int,
    *,
    out: Any = None,
) -> Tensor:
    """A convolution or a transposed one, of a batch, over as many dimensions as `weight` has."""

def copysign(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """The magnitude of `input` with the sign of `other`, which may be that of a zero."""

def corrcoef(input: Tensor, *, out: Any = None) -> Tensor:
    """Pearson's correlation of each pair of rows."""

def cos(input: Tensor, *, out: Any = None) -> Tensor:
    """The cosine of each element, an angle in radians."""

def cos_(input: Tensor) -> Tensor:
    """`cos`, stored in place."""

def cosh(input: Tensor, *, out: Any = None) -> Tensor:
    """The hyperbolic cosine of each element."""

def cosh_(input: Tensor) -> Tensor:
    """`cosh`, stored in place."""

def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0.0,
    reduction: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.cosine_embedding_loss`."""

def cosine_similarity(
    x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-08, *, out: Any = None
) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length counts as at least `eps`."""

def count_nonzero(input: Tensor, dim: int | Ints | None = None, *, out: Any = None) -> Tensor:
    """How many elements are not zero, along `dim` or in all."""

def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    out: Any = None,
) -> Tensor:
    """The covariance of each pair of rows, with `correction` taken from the number of columns."""

def cross(input: Tensor, other: Tensor, dim: int | None = None, *, out: Any = None) -> Tensor:
    """As `linalg.cross`, but by default along the first dimension of size 3."""

def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: int = 1,
    zero_infinity: _bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.ctc_loss`."""

def cummax(input: Tensor, dim: int, *, out: Any = None) -> Any:
    """The largest element so far along `dim` and where it last stood, as (values, indices)."""

def cummin(input: Tensor, dim: int, *, out: Any = None) -> Any:
    """The smallest element so far along `dim` and where it last stood, as (values, indices)."""

def cumprod(
    input: Tensor, dim: int, *, dtype: type | DType | None = None, out: Any = None
) -> Tensor:
    """The product so far at each place along `dim`. The elements are converted to `dtype` first."""

def cumsum(
    input: Tensor, dim: int, *, dtype: type | DType | None = None, out: Any = None
) -> Tensor:
    """The total so far at each place along `dim`. The elements are converted to `dtype` first."""

def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1, out: Any = None
) -> Tensor:
    """`trapezoid` up to each sample from the second on."""

def deg2rad(input: Tensor, *, out: Any = None) -> Tensor:
    """Each angle in degrees as radians."""

def deg2rad_(input: Tensor) -> Tensor:
    """`deg2rad`, stored in place."""

def dequantize(input: Tensor | Sequence[Tensor], *, out: Any = None) -> Any:
    """The float32 values that a quantized tensor stands for; a tuple of them for a list."""

def det(input: Tensor, *, out: Any = None) -> Tensor:
    """The determinant of each matrix."""

def detach(input: Tensor, *, out: Any = None) -> Tensor:
    """The same memory and version counter, cut off from the tape."""

def detach_(input: Tensor, *, out: Any = None) -> Tensor:
    """Cut the tensor off from the tape, making it a leaf that needs no gradient."""

def detach_copy(input: Tensor, *, out: Any = None) -> Tensor:
    """A copy of what `detach` shows."""

def diag(input: Tensor, diagonal: int = 0, *, out: Any = None) -> Tensor:
    """A matrix with a vector on a diagonal, or a copy of that diagonal of a matrix."""

def diag_embed(
    input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1, *, out: Any = None
) -> Tensor:
    """Square matrices across `dim1` and `dim2` of the result, with `input` on one diagonal."""

def diagflat(input: Tensor, offset: int = 0, *, out: Any = None) -> Tensor:
    """A square matrix with all the elements, in row-major order, on one diagonal."""

def diagonal(
    input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, *, out: Any = None
) -> Tensor:
    """The diagonal across two dimensions, as a new last one. A positive `offset` lies above it."""

def diagonal_copy(
    input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, *, out: Any = None
) -> Tensor:
    """A copy of what `diagonal` shows."""

def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, *, out: Any = None
) -> Tensor:
    """A copy of `input` with `src` in place of `input.diagonal(offset, dim1, dim2)`."""

def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Each element minus the one before it along `dim`, `n` times over. Booleans give xor."""

def digamma(input: Tensor, *, out: Any = None) -> Tensor:
    """The derivative of `lgamma`."""

def dist(input: Tensor, other: Tensor, p: float = 2, *, out: Any = None) -> Tensor:
    """The p-norm of `input - other`."""

def div(
    input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Any = None
) -> Tensor:
    """The quotient: exact, or rounded towards zero ("trunc") or downwards ("floor")."""

def divide(
    input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Any = None
) -> Tensor:
    """The quotient: exact, or rounded towards zero ("trunc") or downwards ("floor")."""

def dot(input: Tensor, tensor: Tensor, *, out: Any = None) -> Tensor:
    """The sum of the products of two vectors' elements."""

def dropout(input: Tensor, p: float, train: _bool, *, out: Any = None) -> Tensor:
    """If `train`, zero each element with probability `p`."""

def dropout_(input: Tensor, p: float, train: _bool) -> Tensor:
    """`dropout`, stored in place."""

def dsmm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """An old name of `mm`."""

def dsplit(
    input: Tensor,
    indices_or_sections: Any = None,
    *,
    sections: int | None = None,
    indices: int | Ints | None = None,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """`tensor_split` along dimension 2. Sections must come out equal."""

def dstack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor:
    """Join along dimension 2, after `atleast_3d`."""

def einsum(*args: Any, out: Any = None) -> Tensor:
    """A sum of products in index notation: `einsum("ij,jk->ik", a, b)` is `a @ b`."""

def embedding(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: _bool = False,
    sparse: _bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.embedding` with the table first. A `padding_idx` that is no row means none."""

def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: _bool = False,
    mode: int = 0,
    sparse: _bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: _bool = False,
    padding_idx: int | None = None,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`nn.functional.embedding_bag`, with the modes sum, mean and max numbered from 0."""

def embedding_renorm_(
    input: Tensor, indices: Tensor, max_norm: float, norm_type: float, *, out: Any = None
) -> Tensor:
    """Shrink the rows at `indices`, in place, to a norm of at most `max_norm`."""

@overload
def empty(
    size: int | Ints,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """A tensor whose elements are whatever its memory held."""

@overload
def empty(
    *size: int,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """A tensor whose elements are whatever its memory held."""

def empty_like(
    input: Tensor,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """An uninitialised tensor of the shape of `input`."""

def empty_permuted(
    size: int | Ints,
    physical_layout: int | Ints,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """An uninitialised tensor whose dimensions lie in memory in this order, outermost first."""

def empty_strided(
    size: int | Ints,
    stride: int | Ints,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """An uninitialised tensor with the given strides."""

def eq(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input == other`."""

def equal(input: Tensor, other: Tensor, *, out: Any = None) -> _bool:
    """Whether two tensors have the same shape and the same values."""

def erf(input: Tensor, *, out: Any = None) -> Tensor:
    """The error function of each element."""

def erf_(input: Tensor) -> Tensor:
    """`erf`, stored in place."""

def erfc(input: Tensor, *, out: Any = None) -> Tensor:
    """`1 - erf(input)`, with all its digits for large elements."""

def erfc_(input: Tensor) -> Tensor:
    """`erfc`, stored in place."""

def erfinv(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of `erf`."""

def exp(input: Tensor, *, out: Any = None) -> Tensor:
    """e to the power of each element."""

def exp2(input: Tensor, *, out: Any = None) -> Tensor:
    """2 to the power of each element."""

def exp2_(input: Tensor) -> Tensor:
    """`exp2`, stored in place."""

def exp_(input: Tensor) -> Tensor:
    """`exp`, stored in place."""

@overload
def expand_copy(
    input: Tensor, size: int | Ints, *, implicit: _bool = False, out: Any = None
) -> Tensor:
    """A copy of what `expand` shows."""

@overload
def expand_copy(input: Tensor, *size: int, implicit: _bool = False, out: Any = None) -> Tensor:
    """A copy of what `expand` shows."""

def expm1(input: Tensor, *, out: Any = None) -> Tensor:
    """`exp(input) - 1`, with all its digits near 0."""

def expm1_(input: Tensor) -> Tensor:
    """`expm1`, stored in place."""

def eye(
    n: int,
    m: int | None = None,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """An `n` by `m` matrix with ones on its diagonal and zeros elsewhere. `m` defaults to `n`."""

def fake_quantize_per_channel_affine(
    input: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int,
    quant_min: int,
    quant_max: int,
    *,
    out: Any = None,
) -> Tensor:
    """`fake_quantize_per_tensor_affine` with a scale and zero point for each index along `axis`."""

def fake_quantize_per_tensor_affine(
    input: Tensor, scale: Any, zero_point: Any, quant_min: int, quant_max: int, *, out: Any = None
) -> Tensor:
    """Round to the nearest `(code - zero_point) * scale` with a code from `quant_min` to the max."""

def feature_alpha_dropout(input: Tensor, p: float, train: _bool, *, out: Any = None) -> Tensor:
    """`nn.functional.feature_alpha_dropout`."""

def feature_alpha_dropout_(input: Tensor, p: float, train: _bool) -> Tensor:
    """`feature_alpha_dropout`, stored in place."""

def feature_dropout(input: Tensor, p: float, train: _bool, *, out: Any = None) -> Tensor:
    """If `train`, zero whole channels of a (batch, channel, ...) tensor."""

def feature_dropout_(input: Tensor, p: float, train: _bool) -> Tensor:
    """`feature_dropout`, stored in place."""

def fill(input: Tensor, value: Operand, *, out: Any = None) -> Tensor:
    """`value` in the shape and dtype of `input`."""

def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to `value`, a number or a 0-d tensor."""

def fix(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element rounded towards zero."""

def fix_(input: Tensor) -> Tensor:
    """`trunc`, stored in place."""

def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1, *, out: Any = None) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim`, both included, as `reshape` would."""

@overload
def flip(input: Tensor, dims: int | Ints, *, out: Any = None) -> Tensor:
    """A copy with the order reversed along each of `dims`."""

@overload
def flip(input: Tensor, *dims: int, out: Any = None) -> Tensor:
    """A copy with the order reversed along each of `dims`."""

def fliplr(input: Tensor, *, out: Any = None) -> Tensor:
    """`flip` along dimension 1."""

def flipud(input: Tensor, *, out: Any = None) -> Tensor:
    """`flip` along dimension 0."""

float16: DType
float32: DType
float64: DType
float8_e4m3fn: DType
float8_e4m3fnuz: DType
float8_e5m2: DType
float8_e5m2fnuz: DType
float8_e8m0fnu: DType

def float_power(input: Operand, exponent: Operand, *, out: Any = None) -> Tensor:
    """`pow` in float64, or in complex128 if an operand is complex."""

def floor(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element rounded downwards."""

def floor_(input: Tensor) -> Tensor:
    """`floor`, stored in place."""

def floor_divide(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The quotient rounded downwards, as by Python's `//`."""

def fmax(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The larger of each pair of elements. NaN loses to any number."""

def fmin(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The smaller of each pair of elements. NaN loses to any number."""

def fmod(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """What division towards zero leaves over. It has the sign of `input`."""

def frac(input: Tensor, *, out: Any = None) -> Tensor:
    """What `trunc` drops from each element, with its sign."""

def frac_(input: Tensor) -> Tensor:
    """`frac`, stored in place."""

def frexp(input: Tensor, *, out: Any = None) -> tuple[Tensor, Tensor]:
    """A mantissa of magnitude in [0.5, 1) and an int32 exponent, which `ldexp` joins again."""

def frobenius_norm(
    input: Tensor, dim: int | Ints, keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """The length of the elements along one or two dimensions."""

def from_file(
    filename: Any,
    shared: _bool | None = None,
    size: int | None = 0,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A vector over the first `size` items of a mapped file. Writes reach it if it is `shared`."""

def from_numpy(ndarray: np.ndarray[Any, Any], *, out: Any = None) -> Tensor:
    """A cpu tensor over the memory of an array. It is read-only if the array is."""

def frombuffer(
    buffer: Any,
    *,
    dtype: type | DType,
    count: int = -1,
    offset: int = 0,
    requires_grad: _bool = False,
    out: Any = None,
) -> Tensor:
    """A vector over the memory of a Python buffer: `count` items from byte `offset`, or all."""

def full(
    size: int | Ints,
    fill_value: Number,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor that holds `fill_value` everywhere, which also decides the default dtype."""

def full_like(
    input: Tensor,
    fill_value: Number,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """`fill_value` in the shape of `input`."""

def fused_moving_avg_obs_fake_quant(
    input: Tensor,
    observer_on: Tensor,
    fake_quant_on: Tensor,
    running_min: Tensor,
    running_max: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    averaging_const: float,
    quant_min: int,
    quant_max: int,
    ch_axis: int,
    per_row_fake_quant: _bool = False,
    symmetric_quant: _bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Move the running range towards the input's, and fake-quantize the input to span that range."""

def gather(
    input: Tensor, dim: int, index: Tensor, *, sparse_grad: _bool = False, out: Any = None
) -> Tensor:
    """`result[i, j] = input[index[i, j], j]` for dimension 0, and likewise for the others."""

def gcd(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The greatest common divisor of each pair. That of 0 and 0 is 0."""

def gcd_(input: Tensor, other: Tensor) -> Tensor:
    """`gcd`, stored in place."""

def ge(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input >= other`."""

def geqrf(input: Tensor, *, out: Any = None) -> Any:
    """QR as LAPACK packs it: R with the reflections' vectors below it, and their scales."""

def ger(input: Tensor, vec2: Tensor, *, out: Any = None) -> Tensor:
    """The matrix of all products of an element of `input` and an element of `vec2`."""

def get_autocast_cpu_dtype() -> DType:
    """`get_autocast_dtype("cpu")`."""

def get_autocast_gpu_dtype() -> DType:
    """`get_autocast_dtype("cuda")`."""

def get_device(input: Tensor, *, out: Any = None) -> int:
    """The index of the tensor's device, or -1 if it has none."""

def gradient(
    input: Tensor,
    *,
    spacing: Any = None,
    dim: int | Ints | None = None,
    edge_order: int = 1,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """The derivative along each of `dim`, or along every dimension, by central differences."""

def greater(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input > other`."""

def greater_equal(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input >= other`."""

def grid_sampler(
    input: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: _bool,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.grid_sample` with numbered modes."""

def grid_sampler_2d(
    input: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: _bool,
    *,
    out: Any = None,
) -> Tensor:
    """`grid_sampler`, for this number of spatial dimensions alone."""

def grid_sampler_3d(
    input: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: _bool,
    *,
    out: Any = None,
) -> Tensor:
    """`grid_sampler`, for this number of spatial dimensions alone."""

def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
    cudnn_enabled: _bool = True,
    *,
    out: Any = None,
) -> Tensor:
    """Normalise each sample over each of `num_groups` equal groups of its channels."""

def gru(
    input: Tensor,
    hx: Any,
    params: Any,
    has_biases: Any,
    num_layers: Any,
    dropout: Any,
    train: Any,
    bidirectional: Any,
    batch_first: Any,
    *,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """Run a stack of layers over a padded batch. Returns every output, and the last states."""

def gru_cell(
    input: Tensor,
    hx: Tensor | Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
    *,
    out: Any = None,
) -> Any:
    """One step of one layer: the next state."""

def gt(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input > other`."""

def hamming_window(
    window_length: int,
    periodic: _bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """One period of a cosine of height `beta`, raised by `alpha`."""

def hann_window(
    window_length: int,
    periodic: _bool = True,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """One period of a cosine, raised to lie between 0 and 1."""

def hardshrink(input: Tensor, lambd: float = 0.5, *, out: Any = None) -> Tensor:
    """0 in place of each element that is within `lambd` of 0."""

def heaviside(input: Tensor, values: Tensor, *, out: Any = None) -> Tensor:
    """1 for each positive element, `values` for each zero, and otherwise 0."""

def hinge_embedding_loss(
    input: Tensor, target: Tensor, margin: float = 1.0, reduction: int = 1, *, out: Any = None
) -> Tensor:
    """`nn.functional.hinge_embedding_loss`."""

def histc(
    input: Tensor, bins: int = 100, min: float = 0, max: float = 0, *, out: Any = None
) -> Tensor:
    """The counts in `bins` equal bins from `min` to `max`. If those are equal, the data's own."""

def histogram(
    input: Tensor,
    bins: Any = 100,
    *,
    range: _Range = None,
    weight: Tensor | None = None,
    density: StrictBool = False,
    out: Any = None,
) -> Any:
    """The counts, or total `weight`, of the elements in each bin, as (hist, bin_edges)."""

def histogramdd(
    input: Tensor,
    bins: Any,
    range: _Range = None,
    weight: Tensor | None = None,
    density: StrictBool = False,
    *,
    out: Any = None,
) -> Any:
    """`histogram` of points, whose coordinates lie along the last dimension."""

def hsmm(mat1: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """A COO matrix times a dense one, as a COO tensor that stores whole rows."""

def hsplit(
    input: Tensor,
    indices_or_sections: Any = None,
    *,
    sections: int | None = None,
    indices: int | Ints | None = None,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """`tensor_split` along dimension 1, or along a vector. Sections must come out equal."""

def hspmm(mat1: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """A COO matrix times a dense one, as a COO tensor that stores whole rows."""

def hstack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor:
    """Join vectors end to end, and anything larger along dimension 1."""

def hypot(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """`sqrt(input ** 2 + other ** 2)`, without overflow on the way."""

def i0(input: Tensor, *, out: Any = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""

def i0_(input: Tensor) -> Tensor:
    """`i0`, stored in place."""

def igamma(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The chance that a gamma variable of shape `input` is below `other`. Needs SciPy."""

def igammac(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """`1 - igamma(input, other)`, with all its digits in the tail. Needs SciPy."""

def imag(input: Tensor, *, out: Any = None) -> Tensor:
    """A view of the imaginary parts of a complex tensor."""

def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1, out: Any = None
) -> Tensor:
    """`index_add_` on a copy."""

def index_copy(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Any = None
) -> Tensor:
    """`index_copy_` on a copy."""

def index_fill(
    input: Tensor, dim: int, index: Tensor, value: Operand, *, out: Any = None
) -> Tensor:
    """`index_fill_` on a copy."""

def index_put(
    input: Tensor, indices: Any, values: Tensor, accumulate: _bool = False, *, out: Any = None
) -> Tensor:
    """`index_put_` on a copy."""

def index_put_(
    input: Tensor, indices: Any, values: Tensor, accumulate: _bool = False, *, out: Any = None
) -> Tensor:
    """`input[indices] = values` for a tuple of tensors. With `accumulate`, every value is added."""

def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: StrictBool = True,
    out: Any = None,
) -> Tensor:
    """`index_reduce_` on a copy."""

def index_select(input: Tensor, dim: int, index: Tensor, *, out: Any = None) -> Tensor:
    """The slices along `dim` that the vector `index` names, in its order."""

def inner(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The dot products of all vectors along the last dimensions. A 0-d tensor just scales."""

def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: _bool,
    momentum: float,
    eps: float,
    cudnn_enabled: _bool,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.instance_norm` with the weights first. `cudnn_enabled` asks only for speed."""

int16: DType
int32: DType
int64: DType
int8: DType

def int_repr(input: Tensor, *, out: Any = None) -> Tensor:
    """A copy of the integers that a quantized tensor stores."""

def inverse(input: Tensor, *, out: Any = None) -> Tensor:
    """The inverse of each matrix."""

def is_autocast_cache_enabled() -> _bool:
    """Whether the cast of a weight is kept until the outermost `autocast` block ends."""

def is_autocast_cpu_enabled() -> _bool:
    """`is_autocast_enabled("cpu")`."""

def is_complex(input: Tensor, *, out: Any = None) -> _bool:
    """Whether the dtype is a complex one."""

def is_conj(input: Tensor, *, out: Any = None) -> _bool:
    """False, since no conjugation or negation is ever left pending."""

def is_distributed(input: Tensor, *, out: Any = None) -> _bool:
    """False: all of a tensor is on one device."""

def is_floating_point(input: Tensor, *, out: Any = None) -> _bool:
    """Whether the dtype is a real floating-point one."""

def is_inference(input: Tensor, *, out: Any = None) -> _bool:
    """Whether the tensor was made under `inference_mode`."""

def is_neg(input: Tensor, *, out: Any = None) -> _bool:
    """False, since no conjugation or negation is ever left pending."""

def is_nonzero(input: Tensor, *, out: Any = None) -> _bool:
    """Whether the only element differs from zero."""

def is_same_size(input: Tensor, other: Tensor, *, out: Any = None) -> _bool:
    """Whether two tensors have one shape."""

def is_signed(input: Tensor, *, out: Any = None) -> _bool:
    """Whether the dtype can hold negative numbers."""

def isclose(
    input: Tensor,
    other: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: _bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Where the elements are equal, or finite and at most `atol + rtol * abs(other)` apart."""

def isfinite(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element is neither infinite nor NaN."""

def isin(
    elements: Operand | None = None,
    test_elements: Operand | None = None,
    *,
    assume_unique: StrictBool = False,
    invert: StrictBool = False,
    element: Number | None = None,
    test_element: Number | None = None,
    out: Any = None,
) -> Tensor:
    """Whether each element equals some test element, or with `invert` none. One may be a number."""

def isinf(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element is infinite, or has a part that is."""

def isnan(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element is NaN, or has a part that is."""

def isneginf(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element is negative infinity."""

def isposinf(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element is positive infinity."""

def isreal(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element has no imaginary part."""

def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: _bool = True,
    normalized: _bool = False,
    onesided: _bool | None = None,
    length: int | None = None,
    return_complex: _bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """The signal whose `stft`, with the same arguments, is closest to `input`."""

def kaiser_window(
    window_length: int,
    periodic: _bool = True,
    beta: float = 12.0,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """An arch of the Bessel function `i0`, which narrows as `beta` grows."""

def kl_div(
    input: Tensor, target: Tensor, reduction: int = 1, *, log_target: _bool = False, out: Any = None
) -> Tensor:
    """`nn.functional.kl_div`."""

def kron(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The Kronecker product: a copy of `other` in place of each element of `input`, times it."""

def kthvalue(
    input: Tensor, k: int, dim: int = -1, keepdim: StrictBool = False, *, out: Any = None
) -> Any:
    """The `k`th smallest element along `dim`, counting from 1, as (values, indices)."""

def layer_norm(
    input: Tensor,
    normalized_shape: int | Ints,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
    cudnn_enable: _bool = True,
    *,
    out: Any = None,
) -> Tensor:
    """Normalise over the last dimensions, whose sizes `normalized_shape` gives."""

def lcm(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The least common multiple of each pair, or 0 if either is 0."""

def lcm_(input: Tensor, other: Tensor) -> Tensor:
    """`lcm`, stored in place."""

def ldexp(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """`input * 2 ** other`. With integers in `other`, the power alone may be out of range."""

def ldexp_(input: Tensor, other: Tensor) -> Tensor:
    """`ldexp`, stored in place."""

def le(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input <= other`."""

def lerp(input: Tensor, end: Tensor, weight: Operand, *, out: Any = None) -> Tensor:
    """`input + weight * (end - input)`, which is exact at the weights 0 and 1."""

def less(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input < other`."""

def less_equal(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input <= other`."""

def lgamma(input: Tensor, *, out: Any = None) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""

def linspace(
    start: Operand,
    end: Operand,
    steps: int,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""

def lobpcg(
    A: Tensor,
    k: int | None = None,
    B: Tensor | None = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Tensor | None = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: _bool | None = None,
    method: str | None = None,
    tracker: Any = None,
    ortho_iparams: Any = None,
    ortho_fparams: Any = None,
    ortho_bparams: Any = None,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest eigenvalues of `A x = value B x`, and their vectors."""

def log(input: Tensor, *, out: Any = None) -> Tensor:
    """The natural logarithm of each element."""

def log10(input: Tensor, *, out: Any = None) -> Tensor:
    """The logarithm of each element to base 10."""

def log10_(input: Tensor) -> Tensor:
    """`log10`, stored in place."""

def log1p(input: Tensor, *, out: Any = None) -> Tensor:
    """`log(1 + input)`, with all its digits near 0."""

def log1p_(input: Tensor) -> Tensor:
    """`log1p`, stored in place."""

def log2(input: Tensor, *, out: Any = None) -> Tensor:
    """The logarithm of each element to base 2."""

def log2_(input: Tensor) -> Tensor:
    """`log2`, stored in place."""

def log_(input: Tensor) -> Tensor:
    """`log`, stored in place."""

def log_softmax(
    input: Tensor, dim: int, dtype: type | DType | None = None, *, out: Any = None
) -> Tensor:
    """The logarithm of `softmax`, accurate also where that would round to 0."""

def logaddexp(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """`log(exp(input) + exp(other))`, without overflow on the way."""

def logaddexp2(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """`log2(2 ** input + 2 ** other)`, without overflow on the way."""

def logcumsumexp(input: Tensor, dim: int, *, out: Any = None) -> Tensor:
    """`log(cumsum(exp(input)))` along `dim`, even where `exp` alone would overflow."""

def logdet(input: Tensor, *, out: Any = None) -> Tensor:
    """The logarithm of each determinant: NaN for a negative one."""

def logical_and(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """Where both elements are nonzero."""

def logical_not(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element is zero."""

def logical_or(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """Where at least one of the two elements is nonzero."""

def logical_xor(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """Where exactly one of the two elements is nonzero."""

def logit(input: Tensor, eps: float | None = None, *, out: Any = None) -> Tensor:
    """The inverse of `sigmoid`. With `eps`, the input is first clamped to [eps, 1 - eps]."""

def logit_(input: Tensor, eps: float | None = None) -> Tensor:
    """`logit`, stored in place."""

def logspace(
    start: Operand,
    end: Operand,
    steps: int,
    base: float = 10.0,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """`base` to the powers that `linspace` gives."""

def logsumexp(
    input: Tensor, dim: int | Ints, keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """`log(sum(exp(input)))` along `dim`, even where `exp` alone would overflow."""

def lstm(
    input: Tensor,
    hx: Any,
    params: Any,
    has_biases: Any,
    num_layers: Any,
    dropout: Any,
    train: Any,
    bidirectional: Any,
    batch_first: Any,
    *,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """Run a stack of layers over a padded batch. Returns every output, and the last states."""

def lstm_cell(
    input: Tensor,
    hx: Tensor | Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
    *,
    out: Any = None,
) -> Any:
    """One step of one layer: the next state."""

def lt(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input < other`."""

def lu(
    A: Tensor, pivot: _bool = True, get_infos: _bool = False, *, out: Any = None
) -> tuple[Tensor, ...]:
    """The older `linalg.lu_factor_ex`, whose last result comes only with `get_infos`."""

def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor, *, out: Any = None) -> Tensor:
    """The older `linalg.lu_solve`, with the right-hand side first."""

def lu_unpack(
    LU_data: Tensor,
    LU_pivots: Tensor,
    unpack_data: _bool = True,
    unpack_pivots: _bool = True,
    *,
    out: Any = None,
) -> Any:
    """What `linalg.lu` gives, from what `linalg.lu_factor` gave. Parts not asked for are empty."""

def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0.0,
    reduction: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.margin_ranking_loss`."""

def masked_fill(input: Tensor, mask: Tensor, value: Operand, *, out: Any = None) -> Tensor:
    """`input` with `value`, a number or a 0-d tensor, wherever `mask` holds."""

def masked_scatter(input: Tensor, mask: Tensor, source: Tensor, *, out: Any = None) -> Tensor:
    """A copy that takes the elements of `source`, one after another, where `mask` is true."""

def masked_select(input: Tensor, mask: Tensor, *, out: Any = None) -> Tensor:
    """A vector of the elements where `mask` is true. The two broadcast together."""

def matmul(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The matrix product. Leading dimensions broadcast, and a vector is one row or one column."""

def matrix_exp(input: Tensor, *, out: Any = None) -> Tensor:
    """The sum of `matrix_power(input, n) / n!` over all n."""

def matrix_power(input: Tensor, n: int, *, out: Any = None) -> Tensor:
    """The product of `n` copies of each matrix, or for a negative `n` of its inverse."""

def max(
    input: Tensor,
    dim: Any = None,
    keepdim: StrictBool = False,
    *,
    other: Tensor | None = None,
    out: Any = None,
) -> Any:
    """The largest element; with `dim`, (values, indices) along it; with a tensor, `maximum`."""

def max_pool1d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: _bool = False,
    return_indices: _bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maximum of each window, and with `return_indices` also its flat position."""

def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: _bool = False,
    return_indices: _bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """The maximum of each window and its flat position, whatever `return_indices` says."""

def max_pool2d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: _bool = False,
    return_indices: _bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maximum of each window, and with `return_indices` also its flat position."""

def max_pool3d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: _bool = False,
    return_indices: _bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maximum of each window, and with `return_indices` also its flat position."""

def maximum(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The larger of each pair of elements, or NaN if either is."""

def mean(
    input: Tensor,
    dim: int | Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: type | DType | None = None,
    out: Any = None,
) -> Tensor:
    """The average along `dim`, or of everything. That of no elements is NaN."""

def median(
    input: Tensor, dim: int | None = None, keepdim: StrictBool = False, *, out: Any = None
) -> Any:
    """The middle element, or the lower of the two; with `dim`, (values, indices) along it."""

def meshgrid(*tensors: Any, indexing: str | None = None, out: Any = None) -> tuple[Tensor, ...]:
    """Each vector expanded along all the others. "xy" indexing swaps the first two dimensions."""

def min(
    input: Tensor,
    dim: Any = None,
    keepdim: StrictBool = False,
    *,
    other: Tensor | None = None,
    out: Any = None,
) -> Any:
    """The smallest element; with `dim`, (values, indices) along it; with a tensor, `minimum`."""

def minimum(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The smaller of each pair of elements, or NaN if either is."""

def mm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """The product of two matrices."""

def mode(input: Tensor, dim: int = -1, keepdim: StrictBool = False, *, out: Any = None) -> Any:
    """The commonest element along `dim` and where it last stands, as (values, indices)."""

def moveaxis(
    input: Tensor, source: int | Ints, destination: int | Ints, *, out: Any = None
) -> Tensor:
    """Move dimensions to new places. The others keep their order."""

def movedim(
    input: Tensor, source: int | Ints, destination: int | Ints, *, out: Any = None
) -> Tensor:
    """Move dimensions to new places. The others keep their order."""

def msort(input: Tensor, *, out: Any = None) -> Tensor:
    """The values that `sort` gives along the first dimension."""

def mul(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The product of each pair of elements."""

def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: _bool = False,
    *,
    generator: Generator | None = None,
    out: Any = None,
) -> Tensor:
    """Indices into each row of `input`, drawn with probabilities in proportion to its weights."""

def multiply(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The product of each pair of elements."""

def mv(input: Tensor, vec: Tensor, *, out: Any = None) -> Tensor:
    """The product of a matrix and a vector."""

def mvlgamma(input: Tensor, p: int, *, out: Any = None) -> Tensor:
    """The logarithm of the gamma function of `p` dimensions, for elements above (p - 1) / 2."""

def nan_to_num(
    input: Tensor,
    nan: float | None = None,
    posinf: float | None = None,
    neginf: float | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """NaN and the infinities replaced: by default with 0 and the dtype's extreme finite values."""

def nan_to_num_(
    input: Tensor,
    nan: float | None = None,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Tensor:
    """`nan_to_num`, stored in place."""

def nanmean(
    input: Tensor,
    dim: int | Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: type | DType | None = None,
    out: Any = None,
) -> Tensor:
    """`mean`, with each NaN left out."""

def nanmedian(
    input: Tensor, dim: int | None = None, keepdim: StrictBool = False, *, out: Any = None
) -> Any:
    """`median`, with each NaN left out."""

def nanquantile(
    input: Tensor,
    q: Operand,
    dim: int | None = None,
    keepdim: StrictBool = False,
    *,
    interpolation: str = "linear",
    out: Any = None,
) -> Tensor:
    """`quantile`, with each NaN left out."""

def nansum(
    input: Tensor,
    dim: int | Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: type | DType | None = None,
    out: Any = None,
) -> Tensor:
    """`sum`, with each NaN left out."""

def narrow(input: Tensor, dim: int, start: int | Tensor, length: int, *, out: Any = None) -> Tensor:
    """A view of `length` entries along `dim`, beginning at `start`."""

def narrow_copy(input: Tensor, dim: int, start: int, length: int, *, out: Any = None) -> Tensor:
    """A copy of what `narrow` shows."""

def native_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: _bool,
    momentum: float,
    eps: float,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """`batch_norm`, with the batch's means and reciprocal deviations: empty unless `training`."""

def native_channel_shuffle(input: Tensor, groups: int, *, out: Any = None) -> Tensor:
    """Cut the channels into `groups`, and take one from each group in turn."""

def native_dropout(
    input: Tensor, p: float, train: _bool | None, *, out: Any = None
) -> tuple[Tensor, Tensor]:
    """The result of `dropout`, and the mask of what it kept. A `train` of None is true."""

def native_group_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    N: int,
    C: int,
    HxW: int,
    group: int,
    eps: float,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """`group_norm` of the input seen as (N, C, HxW), with its means and reciprocal deviations."""

def native_layer_norm(
    input: Tensor,
    normalized_shape: int | Ints,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """`layer_norm`, with the means and the reciprocals of the deviations that it used."""

def ne(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input != other`."""

def neg(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element with its sign turned."""

def neg_(input: Tensor) -> Tensor:
    """`neg`, stored in place."""

def negative(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element with its sign turned."""

def negative_(input: Tensor) -> Tensor:
    """`neg`, stored in place."""

def nextafter(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """The float next to `input` in the direction of `other`."""

def nonzero(input: Tensor, *, as_tuple: _bool = False, out: Any = None) -> Any:
    """A row of indices for each element that is not zero, or with `as_tuple` the columns."""

def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1, out: Any = None) -> Tensor:
    """`nonzero` with exactly `size` rows: cut short, or filled up with `fill_value`."""

def norm(
    input: Tensor,
    p: Any = "fro",
    dim: int | Ints | None = None,
    keepdim: StrictBool = False,
    dtype: type | DType | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """`sum(abs(input) ** p) ** (1 / p)` along `dim`, or of everything. "fro" means 2."""

def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0, *, out: Any = None) -> Tensor:
    """The norm of each slice along `dim`, shaped to broadcast with `v`. At -1, of all of `v`."""

def normal(
    mean: Operand,
    std: Operand = 1,
    size: int | Ints | None = None,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """Numbers from normal distributions. `mean` and `std` broadcast; two numbers need a `size`."""

def not_equal(input: Tensor, other: Operand, *, out: Any = None) -> Tensor:
    """Where `input != other`."""

def nuclear_norm(
    input: Tensor, dim: Any = ..., keepdim: StrictBool = False, *, out: Any = None
) -> Tensor:
    """The sum of the singular values of each matrix that `dim` spans."""

def numel(input: Tensor, *, out: Any = None) -> int:
    """The number of elements."""

@overload
def ones(
    size: int | Ints,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of ones."""

@overload
def ones(
    *size: int,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of ones."""

def ones_like(
    input: Tensor,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """Ones in the shape of `input`."""

def orgqr(input: Tensor, input2: Tensor, *, out: Any = None) -> Tensor:
    """The older `linalg.householder_product`."""

def ormqr(
    input: Tensor,
    input2: Tensor,
    input3: Tensor,
    left: _bool = True,
    transpose: _bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """`Q @ input3`, or unless `left`, `input3 @ Q`, from what `geqrf` gave."""

def outer(input: Tensor, vec2: Tensor, *, out: Any = None) -> Tensor:
    """The matrix of all products of an element of `input` and an element of `vec2`."""

def pairwise_distance(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    eps: float = 1e-06,
    keepdim: _bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last dimension."""

def pca_lowrank(
    A: Tensor, q: int | None = None, center: _bool = True, niter: int = 2, *, out: Any = None
) -> tuple[Tensor, ...]:
    """`svd_lowrank` of samples in rows, less their mean. V's columns are the principal axes."""

def pdist(input: Tensor, p: float = 2.0, *, out: Any = None) -> Tensor:
    """The p-norm of `input[i] - input[j]` for every i < j, in row-major order."""

@overload
def permute(input: Tensor, dims: int | Ints, *, out: Any = None) -> Tensor:
    """Reorder the dimensions: number `i` of the result is number `dims[i]` of the input."""

@overload
def permute(input: Tensor, *dims: int, out: Any = None) -> Tensor:
    """Reorder the dimensions: number `i` of the result is number `dims[i]` of the input."""

@overload
def permute_copy(input: Tensor, dims: int | Ints, *, out: Any = None) -> Tensor:
    """A copy of what `permute` shows."""

@overload
def permute_copy(input: Tensor, *dims: int, out: Any = None) -> Tensor:
    """A copy of what `permute` shows."""

def pinverse(input: Tensor, rcond: float = 1e-15, *, out: Any = None) -> Tensor:
    """The older `linalg.pinv`."""

def pixel_shuffle(input: Tensor, upscale_factor: int, *, out: Any = None) -> Tensor:
    """Spread each run of `upscale_factor ** 2` channels over a square of pixels."""

def pixel_unshuffle(input: Tensor, downscale_factor: int, *, out: Any = None) -> Tensor:
    """Stack each square of pixels, `downscale_factor` on a side, along the channels."""

def poisson(input: Tensor, generator: Generator | None = None, *, out: Any = None) -> Tensor:
    """A count drawn from the Poisson distribution of each rate in `input`."""

def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: _bool,
    full: _bool,
    eps: float,
    reduction: int,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.poisson_nll_loss`."""

def polar(abs: Tensor, angle: Tensor, *, out: Any = None) -> Tensor:
    """The complex tensor with these magnitudes, and these angles in radians."""

def polygamma(n: int, input: Tensor, *, out: Any = None) -> Tensor:
    """Derivative number `n` of `digamma`. Those past the first need SciPy."""

def positive(input: Tensor, *, out: Any = None) -> Tensor:
    """The tensor itself."""

def pow(input: Operand, exponent: Operand, *, out: Any = None) -> Tensor:
    """Each element of `input` raised to the power of `exponent`."""

def prelu(input: Tensor, weight: Tensor, *, out: Any = None) -> Tensor:
    """`leaky_relu` whose slope is `weight`: one number, or one for each index of dimension 1."""

def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: type | DType | None = None,
    out: Any = None,
) -> Tensor:
    """The product along `dim`, or of everything. The elements are converted to `dtype` first."""

def put(
    input: Tensor, index: Tensor, source: Tensor, accumulate: StrictBool = False, *, out: Any = None
) -> Tensor:
    """`put_` on a copy."""

def q_per_channel_axis(input: Tensor, *, out: Any = None) -> int:
    """The dimension along which the scales vary."""

def q_per_channel_scales(input: Tensor, *, out: Any = None) -> Tensor:
    """The scale of each channel."""

def q_per_channel_zero_points(input: Tensor, *, out: Any = None) -> Tensor:
    """The zero point of each channel."""

def q_scale(input: Tensor, *, out: Any = None) -> float:
    """The step between the values of a tensor that is quantized per tensor."""

def q_zero_point(input: Tensor, *, out: Any = None) -> int:
    """The integer that stands for 0 in a tensor that is quantized per tensor."""

def qr(input: Tensor, some: _bool = True, *, out: Any = None) -> Any:
    """The older `linalg.qr`. Unless `some`, Q is square."""

def quantile(
    input: Tensor,
    q: Operand,
    dim: int | None = None,
    keepdim: StrictBool = False,
    *,
    interpolation: str = "linear",
    out: Any = None,
) -> Tensor:
    """The value a fraction `q` of the way through the sorted elements, along `dim` or of all."""

def quantize_per_channel(
    input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: Any, *, out: Any = None
) -> Tensor:
    """`quantize_per_tensor` with a scale and a zero point for each index along `axis`."""

def quantize_per_tensor(
    input: Any, scale: Any, zero_point: Any, dtype: Any, *, out: Any = None
) -> Any:
    """Store float32 values as the integers `round(input / scale + zero_point)`, clamped to `dtype`."""

def quantize_per_tensor_dynamic(
    input: Tensor, dtype: Any, reduce_range: _bool, *, out: Any = None
) -> Tensor:
    """`quantize_per_tensor` with the scale and zero point that just span the input and 0."""

def rad2deg(input: Tensor, *, out: Any = None) -> Tensor:
    """Each angle in radians as degrees."""

def rad2deg_(input: Tensor) -> Tensor:
    """`rad2deg`, stored in place."""

@overload
def rand(
    size: int | Ints,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """Numbers drawn uniformly from [0, 1)."""

@overload
def rand(
    *size: int,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """Numbers drawn uniformly from [0, 1)."""

def rand_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """`rand` in the shape of `input`."""

def randint(
    low: int | None = None,
    high: int | Ints | None = None,
    size: int | Ints | None = None,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """Integers drawn uniformly from range(low, high). `randint(high, size)` starts at 0."""

def randint_like(
    input: Tensor,
    low: int | Tensor | None = None,
    high: int | None = None,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """`randint` in the shape of `input`, and by default its dtype."""

@overload
def randn(
    size: int | Ints,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """Numbers drawn from the standard normal distribution."""

@overload
def randn(
    *size: int,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """Numbers drawn from the standard normal distribution."""

def randn_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """`randn` in the shape of `input`."""

def randperm(
    n: int,
    *,
    generator: Generator | None = None,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """The integers from 0 to `n - 1` in a random order."""

def range(
    start: float = 0,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """The numbers from `start` to `end`, both included. It is deprecated: use `arange`."""

def ravel(input: Tensor, *, out: Any = None) -> Tensor:
    """The elements as one contiguous vector, copied only if they must be."""

def real(input: Tensor, *, out: Any = None) -> Tensor:
    """A view of the real parts. A tensor that is not complex is its own."""

def reciprocal(input: Tensor, *, out: Any = None) -> Tensor:
    """One over each element."""

def reciprocal_(input: Tensor) -> Tensor:
    """`reciprocal`, stored in place."""

def relu(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element if it is positive or NaN, and otherwise 0."""

def relu_(input: Tensor) -> Tensor:
    """`relu`, stored in place."""

def remainder(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """What `floor_divide` leaves over, as by Python's `%`. It has the sign of `other`."""

def renorm(input: Tensor, p: Number, dim: int, maxnorm: Number, *, out: Any = None) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, until it is that."""

def repeat_interleave(
    input: Tensor | None = None,
    repeats: Any = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
    out: Any = None,
) -> Tensor:
    """Each entry along `dim` several times in a row. `repeats` is one count, or one for each."""

@overload
def reshape(input: Tensor, shape: int | Ints, *, out: Any = None) -> Tensor:
    """The elements in row-major order under a new shape: a view if possible, and else a copy."""

@overload
def reshape(input: Tensor, *shape: int, out: Any = None) -> Tensor:
    """The elements in row-major order under a new shape: a view if possible, and else a copy."""

def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: Format = None) -> Tensor:
    """`resize_` to the shape of another tensor."""

def resize_as_sparse_(input: Tensor, the_template: Tensor, *, out: Any = None) -> Tensor:
    """`sparse_resize_` to the shape of another tensor, which has the same layout."""

def resolve_conj(input: Tensor, *, out: Any = None) -> Tensor:
    """The tensor itself, since no conjugation or negation is ever left pending."""

def resolve_neg(input: Tensor, *, out: Any = None) -> Tensor:
    """The tensor itself, since no conjugation or negation is ever left pending."""

def result_type(tensor: Operand, other: Operand, *, out: Any = None) -> DType:
    """The dtype in which a pointwise operator would combine two tensors or numbers."""

def rms_norm(
    input: Tensor,
    normalized_shape: int | Ints,
    weight: Tensor | None = None,
    eps: float | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Divide by the root mean square over the last dimensions. `eps` defaults to one rounding."""

def rnn_relu(
    input: Tensor,
    hx: Any,
    params: Any,
    has_biases: Any,
    num_layers: Any,
    dropout: Any,
    train: Any,
    bidirectional: Any,
    batch_first: Any,
    *,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """Run a stack of layers over a padded batch. Returns every output, and the last states."""

def rnn_relu_cell(
    input: Tensor,
    hx: Tensor | Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
    *,
    out: Any = None,
) -> Any:
    """One step of one layer: the next state."""

def rnn_tanh(
    input: Tensor,
    hx: Any,
    params: Any,
    has_biases: Any,
    num_layers: Any,
    dropout: Any,
    train: Any,
    bidirectional: Any,
    batch_first: Any,
    *,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """Run a stack of layers over a padded batch. Returns every output, and the last states."""

def rnn_tanh_cell(
    input: Tensor,
    hx: Tensor | Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
    *,
    out: Any = None,
) -> Any:
    """One step of one layer: the next state."""

def roll(input: Tensor, shifts: int | Ints, dims: int | Ints = ..., *, out: Any = None) -> Tensor:
    """Shift the entries along `dims`; those that leave at one end return at the other."""

def rot90(input: Tensor, k: int = 1, dims: int | Ints = ..., *, out: Any = None) -> Tensor:
    """`k` quarter turns in the plane of `dims`, from the first of them towards the second."""

def round(input: Tensor, *, decimals: int = 0, out: Any = None) -> Tensor:
    """Each element rounded to `decimals` places, with ties going to the even digit."""

def round_(input: Tensor, *, decimals: int = 0) -> Tensor:
    """`round`, stored in place."""

def row_stack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor:
    """Join along dimension 0, taking a vector as one row."""

def rrelu(
    input: Tensor,
    lower: float = 0.125,
    upper: float = 0.3333333333333333,
    training: _bool = False,
    generator: Any = None,
    *,
    out: Any = None,
) -> Tensor:
    """`leaky_relu` with slopes drawn between `lower` and `upper`; their mean unless `training`."""

def rrelu_(
    input: Tensor,
    lower: float = 0.125,
    upper: float = 0.3333333333333333,
    training: _bool = False,
    generator: Any = None,
) -> Tensor:
    """`rrelu`, stored in place."""

def rsqrt(input: Tensor, *, out: Any = None) -> Tensor:
    """One over the square root of each element."""

def rsqrt_(input: Tensor) -> Tensor:
    """`rsqrt`, stored in place."""

def rsub(input: Tensor, other: Operand, alpha: Number = 1, *, out: Any = None) -> Tensor:
    """`other - alpha * input`."""

def scalar_tensor(
    s: Number,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A 0-d tensor that holds `s`, in the default dtype whatever kind of number that is."""

def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
    out: Any = None,
) -> Tensor:
    """`scatter_` on a copy."""

def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor, *, out: Any = None) -> Tensor:
    """`scatter_add_` on a copy."""

def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: StrictBool = True,
    out: Any = None,
) -> Tensor:
    """`scatter_reduce_` on a copy."""

def searchsorted(
    sorted_sequence: Tensor,
    input: Operand | None = None,
    *,
    out_int32: StrictBool = False,
    right: StrictBool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
    self: Number | None = None,
    out: Any = None,
) -> Tensor:
    """Where each value would go in the rising last dimension of `sorted_sequence`."""

def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: StrictBool = False,
    initial: Number | None = None,
    out: Any = None,
) -> Tensor:
    """The "sum", "prod", "mean", "max" or "min" of consecutive stretches along `axis`."""

def select(input: Tensor, dim: int, index: int, *, out: Any = None) -> Tensor:
    """Entry `index` along `dim`, without that dimension."""

def select_copy(input: Tensor, dim: int, index: int, *, out: Any = None) -> Tensor:
    """A copy of what `select` shows."""

def select_scatter(input: Tensor, src: Tensor, dim: int, index: int, *, out: Any = None) -> Tensor:
    """A copy of `input` with `src` in place of `input.select(dim, index)`."""

def selu(input: Tensor, *, out: Any = None) -> Tensor:
    """`elu`, with the constants under which a layer keeps a mean of 0 and a variance of 1."""

def selu_(input: Tensor) -> Tensor:
    """`selu`, stored in place."""

def set_autocast_cache_enabled(enabled: _bool) -> None:
    """Choose what `is_autocast_cache_enabled` gives in this thread."""

def set_autocast_cpu_dtype(dtype: type | DType) -> None:
    """`set_autocast_dtype("cpu", dtype)`."""

def set_autocast_cpu_enabled(enabled: _bool) -> None:
    """`set_autocast_enabled("cpu", enabled)`."""

def set_autocast_dtype(device_type: str, dtype: type | DType) -> None:
    """Choose what `get_autocast_dtype` gives in this thread."""

def set_autocast_enabled(device_type: str | _bool, enabled: _bool | None = None) -> None:
    """Turn casting on or off in this thread. With the flag alone, the device type is "cuda"."""

def set_autocast_gpu_dtype(dtype: type | DType) -> None:
    """`set_autocast_dtype("cuda", dtype)`."""

def sgn(input: Tensor, *, out: Any = None) -> Tensor:
    """`sign`, extended to complex numbers: each element over its magnitude, and 0 for 0."""

def sigmoid(input: Tensor, *, out: Any = None) -> Tensor:
    """`1 / (1 + exp(-input))`."""

def sigmoid_(input: Tensor) -> Tensor:
    """`sigmoid`, stored in place."""

def sign(input: Tensor, *, out: Any = None) -> Tensor:
    """1 for each positive element, -1 for each negative one, and otherwise 0."""

def signbit(input: Tensor, *, out: Any = None) -> Tensor:
    """Where an element has its sign bit set, as -0.0 has."""

def sin(input: Tensor, *, out: Any = None) -> Tensor:
    """The sine of each element, an angle in radians."""

def sin_(input: Tensor) -> Tensor:
    """`sin`, stored in place."""

def sinc(input: Tensor, *, out: Any = None) -> Tensor:
    """`sin(pi * input) / (pi * input)`, and 1 at 0."""

def sinc_(input: Tensor) -> Tensor:
    """`sinc`, stored in place."""

def sinh(input: Tensor, *, out: Any = None) -> Tensor:
    """The hyperbolic sine of each element."""

def sinh_(input: Tensor) -> Tensor:
    """`sinh`, stored in place."""

def slice_copy(
    input: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """A copy of the slice `start:end:step` along `dim`."""

def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """A copy of `input` with `src` in place of the slice `start:end:step` along `dim`."""

def slogdet(input: Tensor, *, out: Any = None) -> Any:
    """The sign of each determinant, and the logarithm of its size, which cannot overflow."""

def smm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """A COO matrix times a dense one, as a COO matrix."""

def softmax(
    input: Tensor, dim: int, dtype: type | DType | None = None, *, out: Any = None
) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`. The input is first converted to `dtype`."""

def sort(
    input: Tensor,
    dim: int = -1,
    descending: StrictBool = False,
    *,
    stable: _bool | None = False,
    out: Any = None,
) -> Any:
    """The elements in order along `dim` and where each came from, as (values, indices)."""

def sparse_bsc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: int | Ints | None = None,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    pin_memory: _bool = False,
    requires_grad: _bool = False,
    check_invariants: _bool | None = None,
    out: Any = None,
) -> Tensor:
    """`sparse_compressed_tensor` with the layout sparse_bsc."""

def sparse_bsr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: int | Ints | None = None,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    pin_memory: _bool = False,
    requires_grad: _bool = False,
    check_invariants: _bool | None = None,
    out: Any = None,
) -> Tensor:
    """`sparse_compressed_tensor` with the layout sparse_bsr."""

def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: int | Ints | None = None,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    pin_memory: _bool = False,
    requires_grad: _bool = False,
    check_invariants: _bool | None = None,
    out: Any = None,
) -> Tensor:
    """A CSR, CSC, BSR or BSC tensor, as `layout` says."""

def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: int | Ints | None = None,
    *,
    dtype: type | DType | None = None,
    device: Device = None,
    pin_memory: _bool = False,
    requires_grad: _bool = False,
    check_invariants: _bool | None = None,
    is_coalesced: _bool | None = None,
    out: Any = None,
) -> Tensor:
    """A tensor with `values[e]` at column `e` of `indices`; values at one place add up."""

def sparse_csc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: int | Ints | None = None,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    pin_memory: _bool = False,
    requires_grad: _bool = False,
    check_invariants: _bool | None = None,
    out: Any = None,
) -> Tensor:
    """`sparse_compressed_tensor` with the layout sparse_csc."""

def sparse_csr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: int | Ints | None = None,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    pin_memory: _bool = False,
    requires_grad: _bool = False,
    check_invariants: _bool | None = None,
    out: Any = None,
) -> Tensor:
    """`sparse_compressed_tensor` with the layout sparse_csr."""

def split(
    tensor: Tensor, split_size_or_sections: int | Ints, dim: int = 0, *, out: Any = None
) -> tuple[Tensor, ...]:
    """Views along `dim` of the given lengths, or all of one length but for a shorter last."""

def split_copy(
    input: Tensor, split_size: int, dim: int = 0, *, out: Any = None
) -> tuple[Tensor, ...]:
    """A copy of each piece that `split` shows."""

def split_with_sizes(
    input: Tensor, split_sizes: int | Ints, dim: int = 0, *, out: Any = None
) -> tuple[Tensor, ...]:
    """Views of consecutive stretches along `dim`, whose lengths must add up to its size."""

def split_with_sizes_copy(
    input: Tensor, split_sizes: int | Ints, dim: int = 0, *, out: Any = None
) -> tuple[Tensor, ...]:
    """A copy of each piece that `split_with_sizes` shows."""

def spmm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """An old name of `mm`."""

def sqrt(input: Tensor, *, out: Any = None) -> Tensor:
    """The square root of each element."""

def sqrt_(input: Tensor) -> Tensor:
    """`sqrt`, stored in place."""

def square(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element times itself."""

def square_(input: Tensor) -> Tensor:
    """`square`, stored in place."""

@overload
def squeeze(input: Tensor, dim: int | Ints = ..., *, out: Any = None) -> Tensor:
    """Drop the dimensions of size 1: all of them, or those among `dim`."""

@overload
def squeeze(input: Tensor, *dim: int, out: Any = None) -> Tensor:
    """Drop the dimensions of size 1: all of them, or those among `dim`."""

def squeeze_copy(input: Tensor, dim: int | Ints | None = None, *, out: Any = None) -> Tensor:
    """A copy of what `squeeze` shows."""

def sspaddmm(
    input: Tensor,
    mat1: Tensor,
    mat2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Any = None,
) -> Tensor:
    """`beta * input + alpha * smm(mat1, mat2)`, for a COO `input`."""

def stack(tensors: Sequence[Tensor], dim: int = 0, *, out: Any = None) -> Tensor:
    """Join tensors of one shape along a new dimension."""

def std(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
    out: Any = None,
) -> Tensor:
    """The square root of `var`."""

def std_mean(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """`std` and `mean`, as a pair."""

def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: _bool = True,
    pad_mode: str = "reflect",
    normalized: _bool = False,
    onesided: _bool | None = None,
    return_complex: _bool | None = None,
    align_to_window: _bool | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The spectra of frames of `n_fft` samples, `hop_length` apart, as (batch, frequency, frame)."""

def sub(input: Operand, other: Operand, *, alpha: Number = 1, out: Any = None) -> Tensor:
    """`input - alpha * other`."""

def subtract(input: Operand, other: Operand, *, alpha: Number = 1, out: Any = None) -> Tensor:
    """`input - alpha * other`."""

def sum(
    input: Tensor,
    dim: int | Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: type | DType | None = None,
    out: Any = None,
) -> Tensor:
    """The total along `dim`, or of everything. The elements are converted to `dtype` first."""

def svd(input: Tensor, some: _bool = True, compute_uv: _bool = True, *, out: Any = None) -> Any:
    """The older `linalg.svd`, which gives V in place of Vh. Unless `compute_uv`, U and V are 0."""

def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None, *, out: Any = None
) -> tuple[Tensor, ...]:
    """U, S and V for about the `q` largest singular values of `A - M`, by a random projection."""

def swapaxes(input: Tensor, axis0: int, axis1: int, *, out: Any = None) -> Tensor:
    """NumPy's name for `transpose`."""

def swapdims(input: Tensor, dim0: int, dim1: int, *, out: Any = None) -> Tensor:
    """Exchange two dimensions."""

def t(input: Tensor, *, out: Any = None) -> Tensor:
    """The transpose of a matrix. A vector or a 0-d tensor stays as it is."""

def t_copy(input: Tensor, *, out: Any = None) -> Tensor:
    """A copy of what `t` shows."""

def take(input: Tensor, index: Tensor, *, out: Any = None) -> Tensor:
    """The elements at row-major positions `index`, in its shape."""

def take_along_dim(
    input: Tensor, indices: Tensor, dim: int | None = None, *, out: Any = None
) -> Tensor:
    """`gather`, with the other dimensions broadcast. With no `dim`, both tensors are flattened."""

def tan(input: Tensor, *, out: Any = None) -> Tensor:
    """The tangent of each element, an angle in radians."""

def tan_(input: Tensor) -> Tensor:
    """`tan`, stored in place."""

def tanh(input: Tensor, *, out: Any = None) -> Tensor:
    """The hyperbolic tangent of each element."""

def tanh_(input: Tensor) -> Tensor:
    """`tanh`, stored in place."""

def tensor(
    data: Any,
    *,
    dtype: type | DType | None = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A new leaf with a copy of `data`: a number, nested sequences of numbers, or an array."""

def tensor_split(
    input: Tensor,
    indices_or_sections: Any = None,
    dim: int = 0,
    *,
    sections: int | None = None,
    indices: int | Ints | None = None,
    tensor_indices_or_sections: Tensor | None = None,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """Views along `dim`: a number of nearly equal sections, or those between given indices."""

def tensordot(a: Tensor, b: Tensor, dims: Any = 2, *, out: Any = None) -> Tensor:
    """Multiply and sum along the last `dims` dimensions of `a` and the first of `b`."""

def threshold(input: Tensor, threshold: float, value: float, *, out: Any = None) -> Tensor:
    """`value` in place of each element that is at most `threshold`."""

def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    """`threshold`, stored in place."""

@overload
def tile(input: Tensor, dims: int | Ints, *, out: Any = None) -> Tensor:
    """`repeat`, with a count of 1 for any leading dimensions that have none."""

@overload
def tile(input: Tensor, *dims: int, out: Any = None) -> Tensor:
    """`repeat`, with a count of 1 for any leading dimensions that have none."""

def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: StrictBool = True,
    sorted: StrictBool = True,
    *,
    out: Any = None,
) -> Any:
    """The `k` largest or smallest elements along `dim`, as (values, indices)."""

def trace(input: Tensor, *, out: Any = None) -> Tensor:
    """The sum along the main diagonal of a matrix."""

def transpose(input: Tensor, dim0: int, dim1: int, *, out: Any = None) -> Tensor:
    """Exchange two dimensions."""

def transpose_copy(input: Tensor, dim0: int, dim1: int, *, out: Any = None) -> Tensor:
    """A copy of what `transpose` shows."""

def trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1, out: Any = None
) -> Tensor:
    """The area under straight lines between the samples, which lie at `x` or `dx` apart."""

def trapz(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1, out: Any = None
) -> Tensor:
    """The area under straight lines between the samples, which lie at `x` or `dx` apart."""

def triangular_solve(
    input: Tensor,
    A: Tensor,
    upper: _bool = True,
    transpose: _bool = False,
    unitriangular: _bool = False,
    *,
    out: Any = None,
) -> Any:
    """The older `linalg.solve_triangular(A, input)`. It also returns a copy of `A`."""

def tril(input: Tensor, diagonal: int = 0, *, out: Any = None) -> Tensor:
    """Each matrix with zeros above a diagonal. Diagonal 0 is the main one, and 1 the next above."""

def tril_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """The rows, and under them the columns, of what `tril` keeps of a `row` by `col` matrix."""

def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-06,
    swap: _bool = False,
    reduction: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """`nn.functional.triplet_margin_loss`."""

def triu(input: Tensor, diagonal: int = 0, *, out: Any = None) -> Tensor:
    """Each matrix with zeros below a diagonal. Diagonal 0 is the main one, and 1 the next above."""

def triu_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """The rows, and under them the columns, of what `triu` keeps of a `row` by `col` matrix."""

def true_divide(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The quotient of each pair of elements. Integers give the default float dtype."""

def trunc(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element rounded towards zero."""

def trunc_(input: Tensor) -> Tensor:
    """`trunc`, stored in place."""

uint16: DType
uint32: DType
uint64: DType
uint8: DType

def unbind(input: Tensor, dim: int = 0, *, out: Any = None) -> tuple[Tensor, ...]:
    """A view of every entry along `dim`, each without that dimension."""

def unbind_copy(input: Tensor, dim: int = 0, *, out: Any = None) -> tuple[Tensor, ...]:
    """A copy of each piece that `unbind` shows."""

def unflatten(input: Tensor, dim: int, sizes: int | Ints, *, out: Any = None) -> Tensor:
    """Split one dimension into several. One of `sizes` may be -1."""

def unfold_copy(input: Tensor, dimension: int, size: int, step: int, *, out: Any = None) -> Tensor:
    """A copy of what `unfold` shows."""

def unique(
    input: Tensor,
    sorted: _bool = True,
    return_inverse: _bool = False,
    return_counts: _bool = False,
    dim: int | None = None,
    *,
    out: Any = None,
) -> Any:
    """The distinct elements, or slices along `dim`, in rising order whatever `sorted` says."""

def unique_consecutive(
    input: Tensor,
    return_inverse: _bool = False,
    return_counts: _bool = False,
    dim: int | None = None,
    *,
    out: Any = None,
) -> Any:
    """As `unique`, but nothing is sorted, so only equal neighbours become one."""

def unravel_index(indices: Tensor, shape: Any, *, out: Any = None) -> tuple[Tensor, ...]:
    """Row-major positions in a tensor of `shape`, as one index for each of its dimensions."""

def unsafe_chunk(
    input: Tensor, chunks: int, dim: int = 0, *, out: Any = None
) -> tuple[Tensor, ...]:
    """The pieces of `chunk`, on the terms of `unsafe_split_with_sizes`."""

def unsafe_split(
    input: Tensor, split_size: int, dim: int = 0, *, out: Any = None
) -> tuple[Tensor, ...]:
    """The pieces of `split`, on the terms of `unsafe_split_with_sizes`."""

def unsafe_split_with_sizes(
    input: Tensor, split_sizes: int | Ints, dim: int = 0, *, out: Any = None
) -> tuple[Tensor, ...]:
    """`split_with_sizes`, but the tape does not know that the pieces share the input's memory."""

def unsqueeze(input: Tensor, dim: int, *, out: Any = None) -> Tensor:
    """Insert a dimension of size 1, which is number `dim` of the result."""

def unsqueeze_copy(input: Tensor, dim: int, *, out: Any = None) -> Tensor:
    """A copy of what `unsqueeze` shows."""

def vander(
    x: Tensor, N: int | None = None, increasing: _bool = False, *, out: Any = None
) -> Tensor:
    """A row of the first `N` powers of each element of a vector, by default the highest first."""

def var(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
    out: Any = None,
) -> Tensor:
    """The squared distances from the mean, summed and divided by `n - correction`."""

def var_mean(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """`var` and `mean`, as a pair."""

def vdot(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor:
    """As `dot`, with the first vector conjugated."""

def view_as_complex(input: Tensor, *, out: Any = None) -> Tensor:
    """A real tensor whose last dimension holds the two parts, as a complex one."""

def view_as_complex_copy(input: Tensor, *, out: Any = None) -> Tensor:
    """A copy of what `view_as_complex` shows."""

def view_as_real(input: Tensor, *, out: Any = None) -> Tensor:
    """A complex tensor as a real one, with the two parts along a new last dimension."""

def view_as_real_copy(input: Tensor, *, out: Any = None) -> Tensor:
    """A copy of what `view_as_real` shows."""

def view_copy(
    input: Tensor, size: Any = None, *, dtype: type | DType | None = None, out: Any = None
) -> Tensor:
    """A copy under a new shape or dtype, as `view` would give it, whatever the strides."""

def vsplit(
    input: Tensor,
    indices_or_sections: Any = None,
    *,
    sections: int | None = None,
    indices: int | Ints | None = None,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """`tensor_split` along dimension 0. Sections must come out equal."""

def vstack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor:
    """Join along dimension 0, taking a vector as one row."""

def where(
    condition: Tensor,
    input: Operand | None = None,
    other: Operand | None = None,
    *,
    out: Any = None,
) -> Any:
    """`input` where `condition` holds and `other` elsewhere; alone, the indices where it holds."""

def xlogy(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """`input * log(other)`, but 0 where `input` is 0 and `other` is not NaN."""

def xlogy_(input: Operand, other: Operand) -> Tensor:
    """`xlogy`, stored in place."""

def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""

@overload
def zeros(
    size: int | Ints,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of zeros."""

@overload
def zeros(
    *size: int,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of zeros."""

def zeros_like(
    input: Tensor,
    *,
    dtype: type | DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """Zeros in the shape of `input`."""
