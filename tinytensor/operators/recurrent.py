"""Recurrent layers: plain, GRU and LSTM, as single cells and as stacks over whole sequences.

A layer first multiplies all of its inputs by their weights, in one large product. Only the part
that depends on the previous step is left for the loop over time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor
from tinytensor.autograd import enable_grad, grad
from tinytensor.operators._precision import HALVES, check_floating
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, NN_FUNCTIONS, composite, fused
from tinytensor.operators.products import linear

State = Sequence[Tensor]  # (hidden,), or for an LSTM (hidden, cell)

_GATES = {"rnn_tanh": 1, "rnn_relu": 1, "gru": 3, "lstm": 4}


def _step(
    kind: str, from_input: Tensor, state: State, weight: Tensor, bias: Tensor | None
) -> State:
    """The next state, given the input's share of the gates."""
    return _next_state(kind, from_input, linear(state[0], weight, bias), state)


def _next_state(kind: str, from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    if kind == "lstm":
        admit, forget, candidate, emit = (from_input + from_hidden).chunk(4, -1)
        cell = forget.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
        return emit.sigmoid() * cell.tanh(), cell
    if kind == "gru":
        inputs, hiddens = from_input.chunk(3, -1), from_hidden.chunk(3, -1)
        reset, keep = (inputs[0] + hiddens[0]).sigmoid(), (inputs[1] + hiddens[1]).sigmoid()
        candidate = (inputs[2] + reset * hiddens[2]).tanh()
        return ((state[0] - candidate) * keep + candidate,)
    total = from_input + from_hidden
    return (total.tanh() if kind == "rnn_tanh" else total.relu(),)


def _unroll(
    kind: str,
    from_inputs: Tensor,
    state: State,
    weight: Tensor,
    bias: Tensor | None,
    projection: Tensor | None = None,
) -> tuple[Tensor, State]:
    """Every step's hidden state, and the last state."""
    outputs = []
    for from_input in from_inputs.unbind(0):
        state = _step(kind, from_input, state, weight, bias)
        if projection is not None:
            state = (linear(state[0], projection), state[1])
        outputs.append(state[0])
    return FUNCTIONS["stack"](outputs), state


@fused(results=("output", "last_cell", "history"), outputs=2)
def _recurrence(
    from_inputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    kind: str,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """One layer in one direction. `history` is what a kernel keeps for its own backward kernel."""
    output, state = _unroll(
        kind, from_inputs, (hidden,) if cell is None else (hidden, cell), weight, bias
    )
    return output, None if cell is None else state[1], None


@fused()
def _recurrence_backward(
    grads: tuple[Tensor | None, ...],
    from_inputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    kind: str,
    history: Tensor | None,
) -> Sequence[Tensor | None]:
    """Run the steps again on the tape, and let it find their gradients."""
    create_graph = thread_state().grad_enabled
    with enable_grad():
        inputs: list[Any] = [_watched(t) for t in (from_inputs, hidden, cell, weight, bias)]
        results = _recurrence.decompose(*inputs, kind)
        used = [pair for pair in zip(results, grads, strict=False) if pair[1] is not None]
        outputs, seeds = zip(*used, strict=True)
        present = [tensor for tensor in inputs if tensor is not None]
        found = iter(grad(outputs, present, seeds, create_graph=create_graph, allow_unused=True))
    return [None if tensor is None else next(found) for tensor in inputs]


def _watched(tensor: Tensor | None) -> Tensor | None:
    """An alias with an edge of its own, at which a gradient can be read."""
    if tensor is None:
        return None
    return tensor.view(tensor.shape) if tensor.requires_grad else tensor.detach().requires_grad_()


@_recurrence.joint_gradient("from_inputs", "hidden", "cell", "weight", "bias")
def _(
    grad: list[Tensor | None],
    from_inputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    kind: str,
    history: Tensor | None,
    *,
    needs: Sequence[bool],
) -> Sequence[Tensor | None]:
    return _recurrence_backward(tuple(grad), from_inputs, hidden, cell, weight, bias, kind, history)


def _check_layer(
    kind: str, input: Tensor, batch: int, state: State, weights: Sequence[Any]
) -> None:
    """`weights` are those of the input and the hidden state, their biases, and the projection."""
    width, units = state[0].size(-1), state[-1].size(-1)
    gates = _GATES[kind] * units
    if weights[4] is None:
        width = units
    shapes: list[tuple[int, ...]] = [(batch, width), (batch, units)]
    del shapes[len(state) :]
    shapes += [(gates, input.size(-1)), (gates, width), (gates,), (gates,), (width, units)]
    for tensor, shape in zip((*state, *weights), shapes, strict=True):
        if tensor is not None and (tensor.shape != shape or tensor.dtype is not input.dtype):
            raise RuntimeError(
                f"{kind}: for this input and {units} hidden units, expected a state or weight of "
                f"shape {shape} and {input.dtype}, got {tuple(tensor.shape)} and {tensor.dtype}"
            )


def _from_inputs(kind: str, input: Tensor, weights: Sequence[Any]) -> tuple[Tensor, Tensor | None]:
    """The inputs' share of the gates, and the bias left for the steps.

    The two biases become one, except in a GRU, and in half types, whose sum would lose digits.
    """
    input_weight, _, input_bias, bias, _ = weights
    if bias is not None and kind != "gru" and bias.dtype not in HALVES:
        input_bias, bias = input_bias + bias, None
    return linear(input, input_weight, input_bias), bias


def _steps(
    kind: str, from_inputs: Tensor, state: State, weights: Sequence[Any], bias: Tensor | None
) -> tuple[Tensor, State]:
    """Every step's hidden state, and an LSTM's last cell."""
    if weights[4] is not None:
        output, state = _unroll(kind, from_inputs, state, weights[1], bias, weights[4])
        return output, state[1:]
    cell = state[1] if kind == "lstm" else None
    output, cell, _ = _recurrence(from_inputs, state[0], cell, weights[1], bias, kind)
    return output, () if cell is None else (cell,)


def _padded_layer(
    kind: str, input: Tensor, state: State, weights: Sequence[Any], backwards: bool
) -> tuple[Tensor, State]:
    _check_layer(kind, input, input.size(1), state, weights)
    from_inputs, bias = _from_inputs(kind, input.flip([0]) if backwards else input, weights)
    output, cell = _steps(kind, from_inputs, state, weights, bias)
    return output.flip([0]) if backwards else output, (output[-1], *cell)


def _as_state(kind: str, hx: Any, rank: int) -> State:
    state = hx if isinstance(hx, (tuple, list)) and kind == "lstm" else (hx,)
    if len(state) != 1 + (kind == "lstm") or not all(isinstance(part, Tensor) for part in state):
        raise TypeError(f"{kind}: 'hx' must be {'two tensors' if kind == 'lstm' else 'a tensor'}")
    if any(part.ndim != rank for part in state):
        raise RuntimeError(f"{kind}: the state must have {rank} dimensions")
    return state


def _weights_by_layer(kind: str, params: State, count: int, has_biases: bool) -> list[list[Any]]:
    plain = 4 if has_biases else 2
    each = len(params) // max(count, 1)
    if len(params) != each * count or not plain <= each <= plain + (kind == "lstm"):
        raise RuntimeError(f"{kind}: {len(params)} weights do not make {count} layers of {plain}")
    layers = [params[start : start + each] for start in range(0, len(params), each)]
    return [
        [*layer[:plain], *[None] * (4 - plain), layer[plain] if each > plain else None]
        for layer in layers
    ]


@composite()
def _stack_of_layers(
    kind: str,
    run_layer: Any,
    input: Tensor,
    hx: Any,
    params: Sequence[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> tuple[Tensor, ...]:
    """`run_layer` is `_padded_layer`, or its counterpart for packed sequences."""
    check_floating(kind, input)
    directions = 2 if bidirectional else 1
    first, last = _as_state(kind, hx, 3), []
    weights = _weights_by_layer(kind, params, num_layers * directions, has_biases)
    if any(len(part) != len(weights) for part in first):
        raise RuntimeError(f"{kind}: the state must have {len(weights)} rows, one per layer")
    for layer in range(num_layers):
        if layer > 0:
            input = NN_FUNCTIONS["dropout"](input, dropout, train)
        outputs = []
        for place in range(layer * directions, (layer + 1) * directions):
            state = [part[place] for part in first]
            output, state = run_layer(kind, input, state, weights[place], place % directions == 1)
            outputs.append(output)
            last.append(state)
        input = FUNCTIONS["cat"](outputs, -1) if bidirectional else outputs[0]
    return input, *[FUNCTIONS["stack"](parts) for parts in zip(*last, strict=True)]


def _declare(kind: str) -> None:
    @composite(FUNCTION, name=kind)
    def stacked(
        input: Tensor,
        hx: Any,
        params: Any,
        has_biases: Any,
        num_layers: Any,
        dropout: Any,
        train: Any,
        bidirectional: Any,
        batch_first: Any,
    ) -> tuple[Tensor, ...]:
        """Run a stack of layers over a padded batch. Returns every output, and the last states.

        `params` lists, for each layer and direction, the input and hidden weights, then their
        biases. `dropout` applies between layers, if `train`. For a packed batch, `batch_sizes`
        comes second, every later argument moves up by one, and there is no `batch_first`.
        """
        settings = (params, has_biases, num_layers, dropout, train, bidirectional)
        if isinstance(hx, Tensor) and hx.ndim == 1:
            return FUNCTIONS["_packed_layers"](kind, input, hx, (*settings, batch_first))
        if input.ndim != 3 or input.size(1 if batch_first else 0) == 0:
            raise RuntimeError(f"{kind}: needs a 3-d input with steps, got {tuple(input.shape)}")
        steps = input.transpose(0, 1) if batch_first else input
        output, *last = _stack_of_layers(kind, _padded_layer, steps, hx, *settings)
        return output.transpose(0, 1) if batch_first else output, *last

    @composite(FUNCTION, name=f"{kind}_cell")
    def cell(
        input: Tensor,
        hx: Tensor | Sequence[Tensor],
        w_ih: Tensor,
        w_hh: Tensor,
        b_ih: Tensor | None = None,
        b_hh: Tensor | None = None,
    ) -> Any:
        """One step of one layer: the next state."""
        check_floating(kind, input)
        state = _as_state(kind, hx, 2)
        if input.ndim != 2:
            raise RuntimeError(f"{kind}: a cell takes (batch, features), got {tuple(input.shape)}")
        _check_layer(kind, input, len(input), state, (w_ih, w_hh, b_ih, b_hh, None))
        state = _step(kind, linear(input, w_ih, b_ih), state, w_hh, b_hh)
        return state if kind == "lstm" else state[0]


for _kind in _GATES:
    _declare(_kind)
