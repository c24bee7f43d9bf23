"""The name of the quantized engine.

One set of kernels serves every name. As in PyTorch, a dynamic layer rounds its input to 8 bits
under "qnnpack", and to 7 under the others.
"""

import sys
from types import ModuleType
from typing import Any

__all__ = ["engine", "supported_engines"]

supported_engines = ["qnnpack", "onednn", "x86", "fbgemm"]
engine = "x86"


class _Checked(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        if name == "engine" and value not in supported_engines:
            raise RuntimeError(f"engine: must be one of {supported_engines}, got {value!r}")
        super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Checked
