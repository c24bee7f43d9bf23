"""Every layer. The files have PyTorch's names, because pickles and programs refer to them."""

from tinytensor.nn.modules.activation import *  # noqa: F403
from tinytensor.nn.modules.batchnorm import *  # noqa: F403
from tinytensor.nn.modules.container import *  # noqa: F403
from tinytensor.nn.modules.conv import *  # noqa: F403
from tinytensor.nn.modules.dropout import *  # noqa: F403
from tinytensor.nn.modules.flatten import *  # noqa: F403
from tinytensor.nn.modules.linear import *  # noqa: F403
from tinytensor.nn.modules.loss import *  # noqa: F403
from tinytensor.nn.modules.module import *  # noqa: F403
from tinytensor.nn.modules.normalization import *  # noqa: F403
from tinytensor.nn.modules.pooling import *  # noqa: F403
from tinytensor.nn.modules.rnn import *  # noqa: F403
from tinytensor.nn.modules.sparse import *  # noqa: F403

# Without this list, `nn` would also take the names of the files, and `utils` is one of them.
__all__ = [name for name in dir() if name[0].isupper()]
