"""SwiGLU: one tensor, gated by the SiLU of another."""

from __future__ import annotations

from collections.abc import Sequence

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.activations import _silu_backward, silu
from tinytensor.operators.declare import HIDDEN, composite, fused


@fused()
def _silu_mul(gate: Tensor, up: Tensor) -> Tensor:
    """Both have one shape and one dtype."""
    return silu(gate) * up


@fused()
def _silu_mul_backward(grad: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    return _silu_backward(gate, grad * up), grad * silu(gate)


@_silu_mul.joint_gradient("gate", "up")
def _(grad: Tensor, gate: Tensor, up: Tensor, *, needs: Sequence[bool]) -> tuple[Tensor, Tensor]:
    return _silu_mul_backward(grad, gate, up)


@fused()
def _silu_and_mul(input: Tensor) -> Tensor:
    """Apart from `_silu_mul`, so that the two halves of its gradient need no joining."""
    return _silu_mul(*input.tensor_split(2, -1))


@fused()
def _silu_and_mul_backward(grad: Tensor, input: Tensor) -> Tensor:
    return tinytensor.cat(_silu_mul_backward(grad, *input.tensor_split(2, -1)), -1)


_silu_and_mul.gradient(lambda grad, input: _silu_and_mul_backward(grad, input))


@composite(HIDDEN)
def silu_mul(gate: Tensor, up: Tensor) -> Tensor:
    """`silu(gate) * up`. The gradient keeps only the two arguments alive."""
    check_floating("silu_mul", gate)
    check_floating("silu_mul", up)
    dtype = tinytensor.result_type(gate, up)
    if gate.shape != up.shape:
        shape = common_shape("silu_mul", [gate.shape, up.shape])
        gate, up = gate.expand(shape), up.expand(shape)
    return _silu_mul(widen(gate.to(dtype)), widen(up.to(dtype))).to(dtype)


@composite(HIDDEN)
def fused_swiglu(gate: Tensor, up: Tensor) -> Tensor:
    """Another name for `silu_mul`."""
    return silu_mul(gate, up)


@composite(HIDDEN)
def silu_and_mul(input: Tensor) -> Tensor:
    """`silu_mul` of the two halves of the last dimension. The first half is the gate."""
    check_floating("silu_and_mul", input)
    if input.ndim == 0 or input.size(-1) % 2:
        raise RuntimeError(
            f"silu_and_mul: the last size must be even, got shape {tuple(input.shape)}"
        )
    return _silu_and_mul(widen(input)).to(input.dtype)


@composite(HIDDEN)
def swish(input: Tensor) -> Tensor:
    """`input * sigmoid(input)`, which PyTorch calls `silu`."""
    return silu(input)
