"""Recurrent layers, for float32."""

from __future__ import annotations

from tinytensor._cext.simd import recurrent as loops
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like

# As _cext/simd/recurrent.pyx lays out `history`.
_KEPT_BLOCKS = {"lstm": 6, "gru": 5, "rnn_tanh": 2, "rnn_relu": 2}


@kernel
def recurrence(
    from_inputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    kind: str,
) -> tuple[Tensor, Tensor | None, Tensor]:
    (steps, batch, _), units = from_inputs.shape, weight.size(1)
    if not all_float32(from_inputs, hidden, cell, weight, bias):
        return NotImplemented
    if steps < 4 and units > 128:  # too few steps to pay for packing large weights
        return NotImplemented
    history = new_like(hidden, (steps, batch, _KEPT_BLOCKS[kind] * units))
    output = new_like(hidden, (steps, batch, units))
    loops.run(
        kind, history, dense(weight), dense(bias), dense(cell),
        dense(from_inputs), output, dense(hidden),
    )  # fmt: skip
    last_cell = None if cell is None else history[-1, :, 4 * units : 5 * units].clone()
    return output, last_cell, history


@kernel
def recurrence_backward(
    grads: tuple[Tensor | None, Tensor | None],
    from_inputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    kind: str,
    history: Tensor | None,
) -> tuple[Tensor | None, ...]:
    if history is None:
        return NotImplemented
    (steps, batch, _), units = history.shape, weight.size(1)
    grad_output = hidden.new_zeros(steps, batch, units) if grads[0] is None else dense(grads[0])
    grad_hidden, grad_cell = hidden.new_zeros(batch, units), None
    grad_inputs = grad_hiddens = new_like(from_inputs)
    if kind == "gru":
        grad_hiddens = new_like(from_inputs)
    if cell is not None and grads[1] is None:
        grad_cell = cell.new_zeros(batch, units)
    elif grads[1] is not None:
        grad_cell = grads[1].clone(memory_format=contiguous_format)
    loops.run(
        kind, history, dense(weight), None, dense(cell),
        grad_inputs, grad_output, grad_hidden, grad_cell, grad_hiddens,
    )  # fmt: skip
    # The weight's gradient waits for no step, so it is one large product at the end.
    grad_weight = grad_hiddens.flatten(0, 1).t() @ history.flatten(0, 1)[:, -units:]
    return grad_inputs, grad_hidden, grad_cell, grad_weight, None if bias is None else grad_hiddens
