"""PyTorch's eager API in a few megabytes."""

from tinytensor import autograd, operators
from tinytensor._cext.dtypes import BY_NAME as _DTYPES
from tinytensor._cext.dtypes import DType as dtype
from tinytensor._tensor import Tensor
from tinytensor._types import Size, channels_last, contiguous_format, device
from tinytensor._version import __version__
from tinytensor.devices.cpu.threads import get_num_threads, set_num_threads
from tinytensor.operators.declare import FUNCTIONS as _FUNCTIONS

globals().update(_DTYPES)
globals().update(_FUNCTIONS)
