"""PyTorch's eager API in a few megabytes."""

# ruff: noqa: F401 (this file exists to export what it imports)

from math import e, inf, nan, pi
from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor import _hollow, _legacy, _numpy, _overrides, _pickling, autograd, operators
from tinytensor._cext import dtypes as _dtypes
from tinytensor._cext.dtypes import DType as dtype
from tinytensor._cext.dtypes import can_cast, get_default_dtype, promote_types, set_default_dtype
from tinytensor._cext.storage import Storage as UntypedStorage
from tinytensor._display import set_printoptions
from tinytensor._dlpack import from_dlpack, to_dlpack
from tinytensor._lazy import offer as _offer
from tinytensor._legacy import set_default_tensor_type, typename
from tinytensor._limits import finfo, iinfo
from tinytensor._settings import (
    are_deterministic_algorithms_enabled,
    get_deterministic_debug_mode,
    get_float32_matmul_precision,
    is_deterministic_algorithms_warn_only_enabled,
    set_deterministic_debug_mode,
    set_float32_matmul_precision,
    set_flush_denormal,
    use_deterministic_algorithms,
)
from tinytensor._tensor import Tensor, is_tensor
from tinytensor._types import (
    Size,
    channels_last,
    channels_last_3d,
    contiguous_format,
    device,
    jagged,
    layout,
    memory_format,
    per_channel_affine,
    per_channel_affine_float_qparams,
    per_channel_symmetric,
    per_tensor_affine,
    per_tensor_symmetric,
    preserve_format,
    qint8,
    qint32,
    qscheme,
    quint8,
    sparse_bsc,
    sparse_bsr,
    sparse_coo,
    sparse_csc,
    sparse_csr,
    strided,
)
from tinytensor._version import __version__
from tinytensor.autograd import (
    enable_grad,
    inference_mode,
    is_anomaly_check_nan_enabled,
    is_anomaly_enabled,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_anomaly_enabled,
    set_grad_enabled,
)
from tinytensor.devices import OutOfMemoryError
from tinytensor.devices.cpu.threads import get_num_threads, set_num_threads
from tinytensor.devices.generator import Generator, default_generator
from tinytensor.operators._allocation import get_default_device, set_default_device
from tinytensor.operators.declare import FUNCTIONS as _FUNCTIONS
from tinytensor.random import get_rng_state, initial_seed, manual_seed, seed, set_rng_state

if _TYPE_CHECKING:
    from tinytensor import (
        accelerator,
        amp,
        ao,
        backends,
        contrib,
        cpu,
        cuda,
        distributed,
        distributions,
        export,
        fft,
        func,
        hub,
        jit,
        linalg,
        multiprocessing,
        nested,
        nn,
        onnx,
        optim,
        overrides,
        profiler,
        quasirandom,
        return_types,
        serialization,
        signal,
        sparse,
        special,
        storage,
        testing,
        utils,
        viz,
    )
    from tinytensor._explain import explain
    from tinytensor._stubs.functions import *  # noqa: F403
    from tinytensor.amp import GradScaler, autocast
    from tinytensor.amp._casting import get_autocast_dtype, is_autocast_enabled
    from tinytensor.compat import as_torch
    from tinytensor.func import vmap
    from tinytensor.serialization import load, save
    from tinytensor.storage import TypedStorage, is_storage

newaxis = None

globals().update(_dtypes.BY_NAME)
short, int, long = _dtypes.int16, _dtypes.int32, _dtypes.int64
half, float, double = _dtypes.float16, _dtypes.float32, _dtypes.float64
cfloat, cdouble = _dtypes.complex64, _dtypes.complex128

globals().update(_legacy.TENSOR_TYPES)

_AUTOCAST_SWITCHES = """
    autocast_decrement_nesting autocast_increment_nesting clear_autocast_cache
    get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype is_autocast_cache_enabled
    is_autocast_cpu_enabled is_autocast_enabled set_autocast_cache_enabled set_autocast_cpu_dtype
    set_autocast_cpu_enabled set_autocast_dtype set_autocast_enabled set_autocast_gpu_dtype
"""

_offer(
    globals(),
    operators=_FUNCTIONS,
    modules=(
        "accelerator",
        "amp",
        "ao",
        "backends",
        "contrib",
        "cpu",
        "cuda",
        "distributed",
        "distributions",
        "fft",
        "func",
        "multiprocessing",
        "serialization",
        "storage",
        "quasirandom",
        "signal",
        "sparse",
        "special",
        "hub",
        "export",
        "jit",
        "onnx",
        "overrides",
        "linalg",
        "nested",
        "nn",
        "optim",
        "return_types",
        "testing",
        "utils",
        "profiler",
        "viz",
    ),
    names={
        "autocast": "tinytensor.amp",
        "GradScaler": "tinytensor.amp",
        **dict.fromkeys(_AUTOCAST_SWITCHES.split(), "tinytensor.amp._casting"),
        **dict.fromkeys(("load", "save"), "tinytensor.serialization"),
        **dict.fromkeys(("Storage", "TypedStorage", "is_storage"), "tinytensor.storage"),
        **{f"{word}Storage": "tinytensor.storage" for word in _legacy._WORDS.values()},
        "explain": "tinytensor._explain",
        "vmap": "tinytensor.func",
        **{f"{word}Storage": "tinytensor.storage" for word in ("QInt8", "QUInt8", "QInt32")},
        "as_torch": "tinytensor.compat",
    },
)
