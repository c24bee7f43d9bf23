"""Switches for cuBLAS and for attention."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
from collections.abc import Iterator

from tinytensor._lazy import offer as _offer
from tinytensor._settings import get_float32_matmul_precision, set_float32_matmul_precision


def is_built() -> bool:
    """Whether the `cuda` extra is installed. There may still be no GPU."""
    return importlib.util.find_spec("cupy") is not None


class cuBLASModule:
    """`allow_tf32`, `fp32_precision` and `set_float32_matmul_precision` are one switch."""

    # These permit sums in half precision. Products are always asked to sum in float32.
    __slots__ = (
        "allow_bf16_reduced_precision_reduction",
        "allow_fp16_accumulation",
        "allow_fp16_reduced_precision_reduction",
    )

    def __init__(self) -> None:
        self.allow_fp16_reduced_precision_reduction = True
        self.allow_bf16_reduced_precision_reduction = True
        self.allow_fp16_accumulation = False

    @property
    def allow_tf32(self) -> bool:
        """Whether float32 products may round their factors to 10 bits, for the tensor cores."""
        return get_float32_matmul_precision() != "highest"

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        if not isinstance(allowed, bool):
            raise RuntimeError(f"allow_tf32: expected True or False, got {allowed!r}")
        set_float32_matmul_precision("high" if allowed else "highest")

    @property
    def fp32_precision(self) -> str:
        return "tf32" if self.allow_tf32 else "ieee"

    @fp32_precision.setter
    def fp32_precision(self, name: str) -> None:
        if name not in ("tf32", "ieee", "none"):
            raise RuntimeError(f'fp32_precision: expected "tf32", "ieee" or "none", got {name!r}')
        self.allow_tf32 = name == "tf32"


matmul = cuBLASModule()

# PyTorch's methods of attention. There is one here, so these are remembered and change nothing.
_methods = dict.fromkeys(("flash", "math", "mem_efficient", "cudnn"), True)


def _enable(method: str, enabled: bool) -> None:
    _methods[method] = enabled


for _method in _methods:
    globals()[f"enable_{_method}_sdp"] = functools.partial(_enable, _method)
    globals()[f"{_method}_sdp_enabled"] = functools.partial(_methods.get, _method)


@contextlib.contextmanager
def sdp_kernel(
    enable_flash: bool = True,
    enable_math: bool = True,
    enable_mem_efficient: bool = True,
    enable_cudnn: bool = True,
) -> Iterator[None]:
    """Set the four switches for a block."""
    before, chosen = dict(_methods), (enable_flash, enable_math, enable_mem_efficient, enable_cudnn)
    _methods.update(zip(before, chosen, strict=True))
    try:
        yield
    finally:
        _methods.update(before)


def is_flash_attention_available() -> bool:
    """False: the library of that name is not used."""
    return False


_offer(globals())
