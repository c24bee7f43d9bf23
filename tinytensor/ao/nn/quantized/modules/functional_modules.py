"""Sums, products and concatenation as modules, since their results need an observer and a grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tinytensor
from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.utils import _observed_grid, _requantized, _Scaled
from tinytensor.operators.quantized._quantized import checked, codes_and_grid
from tinytensor.operators.quantized.layers import quantized_add

__all__ = ["FloatFunctional", "QFunctional"]


class _Functional(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.activation_post_process: Any = nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        raise RuntimeError(f"{self._get_name()}: is not for calling; call a method, such as add")


class FloatFunctional(_Functional):
    """Use one of these for each `+`, `*` or `cat` in a model that is to be quantized."""

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """`x + y`."""
        return self.activation_post_process(x + y)

    def add_relu(self, x: Tensor, y: Tensor) -> Tensor:
        """`relu(x + y)`."""
        return self.activation_post_process((x + y).relu())

    def mul(self, x: Tensor, y: Tensor) -> Tensor:
        """`x * y`."""
        return self.activation_post_process(x * y)

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        """`x @ y`."""
        return self.activation_post_process(x @ y)

    def cat(self, x: Sequence[Tensor], dim: int = 0) -> Tensor:
        """`cat(x, dim)`."""
        return self.activation_post_process(tinytensor.cat(x, dim))

    def add_scalar(self, x: Tensor, y: float) -> Tensor:
        """`x + y` for a number. It is not observed, since the grid follows from the input's."""
        return x + y

    def mul_scalar(self, x: Tensor, y: float) -> Tensor:
        """`x * y` for a number. It is not observed either."""
        return x * y


class QFunctional(_Scaled, _Functional):
    """What `convert` makes of a `FloatFunctional`: the same methods, for quantized tensors."""

    def _add(self, x: Tensor, y: Tensor, relu: bool) -> Tensor:
        return self.activation_post_process(quantized_add(x, y, self.scale, self.zero_point, relu))

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """`x + y`."""
        return self._add(x, y, False)

    def add_relu(self, x: Tensor, y: Tensor) -> Tensor:
        """`relu(x + y)`."""
        return self._add(x, y, True)

    def _product(self, operator: Any, x: Tensor, y: Tensor) -> Tensor:
        values = operator(*(checked(operator.name, each).dequantize() for each in (x, y)))
        return self.activation_post_process(_requantized(values, x, self.scale, self.zero_point))

    def mul(self, x: Tensor, y: Tensor) -> Tensor:
        """`x * y`."""
        return self._product(tinytensor.mul, x, y)

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        """`x @ y`."""
        return self._product(tinytensor.matmul, x, y)

    def cat(self, x: Sequence[Tensor], dim: int = 0) -> Tensor:
        """`cat(x, dim)`."""
        parts = [_requantized(each.dequantize(), each, self.scale, self.zero_point) for each in x]
        return self.activation_post_process(tinytensor.cat(parts, dim))

    def add_scalar(self, x: Tensor, y: float) -> Tensor:
        """Moves the zero point by whole steps, and widens the grid if that would lose 0."""
        grid = codes_and_grid("add_scalar", x)[1]
        (low, high), steps = grid.limits(), round(float(y) / grid.scale)
        moved = grid.zero_point - steps
        scale = grid.scale * ((max(high, moved) - min(low, moved)) / (high - low))
        values = x.dequantize() + steps * grid.scale
        return _requantized(values, x, scale, min(max(moved, low), high))

    def mul_scalar(self, x: Tensor, y: float) -> Tensor:
        """Scales the grid, and for a negative number mirrors it."""
        grid, y = codes_and_grid("mul_scalar", x)[1], float(y)
        zero_point = grid.zero_point if y > 0 else sum(grid.limits()) - grid.zero_point
        target = (grid.scale * abs(y), zero_point) if y else (1.0, 0)
        return _requantized(x.dequantize() * y, x, *target)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> QFunctional:
        """From a `FloatFunctional` that `prepare` has given an observer."""
        layer = cls()
        layer.scale, layer.zero_point = _observed_grid(mod)
        return layer

    def extra_repr(self) -> str:
        return self._settings("scale", "zero_point")
