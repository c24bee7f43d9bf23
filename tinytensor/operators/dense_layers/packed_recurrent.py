"""Recurrent layers over packed sequences.

The inputs are multiplied by their weights while packed. The products are then spread over a padded
grid, so that the loop over time is the usual one. Going backwards, each sequence is reversed within
its own length, so that padding always comes last.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.operators import recurrent
from tinytensor.operators.declare import FUNCTION, composite
from tinytensor.operators.dense_layers.packing import grid_like, spread, steps_packed


@composite(FUNCTION)
def _packed_layers(kind: str, data: Tensor, batch_sizes: Tensor, settings: Any) -> Any:
    """`lstm`, `gru` and their kin; `settings` are their arguments from `hx` on."""
    if data.ndim != 2:
        raise RuntimeError(f"{kind}: packed data must have 2 dimensions, got {data.ndim}")
    present = steps_packed(kind, data, batch_sizes)
    grid, batch = grid_like(present), present.size(1)
    ends = grid[0] + (present.sum(0) - 1) * batch
    places = [each[present].to(data.device) for each in (grid, ends + grid[0] - grid)]
    ends = ends.to(data.device)

    def run_layer(
        kind: str, input: Tensor, state: Sequence[Tensor], weights: Sequence[Any], backwards: bool
    ) -> tuple[Tensor, Sequence[Tensor]]:
        recurrent._check_layer(kind, input, batch, state, weights)
        from_inputs, bias = recurrent._from_inputs(kind, input, weights)
        idle = input.new_full(from_inputs.shape[1:], -math.inf)  # shuts every gate
        if kind == "lstm":  # but the one that keeps the cell, which so lasts until the last step
            idle.view(4, -1)[1] = math.inf
        from_inputs = spread(from_inputs, places[backwards], present.shape, idle)
        output, cell = recurrent._steps(kind, from_inputs, state, weights, bias)
        output = output.flatten(0, 1)
        return output.index_select(0, places[backwards]), (output.index_select(0, ends), *cell)

    return recurrent._stack_of_layers(kind, run_layer, data, *settings)
