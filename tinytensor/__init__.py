"""PyTorch's eager API in a few megabytes."""

from tinytensor import autograd, operators
from tinytensor._cext.dtypes import BY_NAME as _DTYPES
from tinytensor._cext.dtypes import DType as dtype
from tinytensor._tensor import Tensor
from tinytensor._types import Size, channels_last, contiguous_format, device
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
from tinytensor.devices.cpu.threads import get_num_threads, set_num_threads
from tinytensor.operators.declare import FUNCTIONS as _FUNCTIONS

globals().update(_DTYPES)
globals().update(_FUNCTIONS)
