"""Runs of float layers that `fuse_modules` has marked to become one quantized layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from tinytensor import nn
from tinytensor._lazy import offer as _offer

if TYPE_CHECKING:
    from tinytensor.ao.nn.intrinsic import qat, quantized  # noqa: F401

__all__ = [
    "BNReLU2d", "BNReLU3d", "ConvBn1d", "ConvBn2d", "ConvBn3d", "ConvBnReLU1d", "ConvBnReLU2d",
    "ConvBnReLU3d", "ConvReLU1d", "ConvReLU2d", "ConvReLU3d", "LinearBn1d", "LinearReLU",
]  # fmt: skip


class _FusedModule(nn.Sequential):
    """Its layers get one observer between them, after the last."""

    _parts: ClassVar[tuple[type, ...]]

    def _hold(self, *layers: nn.Module) -> None:
        if not all(map(isinstance, layers, self._parts)):
            wanted = ", ".join(kind.__name__ for kind in self._parts)
            got = ", ".join(type(layer).__name__ for layer in layers)
            raise AssertionError(f"{type(self).__name__}: needs {wanted}, got {got}")
        nn.Sequential.__init__(self, *layers)


class _ConvReLU(_FusedModule):
    def __init__(self, conv: Any, relu: nn.ReLU) -> None:
        self._hold(conv, relu)


class _ConvBn(_FusedModule):
    def __init__(self, conv: Any, bn: Any) -> None:
        self._hold(conv, bn)


class _ConvBnReLU(_FusedModule):
    def __init__(self, conv: Any, bn: Any, relu: nn.ReLU) -> None:
        self._hold(conv, bn, relu)


class _BNReLU(_FusedModule):
    def __init__(self, batch_norm: Any, relu: nn.ReLU) -> None:
        self._hold(batch_norm, relu)


class LinearReLU(_FusedModule):
    """A linear layer and then a ReLU."""

    _parts = (nn.Linear, nn.ReLU)

    def __init__(self, linear: nn.Linear, relu: nn.ReLU) -> None:
        self._hold(linear, relu)


class LinearBn1d(_FusedModule):
    """A linear layer and then a batch normalisation."""

    _parts = (nn.Linear, nn.BatchNorm1d)

    def __init__(self, linear: nn.Linear, bn: nn.BatchNorm1d) -> None:
        self._hold(linear, bn)


def _fused(name: str, base: type, *parts: type) -> Any:
    order = ", then ".join(f"`nn.{part.__name__}`" for part in parts)
    return type(name, (base,), {"_parts": parts, "__doc__": f"{order}.", "__module__": __name__})


ConvReLU1d = _fused("ConvReLU1d", _ConvReLU, nn.Conv1d, nn.ReLU)
ConvReLU2d = _fused("ConvReLU2d", _ConvReLU, nn.Conv2d, nn.ReLU)
ConvReLU3d = _fused("ConvReLU3d", _ConvReLU, nn.Conv3d, nn.ReLU)
ConvBn1d = _fused("ConvBn1d", _ConvBn, nn.Conv1d, nn.BatchNorm1d)
ConvBn2d = _fused("ConvBn2d", _ConvBn, nn.Conv2d, nn.BatchNorm2d)
ConvBn3d = _fused("ConvBn3d", _ConvBn, nn.Conv3d, nn.BatchNorm3d)
ConvBnReLU1d = _fused("ConvBnReLU1d", _ConvBnReLU, nn.Conv1d, nn.BatchNorm1d, nn.ReLU)
ConvBnReLU2d = _fused("ConvBnReLU2d", _ConvBnReLU, nn.Conv2d, nn.BatchNorm2d, nn.ReLU)
ConvBnReLU3d = _fused("ConvBnReLU3d", _ConvBnReLU, nn.Conv3d, nn.BatchNorm3d, nn.ReLU)
BNReLU2d = _fused("BNReLU2d", _BNReLU, nn.BatchNorm2d, nn.ReLU)
BNReLU3d = _fused("BNReLU3d", _BNReLU, nn.BatchNorm3d, nn.ReLU)

_offer(globals(), modules=("qat", "quantized"))
