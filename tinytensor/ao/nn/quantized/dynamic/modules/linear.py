"""The dynamically quantized linear layer."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules import linear as static
from tinytensor.ao.nn.quantized.modules.utils import _dynamic_linear

__all__ = ["Linear"]


class Linear(static.Linear):
    """A linear layer from and to floats, with a qint8 weight or one rounded to float16."""

    _version = 4

    def forward(self, x: Tensor) -> Tensor:
        result = _dynamic_linear(x, self._packed_params._weights)
        return result.relu_() if self._rectified else result

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float layer that has a qconfig."""
        return cls._from_weights(mod, use_precomputed_fake_quant, "default_dynamic_qconfig")

    def extra_repr(self) -> str:
        dtype = self._packed_params.dtype
        scheme = f", qscheme={self.weight().qscheme()}" if dtype is tinytensor.qint8 else ""
        return f"{self._settings('in_features', 'out_features')}, dtype={dtype}{scheme}"
