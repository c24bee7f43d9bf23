"""Every layer. The files have PyTorch's names, because pickles and programs refer to them."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from tinytensor.nn.modules.activation import *
from tinytensor.nn.modules.batchnorm import *
from tinytensor.nn.modules.container import *
from tinytensor.nn.modules.conv import *
from tinytensor.nn.modules.dropout import *
from tinytensor.nn.modules.flatten import *
from tinytensor.nn.modules.linear import *
from tinytensor.nn.modules.loss import *
from tinytensor.nn.modules.module import *
from tinytensor.nn.modules.normalization import *
from tinytensor.nn.modules.pooling import *
from tinytensor.nn.modules.rnn import *
from tinytensor.nn.modules.sparse import *
from tinytensor.nn.modules.upsampling import *

if not TYPE_CHECKING:  # a type checker follows the imports above
    __all__ = sorted(name for name, member in globals().items() if isinstance(member, type))
