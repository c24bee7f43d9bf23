"""Layers, losses and the Module class that holds their state."""

from tinytensor.nn import functional as functional
from tinytensor.nn import init as init
from tinytensor.nn import utils as utils
from tinytensor.nn.modules import *  # noqa: F403
from tinytensor.nn.parameter import Buffer as Buffer
from tinytensor.nn.parameter import Parameter as Parameter
from tinytensor.nn.parameter import UninitializedBuffer as UninitializedBuffer
from tinytensor.nn.parameter import UninitializedParameter as UninitializedParameter
