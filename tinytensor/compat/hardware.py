"""Accelerators and vendor libraries that programs ask about, and tinytensor does not use."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import tinytensor
from tinytensor._cext import parallel, simd
from tinytensor.compat.registry import borrow, defer, lack, never, nothing_to_do, provide, provided

provide(
    "mps, xpu, mtia",
    is_available=never,
    is_initialized=never,
    device_count=lambda: 0,
    manual_seed=nothing_to_do,
    manual_seed_all=nothing_to_do,
    empty_cache=nothing_to_do,
)
lack(
    "mps, xpu, mtia",
    "a back end for this device",
    """current_device set_device synchronize get_device_name get_device_properties
    get_device_capability memory_allocated max_memory_allocated reset_peak_memory_stats
    current_allocated_memory get_rng_state set_rng_state Event Stream""",
)
provide(
    """backends.cudnn, backends.mkl, backends.mkldnn, backends.mps, backends.nnpack,
    backends.opt_einsum""",
    is_available=never,
)
provide("backends.mps", is_built=never)
provide("backends", __allow_nonbracketed_mutation=contextlib.nullcontext, flags_frozen=never)
provide("backends.openmp", is_available=lambda: parallel.HAS_OPENMP)
provide("", has_openmp=parallel.HAS_OPENMP, has_mkl=False, has_lapack=True, has_spectral=True)
borrow("", "cuda", "Event Stream")
provide("backends.mkldnn, backends.opt_einsum", enabled=False)
provide("backends.opt_einsum", strategy=None)
provide("backends.mha", get_fastpath_enabled=never, set_fastpath_enabled=nothing_to_do)
provide(
    "backends.cpu", get_cpu_capability=lambda: simd.BUILD.upper().replace("BASELINE", "DEFAULT")
)

# Programs set these, and nothing reads them, as in a PyTorch that was built without cuDNN.
provide("backends.cudnn", enabled=True, benchmark=False, deterministic=False, allow_tf32=True)
provide("backends.cudnn", version=lambda: None)
provide("backends.cudnn.conv, backends.cudnn.rnn", fp32_precision="tf32")


@provided("backends.cudnn")
@contextlib.contextmanager
def flags(enabled: bool = False, **others: Any) -> Iterator[None]:
    module, wanted = sys.modules["tinytensor.backends.cudnn"], {"enabled": enabled, **others}
    before = {name: getattr(module, name, None) for name in wanted}
    vars(module).update(wanted)
    try:
        yield
    finally:
        vars(module).update(before)


def _cuda_version() -> str | None:
    """The generation of CUDA that the installed extra is for."""
    import importlib.metadata  # slow to import

    for major in (13, 12):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            importlib.metadata.version(f"cupy-cuda{major}x")
            return f"{major}.0"
    return None


defer("version", cuda=_cuda_version)


@provided("")
def get_device_module(device: Any = None) -> Any:
    """`tinytensor.cuda` for a CUDA device, and so on. By default that of the best device here."""
    if device is None:
        device = "cuda" if get_device_module("cuda").is_available() else "cpu"
    kind = tinytensor.device(device).type
    if not hasattr(getattr(tinytensor, kind, None), "is_available"):
        raise RuntimeError(f"get_device_module: there is no module for {kind} devices")
    return getattr(tinytensor, kind)


@provided("_C")
def _get_accelerator() -> Any:
    return tinytensor.device(get_device_module().__name__.rpartition(".")[2])


@provided("")
def set_num_interop_threads(count: int, /) -> None:
    """An upper limit on operators that run side by side. Each thread runs one at a time."""
    if count < 1:
        raise RuntimeError(f"set_num_interop_threads: expected a positive number, got {count}")


provide("", get_num_interop_threads=lambda: 1)


provide("distributed.rpc", is_available=never)
provide("_C._distributed_rpc", _is_current_rpc_agent_set=never)
