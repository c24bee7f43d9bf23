"""The CTC loss, for float32."""

from __future__ import annotations

from tinytensor._cext.indexing import check_indices
from tinytensor._cext.simd import ctc as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like


@kernel
def ctc(
    log_probs: Tensor, states: Tensor, input_lengths: Tensor, target_lengths: Tensor
) -> tuple[Tensor, Tensor]:
    if not all_float32(log_probs):
        return NotImplemented
    steps, batch, _ = log_probs.shape
    losses = new_like(log_probs, (batch,))
    history = new_like(log_probs, (batch, steps + 1, loops.history_width(states.size(1))))
    loops.run(dense(log_probs), states, input_lengths, target_lengths, losses, history)
    return losses, history


@kernel
def ctc_backward(
    grad: Tensor,
    log_probs: Tensor,
    states: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    losses: Tensor,
    history: Tensor | None,
) -> Tensor:
    if history is None:
        return NotImplemented
    # These were checked going forward, but a hook on saved tensors may have changed them since.
    check_indices(states, 0, log_probs.size(2))
    check_indices(input_lengths, 0, len(log_probs) + 1)
    check_indices(target_lengths, 0, (states.size(1) + 1) // 2)
    result = new_like(log_probs)
    loops.run(
        dense(log_probs),
        states,
        input_lengths,
        target_lengths,
        losses,
        history,
        dense(grad),
        result,
    )
    return result
