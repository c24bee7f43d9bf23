"""Recurrent layers, which run over a whole sequence, and their cells, which take one step.

The operators do the arithmetic. These classes hold the weights, supply a zero state when none is
given, and let a lone sample go without its batch dimension. An LSTM's state is a pair (h, c).
"""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn import init
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _new_parameter

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


def _reset_uniformly(layer: Module) -> None:
    bound = 1 / math.sqrt(layer.hidden_size) if layer.hidden_size else 0
    for parameter in layer.parameters():
        init.uniform_(parameter, -bound, bound)


def _is_batched(layer: Module, input: Tensor, rank: int) -> bool:
    """Checks that `input` has `rank` dimensions, or one fewer, and the right last size."""
    name = layer._get_name()
    if not isinstance(input, Tensor):
        raise TypeError(f"{name}: the input must be a tensor, got {type(input).__name__}")
    if input.dim() not in (rank - 1, rank):
        raise ValueError(
            f"{name}: needs {rank - 1} or {rank} dimensions, got shape {tuple(input.shape)}"
        )
    if input.shape[-1] != layer.input_size:
        raise RuntimeError(
            f"{name}: input_size is {layer.input_size}, but got shape {tuple(input.shape)}"
        )
    return input.dim() == rank


def _first_state(layer: Module, input: Tensor, hx: Any, shapes: Sequence[tuple[int, ...]]) -> Any:
    """The tensors of `hx`, checked against `shapes`; zeros if it is None."""
    if hx is None:
        return [input.new_zeros(shape) for shape in shapes]
    state = list(hx) if len(shapes) > 1 and isinstance(hx, (tuple, list)) else [hx]
    given = [tuple(part.shape) if isinstance(part, Tensor) else type(part) for part in state]
    if given != list(shapes):
        wanted, got = (" and ".join(map(str, each)) for each in (shapes, given))
        raise RuntimeError(f"{layer._get_name()}: the state must have shape {wanted}, got {got}")
    return state


def _is_autocast(input: Tensor) -> bool:
    from tinytensor.amp._casting import is_autocast_enabled  # `amp` loads only when it is needed

    return is_autocast_enabled(input.device.type)


def _plain_mode(name: str, nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"{name}: nonlinearity must be 'tanh' or 'relu', got {nonlinearity!r}")
    return f"RNN_{nonlinearity.upper()}"


class RNNBase(Module):
    """What RNN, GRU and LSTM share. Input is (time, [batch,] features), unless `batch_first`.

    It may also be a PackedSequence. A call returns the last layer's output at each time, and the
    final state of every layer.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = dropout, bidirectional, proj_size
        self._check_settings()
        self.dropout = float(dropout)

        suffixes = ("", "_reverse") if bidirectional else ("",)
        rows, width = _GATES[mode] * hidden_size, proj_size or hidden_size
        self._all_weights: list[list[str]] = []
        for layer in range(num_layers):
            below = width * len(suffixes) if layer else input_size
            shapes: dict[str, Any] = {"weight_ih": (rows, below), "weight_hh": (rows, width)}
            shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)} if bias else {}
            shapes |= {"weight_hr": (proj_size, hidden_size)} if proj_size else {}
            for suffix in suffixes:
                self._all_weights.append([f"{kind}_l{layer}{suffix}" for kind in shapes])
                for name, shape in zip(self._all_weights[-1], shapes.values(), strict=True):
                    setattr(self, name, _new_parameter(shape, device, dtype))
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    def _check_settings(self) -> None:
        name, dropout = self._get_name(), self.dropout
        if self.mode not in _GATES:
            raise ValueError(f"{name}: mode must be one of {', '.join(_GATES)}, got {self.mode!r}")
        for setting in ("input_size", "hidden_size", "num_layers"):
            size = getattr(self, setting)
            if not isinstance(size, numbers.Integral):
                raise TypeError(f"{name}: {setting} must be an int, got {type(size).__name__}")
            if size <= 0:
                raise ValueError(f"{name}: {setting} must be positive, got {size}")
        for setting in ("bias", "batch_first"):
            if not isinstance(flag := getattr(self, setting), bool):
                raise TypeError(f"{name}: {setting} must be True or False, got {flag!r}")
        if isinstance(dropout, bool) or not 0 <= dropout <= 1:
            raise ValueError(f"{name}: dropout must be a probability, got {dropout!r}")
        if self.proj_size and self.mode != "LSTM":
            raise ValueError(f"{name}: only an LSTM has a proj_size")
        if not 0 <= self.proj_size < self.hidden_size:
            raise ValueError(
                f"{name}: proj_size must be from 0 to {self.hidden_size - 1}, got {self.proj_size}"
            )
        if dropout and self.num_layers == 1:
            warnings.warn(f"{name}: dropout acts between layers, and there is one", stacklevel=4)

    def reset_parameters(self) -> None:
        _reset_uniformly(self)

    def flatten_parameters(self) -> None:
        """Does nothing, since no kernel here needs the weights in one block of memory."""

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    @property
    def _flat_weights(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._flat_weights_names]

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_flat_weights": self._flat_weights}  # PyTorch needs it

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: state[name] for name in state if name != "_flat_weights"})

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """The state, with its batch in another order."""
        if permutation is None:
            return hx
        if isinstance(hx, Tensor):
            return hx.index_select(1, permutation)
        return tuple(part.index_select(1, permutation) for part in hx)

    def _state_shapes(self, batch: Sequence[int]) -> list[tuple[int, ...]]:
        widths = [self.proj_size or self.hidden_size, self.hidden_size]
        leading = (len(self._all_weights), *batch)
        return [(*leading, width) for width in widths[: 1 + (self.mode == "LSTM")]]

    def _batch_of(self, input: Tensor, batch_sizes: Tensor | None) -> list[int]:
        if batch_sizes is None:
            return [input.size(0 if self.batch_first else 1)]
        longest: Any = batch_sizes[0]
        return [tinytensor.empty(longest, device="meta").size(0)]  # a trace follows a size

    def _start(self, input: Tensor, hx: Any, batch: Sequence[int]) -> list[Tensor]:
        return _first_state(self, input, hx, self._state_shapes(batch))

    def get_expected_hidden_size(self, input: Tensor, batch_sizes: Tensor | None) -> Any:
        """The shape of the hidden state for a batch, which is packed if it has `batch_sizes`."""
        return self._state_shapes(self._batch_of(input, batch_sizes))[0]

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Raise unless `input` is a batch that this layer can take."""
        if not _is_batched(self, input, 3 if batch_sizes is None else 2):
            raise RuntimeError(f"{self._get_name()}: got no batch, but shape {tuple(input.shape)}")

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        """`check_input`, and raise unless the state suits the batch."""
        self.check_input(input, batch_sizes)
        self._start(input, hidden, self._batch_of(input, batch_sizes))

    def _run(self, inputs: Sequence[Tensor], state: Sequence[Tensor], *layout: bool) -> Any:
        weights = self._flat_weights
        mixed = inputs[0].dtype is not weights[0].dtype
        if mixed and not _is_autocast(inputs[0]):
            raise ValueError(
                f"{self._get_name()}: the input is {inputs[0].dtype} and the weights "
                f"{weights[0].dtype}; convert one of them"
            )
        return getattr(tinytensor, self.mode.lower())(
            *inputs, state if self.mode == "LSTM" else state[0], weights, self.bias,
            self.num_layers, self.dropout, self.training, self.bidirectional, *layout,
        )  # fmt: skip

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        if isinstance(input, tuple) and isinstance(input, tinytensor.nn.utils.rnn.PackedSequence):
            data, batch_sizes, order, back = input
            self.check_input(data, batch_sizes)
            state = self._start(data, hx, self._batch_of(data, batch_sizes))
            output, *state = self._run((data, batch_sizes), self.permute_hidden(state, order))
            output, state = input._replace(data=output), self.permute_hidden(state, back)
        elif _is_batched(self, input, 3):
            state = self._start(input, hx, self._batch_of(input, None))
            output, *state = self._run([input], state, self.batch_first)
        else:
            state = [part.unsqueeze(1) for part in self._start(input, hx, [])]
            results = self._run([input.unsqueeze(1)], state, False)
            output, *state = (part.squeeze(1) for part in results)
        return output, tuple(state) if self.mode == "LSTM" else state[0]

    def extra_repr(self) -> str:
        changed = self._settings(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )
        return f"{self.input_size}, {self.hidden_size}, {changed}".removesuffix(", ")


class RNN(RNNBase):
    """Elman's network: `h = nonlinearity(W x + U h + b)`. The other settings are RNNBase's."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        mode = _plain_mode("RNN", nonlinearity)
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class GRU(RNNBase):
    """Gated recurrent units, with RNNBase's settings. Gates lie in the order reset, update, new."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **kwargs)


class LSTM(RNNBase):
    """Long short-term memory, with RNNBase's settings. Gates: input, forget, cell, output."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **kwargs)


class RNNCellBase(Module):
    """What the cells share. A call takes ([batch,] features) and a state, and gives the next."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = num_chunks * hidden_size
        self.weight_ih = _new_parameter((rows, input_size), device, dtype)
        self.weight_hh = _new_parameter((rows, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, _new_parameter((rows,), device, dtype, bias))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_uniformly(self)

    def _step(self, mode: str, input: Tensor, hx: Any) -> Any:
        batched, paired = _is_batched(self, input, 2), mode == "LSTM"
        shape = (*input.shape[:-1], self.hidden_size)
        state = _first_state(self, input, hx, [shape, shape] if paired else [shape])
        if not batched:
            input, state = input.unsqueeze(0), [part.unsqueeze(0) for part in state]
        weights = (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        cell = getattr(tinytensor, f"{mode.lower()}_cell")
        result = cell(input, state if paired else state[0], *weights)
        if batched:
            return result
        return tuple(part.squeeze(0) for part in result) if paired else result.squeeze(0)

    def extra_repr(self) -> str:
        defaults = {"nonlinearity": "tanh"} if hasattr(self, "nonlinearity") else {}
        changed = self._settings(bias=True, **defaults)
        return f"{self.input_size}, {self.hidden_size}, {changed}".removesuffix(", ")


class RNNCell(RNNCellBase):
    """One step of an RNN."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        gates = _GATES[_plain_mode("RNNCell", nonlinearity)]
        super().__init__(input_size, hidden_size, bias, gates, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(_plain_mode("RNNCell", self.nonlinearity), input, hx)


class GRUCell(RNNCellBase):
    """One step of a GRU."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["GRU"], device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step("GRU", input, hx)


class LSTMCell(RNNCellBase):
    """One step of an LSTM."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["LSTM"], device, dtype)

    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> Any:
        return self._step("LSTM", input, hx)
