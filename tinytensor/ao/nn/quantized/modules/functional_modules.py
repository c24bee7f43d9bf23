"""Sums, products and concatenation as modules, since their results need an observer and a grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tinytensor
from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.utils import _observed_grid, _requantized, _Scaled
from tinytensor.devices.grid import Grid
from tinytensor.operators.quantized._quantized import Quantized, checked, codes_and_grid
from tinytensor.operators.quantized.codes import _add_codes
from tinytensor.operators.quantized.conversion import make_grid
from tinytensor.operators.quantized.rules import codes_on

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

    def _grid(self, name: str, like: Tensor) -> Grid:
        return make_grid(name, self.scale, self.zero_point, codes_and_grid(name, like)[1].dtype)

    def _add(self, name: str, x: Tensor, y: Tensor, rectified: bool) -> Tensor:
        grid, operands = self._grid(name, x), (*codes_and_grid(name, x), *codes_and_grid(name, y))
        codes = _add_codes(*operands, grid._replace(rectified=rectified))
        return self.activation_post_process(Quantized._of(codes, grid))

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """`x + y`."""
        return self._add("add", x, y, False)

    def add_relu(self, x: Tensor, y: Tensor) -> Tensor:
        """`relu(x + y)`."""
        return self._add("add_relu", x, y, True)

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
        grid = self._grid("cat", x[0])
        codes = tinytensor.cat([codes_on("cat", each, grid) for each in x], dim)
        return self.activation_post_process(Quantized._of(codes, grid))

    def add_scalar(self, x: Tensor, y: float) -> Tensor:
        """Moves the zero point by whole steps, and widens the grid if that would lose 0."""
        codes, grid = codes_and_grid("add_scalar", x)
        low, high = grid.limits()
        moved = grid._replace(zero_point=grid.zero_point - round(float(y) / grid.scale))
        span = max(high, moved.zero_point) - min(low, moved.zero_point)
        zero_point = min(max(moved.zero_point, low), high)
        target = Grid(grid.scale * (span / (high - low)), zero_point, grid.dtype)
        codes = codes_on("add_scalar", Quantized._of(codes.clone(), moved), target)
        return Quantized._of(codes, target)

    def mul_scalar(self, x: Tensor, y: float) -> Tensor:
        """Scales the grid, and for a negative number mirrors the codes."""
        codes, grid = codes_and_grid("mul_scalar", x)
        if y == 0:
            return Quantized._of(tinytensor.zeros_like(codes), Grid(1.0, 0, grid.dtype))
        zero_point = grid.zero_point if y > 0 else sum(grid.limits()) - grid.zero_point
        target = Grid(grid.scale * abs(float(y)), zero_point, grid.dtype)
        return Quantized._of(codes.clone() if y > 0 else ~codes, target)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> QFunctional:
        """From a `FloatFunctional` that `prepare` has given an observer."""
        layer = cls()
        layer.scale, layer.zero_point = _observed_grid(mod)
        return layer

    def extra_repr(self) -> str:
        return self._settings("scale", "zero_point")
