"""Every layer. The files have PyTorch's names, because pickles and programs refer to them."""

# ruff: noqa: F403
from tinytensor.nn.modules.activation import *
from tinytensor.nn.modules.adaptive import *
from tinytensor.nn.modules.batchnorm import *
from tinytensor.nn.modules.channelshuffle import *
from tinytensor.nn.modules.container import *
from tinytensor.nn.modules.conv import *
from tinytensor.nn.modules.distance import *
from tinytensor.nn.modules.dropout import *
from tinytensor.nn.modules.flatten import *
from tinytensor.nn.modules.fold import *
from tinytensor.nn.modules.instancenorm import *
from tinytensor.nn.modules.linear import *
from tinytensor.nn.modules.linear_cross_entropy_options import *
from tinytensor.nn.modules.loss import *
from tinytensor.nn.modules.module import *
from tinytensor.nn.modules.normalization import *
from tinytensor.nn.modules.padding import *
from tinytensor.nn.modules.pixelshuffle import *
from tinytensor.nn.modules.pooling import *
from tinytensor.nn.modules.rnn import *
from tinytensor.nn.modules.sparse import *
from tinytensor.nn.modules.transformer import *
from tinytensor.nn.modules.upsampling import *

# Set through `globals`, so that a type checker goes by the imports above.
globals()["__all__"] = sorted(name for name, item in globals().items() if isinstance(item, type))
