"""A weight matrix as integer codes: making them, and multiplying by them.

The value in column k of a row is (code - zero point) * scale, with the scale and zero point number
`k // group_size` of that row. 8-bit codes are signed and have no zero points. 4-bit codes lie two
to a byte, the even column in the low half. A state dict holds the same, so this must not change.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import tinytensor as tt
from tinytensor import Tensor
from tinytensor._cext.dispatch import InPlace, Operator
from tinytensor._hollow import Hollow
from tinytensor.contrib.lowbit._affine import dequantize_affine, quantize_affine
from tinytensor.nn import functional as F
from tinytensor.operators._precision import HALVES
from tinytensor.operators.declare import composite, fused

_EXPANDED_AT_ONCE = 2**21  # elements


class Codes(NamedTuple):
    codes: Tensor
    scales: Tensor
    zero_points: Tensor | None
    group_size: int
    columns: int

    def rows(self, which: Any) -> Codes:
        zero_points = None if self.zero_points is None else self.zero_points[which]
        return Codes(self.codes[which], self.scales[which], zero_points, *self[3:])

    def strips(self) -> Iterator[tuple[slice, Tensor]]:
        """The values, a few rows at a time."""
        height = max(_EXPANDED_AT_ONCE // self.columns, 1)
        for top in range(0, len(self.codes), height):
            strip = slice(top, top + height)
            yield strip, _lowbit_values(*self.rows(strip))

    def values(self) -> Tensor:
        scales = self.scales.float() if self.scales.dtype in HALVES else self.scales
        return _lowbit_values(self.codes, scales, *self[2:]).to(self.scales.dtype)


def encode(weight: Tensor, bits: int, group_size: int) -> Codes:
    """Round each value to the nearest of the levels that span its group."""
    (rows, columns), group_size = weight.shape, min(group_size, weight.size(1))
    # Zero is one of the levels anyway, so filling up the last group with it changes nothing.
    padded = F.pad(weight.detach(), (0, -columns % group_size))
    groups = padded.reshape(rows, -1, group_size)
    low, high = groups.amin(2).clamp_max(0).double(), groups.amax(2).clamp_min(0).double()
    weight._backend.require((high - low).isfinite(), "quantize_weights: a weight is not finite")
    scales = (tt.maximum(high, -low) / 127 if bits == 8 else (high - low) / 15).to(weight.dtype)
    if bits == 8:
        codes = quantize_affine(padded, (1, group_size), scales, None, tt.int8, -127, 127)
        return Codes(codes[:, :columns].contiguous(), scales, None, group_size, columns)
    zero_points = quantize_affine(-low, (1, 1), scales, None, tt.uint8, 0, 15)
    codes = quantize_affine(padded, (1, group_size), scales, zero_points, tt.uint8, 0, 15)
    codes = F.pad(codes[:, :columns], (0, columns % 2))
    packed = (codes[:, ::2] | codes[:, 1::2] << 4).contiguous()
    return Codes(packed, scales, zero_points, group_size, columns)


@fused()
def _lowbit_values(
    codes: Tensor, scales: Tensor, zero_points: Tensor | None, group_size: int, columns: int
) -> Tensor:
    if zero_points is not None:
        codes = tt.stack([codes & 15, codes >> 4], 2).flatten(1)
    codes = F.pad(codes[:, :columns], (0, -columns % group_size))
    return dequantize_affine(codes, (1, group_size), scales, zero_points)[:, :columns].contiguous()


@fused()
def _lowbit_linear(
    input: Tensor,
    bias: Tensor | None,
    codes: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    group_size: int,
    columns: int,
) -> Tensor:
    weight = Codes(codes, scales, zero_points, group_size, columns)
    product = tt.cat([F.linear(input, values) for _, values in weight.strips()], -1)
    return product if bias is None else product + bias


@fused()
def _lowbit_linear_input(
    output: Tensor,
    codes: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    group_size: int,
    columns: int,
) -> Tensor:
    """`output @ weight`. With rules of its own, no graph of any order keeps the values."""
    weight = Codes(codes, scales, zero_points, group_size, columns)
    terms = (output[..., strip] @ values for strip, values in weight.strips())
    return sum(terms, next(terms))


_lowbit_linear.gradient(
    input=lambda grad, codes, scales, zero_points, group_size, columns: _lowbit_linear_input(
        grad, codes, scales, zero_points, group_size, columns
    ),
    bias=lambda grad: grad,
)
_lowbit_linear_input.gradient(
    lambda grad, codes, scales, zero_points, group_size, columns: _lowbit_linear(
        grad, None, codes, scales, zero_points, group_size, columns
    )
)


@composite()
def _lowbit_embedding(
    input: Tensor,
    codes: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    group_size: int,
    columns: int,
) -> Tensor:
    """Only the rows that `input` names are expanded."""

    def look_up(table: Tensor) -> Tensor:
        return F.embedding(input, table).reshape(-1, table.size(1))

    zeros = None if zero_points is None else look_up(zero_points)
    values = Codes(look_up(codes), look_up(scales), zeros, group_size, columns).values()
    return values.view(*input.shape, columns)


def linear(input: Tensor, weight: Codes, bias: Tensor | None) -> Tensor:
    """As `F.linear`. The result has the dtype of `input`; half types compute in float32."""
    if not isinstance(input, Tensor):
        raise TypeError(f"linear: 'input' must be a tensor, got {type(input).__name__}")
    dtype = input.dtype
    if not dtype.is_floating_point or input.ndim == 0 or input.size(-1) != weight.columns:
        raise RuntimeError(
            f"linear: expected floating-point rows of {weight.columns}, got {dtype} of shape "
            f"{tuple(input.shape)}"
        )
    if dtype in HALVES:
        return linear(input.float(), weight, bias).to(dtype)
    if weight.scales.dtype is not dtype:
        weight = weight._replace(scales=weight.scales.to(dtype))
    if bias is not None and bias.dtype is not dtype:
        bias = bias.to(dtype)
    return _lowbit_linear(input, bias, *weight)


class CodedWeight(Hollow):
    """What a layer shows as its `weight`, to code that asks for its dtype or uses it directly.

    `linear` reads the codes. Any other operator gets the values, expanded for that call.
    """

    _kind = "low-bit"
    _priority = -1
    _codes: Codes
    _transposed: bool

    @classmethod
    def of(cls, codes: Codes, transposed: bool) -> CodedWeight:
        shape = (len(codes.codes), codes.columns)[:: -1 if transposed else 1]
        weight = cls._blank(shape, codes.scales.dtype, codes.scales._backend)
        weight._codes, weight._transposed = codes, transposed
        return weight

    def __repr__(self) -> str:
        return repr(self._plain(self))

    def numpy(self, *, force: bool = False) -> Any:
        return self._plain(self).numpy(force=force)

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        return self._plain(self).__array__(*args, **kwargs)

    @classmethod
    def _plain(cls, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(cls._plain, value))
        if not isinstance(value, cls):
            return value
        values = value._codes.values()
        values.untyped_storage()._freeze()  # a write through a view of it would reach no code
        return values.t() if value._transposed else values

    def _handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        writes = isinstance(operator, InPlace) or operator.name == "__setitem__"
        if (writes and args[0] is self) or kwargs.get("out") is self:
            raise RuntimeError(f"{operator.name}: a quantized weight cannot be written to")
        if operator.name in ("data", "detach"):
            return self
        if operator.name == "multi_head_attention_forward":
            return operator.decompose(*args, **kwargs)
        if operator is F.linear and not self._transposed and "out" not in kwargs:
            given = operator.bind(*args, **kwargs)
            if given["weight"] is self:
                return linear(self._plain(given["input"]), self._codes, given["bias"])
        options = {name: self._plain(value) for name, value in kwargs.items()}
        return operator(*self._plain(args), **options)
