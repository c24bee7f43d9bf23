"""Dynamically quantized recurrent layers and cells.

A layer quantizes its whole input once, and its hidden state at every step.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, ClassVar

import tinytensor
from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor._utils import _PackedRecord
from tinytensor.ao.nn.quantized.modules.utils import (
    _blank_weight,
    _dynamic_linear,
    _pack,
    _quantize_weight,
    _reduces_range,
    _Saving,
    _weight_observer,
)
from tinytensor.nn.modules.rnn import _GATES, _first_state, _is_batched, _plain_mode
from tinytensor.operators.quantized.layers import dynamic_recurrence

__all__ = ["GRU", "LSTM", "GRUCell", "LSTMCell", "PackedParameter", "RNNBase", "RNNCell"]

_SIDES = ("ih", "hh")
_USUAL = "default_dynamic_qconfig"
_CLASSES = "__torch__.torch.classes"  # where PyTorch has the packed objects of a state dict


class _Pair(_Saving):
    """The weights and biases for one layer's input and for its hidden state."""

    _weights: list[Any]

    def _start_blank(self, rows: int, widths: Sequence[int], bias: bool, dtype: Any) -> None:
        zeros = tinytensor.zeros(rows) if bias else None
        self._weights = [_pack(_blank_weight((rows, width), dtype), zeros) for width in widths]

    def _set(self, pairs: Sequence[Any]) -> None:
        each = zip(pairs, self._weights, strict=True)
        self._weights = [_pack(weight, bias, old.shape) for (weight, bias), old in each]

    def _set_from_float(self, mod: Any, suffix: str) -> None:
        weights = [getattr(mod, f"weight_{side}{suffix}") for side in _SIDES]
        biases = [getattr(mod, f"bias_{side}{suffix}", None) for side in _SIDES]
        quantized = [_quantize_weight(weight, _weight_observer(mod, _USUAL)) for weight in weights]
        self._set(list(zip(quantized, biases, strict=True)))

    def _named(self, kind: str, suffix: str) -> dict[str, Any]:
        place = ("weight", "bias").index(kind)
        each = zip(_SIDES, self._weights, strict=True)
        return {f"{kind}_{side}{suffix}": weights.unpack()[place] for side, weights in each}

    def _set_named(self, weights: Any, biases: Any, suffix: str) -> None:
        self._set([(weights[f"weight_{s}{suffix}"], biases[f"bias_{s}{suffix}"]) for s in _SIDES])

    def _entries(self) -> tuple[Any, ...]:
        kind = f"{_CLASSES}.quantized.LinearPackedParamsBase"
        return tuple(_PackedRecord.holding(each.unpack(), kind) for each in self._weights)

    def _restore(self, *entries: Any) -> None:
        self._set(list(map(_PackedRecord.fields_of, entries)))

    def _move(self, move: Callable[[Any], Any]) -> None:
        self._set([list(map(move, each.unpack())) for each in self._weights])

    def _steps(self, mode: str, from_inputs: Tensor, state: Sequence[Tensor]) -> Any:
        """The outputs for (steps, batch, gates), and the last state."""
        options = self._weights[1], mode.lower(), _reduces_range()
        output, *last = dynamic_recurrence(from_inputs, state, *options)
        return output, last


class PackedParameter(_Pair):
    """Holds the weights of one layer in one direction."""

    _keys = ("param",)

    def _entries(self) -> tuple[Any, ...]:
        records = list(super()._entries())
        pairs = list(map(_PackedRecord.fields_of, records))
        fields: Any = "quantized_fp16", [], [], [], records
        if pairs[0][0].is_quantized:
            biases = [tinytensor.zeros(len(w)) if bias is None else bias for w, bias in pairs]
            fields = "quantized_dynamic", biases, [], [1], records  # 1: the range is reduced
        return (_PackedRecord.holding(fields, f"{_CLASSES}.rnn.CellParamsBase"),)

    def _restore(self, *entries: Any) -> None:
        *_, records = _PackedRecord.fields_of(entries[0])
        super()._restore(*records)

    def _run(
        self, mode: str, input: Tensor, runs: Any, state: Sequence[Tensor], backwards: bool
    ) -> tuple[Tensor, Sequence[Tensor]]:
        """A packed input has `runs`: for each, how many steps, and how many sequences last."""
        from_inputs = _dynamic_linear(input, self._weights[0])

        def run(part: Tensor, start: Sequence[Tensor]) -> Any:
            output, last = self._steps(mode, part.flip(0) if backwards else part, start)
            return output.flip(0) if backwards else output, last

        if runs is None:
            return run(from_inputs, state)
        order, outputs = slice(None, None, -1 if backwards else 1), []
        parts = from_inputs.split([steps * count for steps, count in runs])
        for part, (steps, count) in zip(parts[order], runs[order], strict=True):
            output, new = run(part.view(steps, count, -1), [old[:count] for old in state])
            state = [tinytensor.cat([a, b[count:]]) for a, b in zip(new, state, strict=True)]
            outputs.append(output.flatten(0, 1))
        return tinytensor.cat(outputs[order]), state


class RNNBase(_Saving, nn.RNNBase):
    """What the dynamic LSTM and GRU share. They are called as the float layers are."""

    _version = 2
    _flat_weights: Any = ()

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
        dtype: Any = tinytensor.qint8,
    ) -> None:
        settings = num_layers, bias, batch_first, dropout, bidirectional
        super().__init__(mode, input_size, hidden_size, *settings, device="meta")
        self.dtype, self._all_weight_values = dtype, nn.ModuleList()
        for names in self._all_weights:
            widths = [getattr(self, name).size(1) for name in names[:2]]
            self._all_weight_values.append(pair := PackedParameter())
            pair._start_blank(_GATES[mode] * hidden_size, widths, bias, dtype)
        self._parameters.clear()

    def _pairs(self) -> list[tuple[Any, str]]:
        """Each layer and direction, with the ending of its names, such as "_l0_reverse"."""
        endings = [names[0].removeprefix("weight_ih") for names in self._all_weights]
        return list(zip(self._all_weight_values, endings, strict=True))

    def _named(self, kind: str) -> dict[str, Any]:
        return {k: v for pair, end in self._pairs() for k, v in pair._named(kind, end).items()}

    def get_weight(self) -> dict[str, Tensor]:
        """Copies of the weights, by the float layer's names."""
        return self._named("weight")

    def get_bias(self) -> dict[str, Tensor]:
        """The biases, by the float layer's names."""
        return self._named("bias")

    def set_weight_bias(self, weight_bias_dict: dict[str, Tensor]) -> None:
        """Replace all weights and biases, given by the float layer's names."""
        for pair, ending in self._pairs():
            pair._set_named(weight_bias_dict, weight_bias_dict, ending)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float layer that has a qconfig."""
        if mod.proj_size:
            raise NotImplementedError("LSTM: one with a proj_size cannot be quantized")
        make: Any = cls
        sizes = mod.input_size, mod.hidden_size, mod.num_layers
        layer = make(*sizes, mod.bias, mod.batch_first, mod.dropout, mod.bidirectional)
        for pair, ending in layer._pairs():
            pair._set_from_float(mod, ending)
        layer.dtype = _weight_observer(mod, _USUAL).dtype
        return layer.train(mod.training)

    def _run(self, inputs: Sequence[Tensor], state: Sequence[Tensor], *layout: bool) -> Any:
        rows, runs = inputs[0].transpose(0, 1) if any(layout) else inputs[0], None
        if len(inputs) > 1:
            runs = [(len([*same]), count) for count, same in groupby(inputs[1].tolist())]
        pairs, directions, last = list(self._all_weight_values), 1 + self.bidirectional, []
        for first in range(0, len(pairs), directions):
            rows = nn.functional.dropout(rows, self.dropout, self.training) if first else rows
            results = [
                pairs[at]._run(self.mode, rows, runs, [part[at] for part in state], at > first)
                for at in range(first, first + directions)
            ]
            rows = tinytensor.cat([output for output, _ in results], -1)
            last += [final for _, final in results]
        output = rows.transpose(0, 1) if any(layout) else rows
        return output, *map(tinytensor.stack, zip(*last, strict=True))

    def __repr__(self) -> str:
        return f"{self._get_name()}({self.extra_repr()})"


class LSTM(RNNBase):
    """`nn.LSTM` with quantized weights. It takes `RNNBase`'s settings."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class GRU(RNNBase):
    """`nn.GRU` with quantized weights. It takes `RNNBase`'s settings."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)


class _Cell(_Pair):
    _keys = ("_packed_weight_ih", "_packed_weight_hh")
    _kind: ClassVar[str]
    extra_repr = nn.RNNCellBase.extra_repr  # type: ignore[assignment]

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, dtype: Any = tinytensor.qint8
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        self._start_blank(_GATES[self._kind] * hidden_size, (input_size, hidden_size), bias, dtype)

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        mode = _plain_mode("RNNCell", self.nonlinearity) if "RNN" in self._kind else self._kind
        is_batched, shape = _is_batched(self, input, 2), (*input.shape[:-1], self.hidden_size)
        state = _first_state(self, input, hx, [shape] * (1 + (mode == "LSTM")))
        if not is_batched:
            input, state = input[None], [part[None] for part in state]
        _, new = self._steps(mode, _dynamic_linear(input, self._weights[0])[None], state)
        new = tuple(part if is_batched else part[0] for part in new)
        return new if mode == "LSTM" else new[0]

    def get_weight(self) -> dict[str, Tensor]:
        """Copies of the two weights, by name."""
        return self._named("weight", "")

    def get_bias(self) -> dict[str, Tensor]:
        """The two biases, by name."""
        return self._named("bias", "")

    def set_weight_bias(self, weight_bias_dict: dict[str, Any]) -> None:
        """Replace them all, from `{"weight": get_weight(), "bias": get_bias()}`."""
        self._set_named(weight_bias_dict["weight"], weight_bias_dict["bias"], "")

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float cell that has a qconfig."""
        cell = cls(mod.input_size, mod.hidden_size, mod.bias)
        cell._set_from_float(mod, "")
        if hasattr(mod, "nonlinearity"):
            cell.nonlinearity = mod.nonlinearity
        return cell


class LSTMCell(_Cell):
    """`nn.LSTMCell` with quantized weights."""

    _kind = "LSTM"


class GRUCell(_Cell):
    """`nn.GRUCell` with quantized weights."""

    _kind = "GRU"


class RNNCell(_Cell):
    """`nn.RNNCell` with quantized weights."""

    _kind = "RNN_TANH"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        dtype: Any = tinytensor.qint8,
    ) -> None:
        _plain_mode("RNNCell", nonlinearity)
        super().__init__(input_size, hidden_size, bias, dtype)
        self.nonlinearity = nonlinearity
