"""Rules for LSTM, GRU and RNN: one node for each layer, so that the length may vary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._rules.table import rule

# Each kind's node, and which of our gates comes at each place in ONNX's order.
_KINDS = {
    "lstm": ("LSTM", [0, 3, 1, 2]),
    "gru": ("GRU", [1, 0, 2]),
    "rnn_tanh": ("RNN", [0]),
    "rnn_relu": ("RNN", [0]),
}


def _packed(b: Builder, directions: Sequence[Sequence[Wire]], gates: list[int]) -> Wire:
    """One tensor with a row for each direction, in which that direction's tensors are joined."""
    first = directions[0][0]
    units = arrange.floor_divide(b, first.shape[0], len(gates))
    if not isinstance(units, int):
        raise Unmappable("the hidden size cannot be dynamic")
    rows = [gate * units + unit for gate in gates for unit in range(units)]
    if b.folds and all(x.constant is not None for parts in directions for x in parts):
        constants: Any = [[x.constant for x in parts] for parts in directions]
        joined = [tinytensor.cat([x.detach()[rows] for x in parts]) for parts in constants]
        return b.tensor(tinytensor.stack(joined), f"{first.name}.packed", is_weight=True)
    ordered = [[x("Gather", b.vector(rows)) for x in parts] for parts in directions]
    return arrange.concatenate(
        [arrange.unsqueeze(arrange.concatenate(x, 0), 0) for x in ordered], 0
    )


def _is_native(named: dict[str, Any]) -> bool:
    """Projections and dropout are unrolled instead, and a packed sequence has no mapping."""
    if isinstance(named["hx"], Tensor) and named["hx"].ndim == 1:
        return False
    count = named["num_layers"] * (1 + named["bidirectional"]) * (2 + 2 * named["has_biases"])
    return len(named["params"]) == count and not (named["train"] and named["dropout"])


def _declare(name: str) -> None:
    kind, gates = _KINDS[name]

    @rule(name, when=_is_native)
    def layers(
        b: Builder,
        input: Wire,
        hx: Any,
        params: Sequence[Wire],
        has_biases: bool,
        num_layers: int,
        bidirectional: bool,
        batch_first: bool,
    ) -> list[Wire]:
        first, width, each = hx if kind == "LSTM" else [hx], 1 + bidirectional, 2 + 2 * has_biases
        x, last = arrange.swap(input, 0, 1) if batch_first else input, []
        units = params[1].shape[1]
        options = {
            "hidden_size": units,
            "direction": "bidirectional" if bidirectional else "forward",
        }
        options |= {"linear_before_reset": 1} if kind == "GRU" else {}
        options |= {"activations": ["Relu"] * width} if name == "rnn_relu" else {}  # type: ignore[dict-item]
        for start in range(0, num_layers * width, width):
            own = [params[place * each :][:each] for place in range(start, start + width)]
            weights = [_packed(b, [[parts[n]] for parts in own], gates) for n in (0, 1)]
            bias = _packed(b, [parts[2:] for parts in own], gates) if has_biases else None
            state = [arrange.take_slices(part, {0: slice(start, start + width)}) for part in first]
            steps, *final = x(kind, *weights, bias, None, *state, outputs=1 + len(state), **options)
            if bidirectional:
                x = arrange.reshape(arrange.swap(steps, 1, 2), [*x.shape[:2], 2 * units])
            else:
                x = arrange.squeeze(steps, [1])
            last.append(final)
        finals = [arrange.concatenate(parts, 0) for parts in zip(*last, strict=True)]
        return [arrange.swap(x, 0, 1) if batch_first else x, *finals]


for _name in _KINDS:
    _declare(_name)
