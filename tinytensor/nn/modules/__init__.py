"""Every layer. The files have PyTorch's names, because pickles and programs refer to them."""

# ruff: noqa: F403, F405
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

__all__ = [
    "CELU", "ELU", "GELU", "GLU", "GRU", "LSTM", "RNN", "SELU", "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AvgPool1d", "AvgPool2d", "AvgPool3d", "BCELoss",
    "BCEWithLogitsLoss", "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "Conv1d", "Conv2d", "Conv3d",
    "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d", "CrossEntropyLoss", "Dropout",
    "Embedding", "Flatten", "GRUCell", "GroupNorm", "Hardsigmoid", "Hardswish", "Hardtanh",
    "HuberLoss", "Identity", "KLDivLoss", "L1Loss", "LSTMCell", "LayerNorm", "LeakyReLU", "Linear",
    "LogSigmoid", "LogSoftmax", "MSELoss", "MaxPool1d", "MaxPool2d", "MaxPool3d", "Mish", "Module",
    "ModuleDict", "ModuleList", "NLLLoss", "ParameterDict", "ParameterList", "RMSNorm", "RNNBase",
    "RNNCell", "RNNCellBase", "ReLU", "ReLU6", "Sequential", "SiLU", "Sigmoid", "SmoothL1Loss",
    "Softmax", "Softplus", "Softsign", "Tanh", "Tanhshrink", "Threshold", "Unflatten",
]  # fmt: skip
