"""Each of these quantizes its input anew on every call, to fit that input's range."""

from tinytensor.ao.nn.quantized.dynamic.modules.linear import Linear
from tinytensor.ao.nn.quantized.dynamic.modules.rnn import GRU, LSTM, GRUCell, LSTMCell, RNNCell

__all__: list[str] = ["GRU", "LSTM", "GRUCell", "LSTMCell", "Linear", "RNNCell"]
